/** What the running cluster says about itself. A record is only a memory of that. */
import { distributionCalled } from '../../distributions/registry';
import { readClusterSecrets } from '../../distributions/keptSecrets';
import type { KubernetesApi } from '../../kubernetes/api';
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { describeError, messageOf, throwIfCancelled } from '../../support/errors';
import { fetchAccess } from '../clusterAccess';
import { GuestLinks } from '../guestLinks';
import type { Session } from '../session';
import { toolboxOf } from '../tools';
import type { ObservedMachine } from './survey';

export type Answer<T> = { value: T; fault?: undefined } | { value?: undefined; fault: string };

/** Why this computer cannot ask the cluster's API, if it lacks the secrets or a maker's program. */
export async function whyNoApi(
  session: Session,
  spec: ClusterSpec,
  machines: ObservedMachine[],
  { signal }: Activity,
): Promise<string | undefined> {
  const record = machines.find((machine) => machine.record.secretsId)?.record;
  const distribution = record && distributionCalled(record.cluster.distribution);
  if (!record?.secretsId || !distribution?.secrets) return undefined;
  const needs = distribution.tools?.({ spec, version: record.cluster.version }) ?? [];
  try {
    const { home } = session.settings;
    await readClusterSecrets(distribution.secrets, home, spec.name, record.secretsId);
    for (const need of needs) await toolboxOf(session).versionOf(need, signal);
    return undefined;
  } catch (failure) {
    return messageOf(failure);
  }
}

/** Whether there is a running control plane, of a cluster to which Slipway has a login. */
export function hasApi(machines: ObservedMachine[]): boolean {
  return machines.some(({ record: { role, stage, cluster }, running }) => {
    return running && role === 'control-plane' && stage !== 'created' && !cluster.joins;
  });
}

/** Asks one control plane after another, since one may give its credentials while its API is down. */
export async function askKubernetes<T>(
  session: Session,
  machines: ObservedMachine[],
  activity: Activity,
  ask: (api: KubernetesApi) => Promise<T>,
): Promise<Answer<T>> {
  const cluster = machines[0]?.record.cluster.name ?? '';
  const links = new GuestLinks(session);
  let candidates = machines;
  try {
    for (;;) {
      const { access, record } = await fetchAccess(links, cluster, candidates, activity);
      try {
        return { value: await ask(links.api(access)) };
      } catch (error) {
        candidates = candidates.filter((machine) => machine.record !== record);
        if (!hasApi(candidates)) throw error;
      }
    }
  } catch (error) {
    throwIfCancelled(activity.signal);
    return { fault: describeError(error) };
  } finally {
    await links.close();
  }
}

/** The versions that a node reports, where they are not those of its record. */
function withVersionsOf(node: KubernetesNode, record: MachineRecord): MachineRecord {
  const { upgrades } = distributionCalled(record.cluster.distribution).lifecycle ?? {};
  // In the middle of an upgrade, the record knows more than the kubelet.
  if (!upgrades?.node || !node.isAlive || record.unfinished?.includes('upgrade')) return record;
  const version =
    (upgrades.releaseOf ? upgrades.releaseOf(node) : node.version) ?? record.cluster.version;
  const kubeletVersion = record.kubeletVersion && (node.version ?? record.kubeletVersion);
  if (version === record.cluster.version && kubeletVersion === record.kubeletVersion) return record;
  return { ...record, kubeletVersion, cluster: { ...record.cluster, version } };
}

/** Gives each machine that has joined its Node, and the versions that it really runs. */
export function withNodes(
  machines: ObservedMachine[],
  nodes: KubernetesNode[] | undefined,
): ObservedMachine[] {
  if (!nodes) return machines;
  const byName = new Map(nodes.map((node) => [node.name, node]));
  return machines.map((machine) => {
    const { record } = machine;
    if (!runsKubernetes(record.role) || record.stage === 'created') return machine;
    const node = byName.get(record.name) ?? null;
    return { ...machine, node, record: node ? withVersionsOf(node, record) : record };
  });
}

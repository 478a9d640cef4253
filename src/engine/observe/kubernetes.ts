/** Reads the live state of the running cluster, because the records may be out of date. */
import { compareBuild, minor, valid } from 'semver';
import type { VolumeState } from '../../addons/csi/storage';
import { readClusterSecrets } from '../../distributions/keptSecrets';
import { distributionCalled } from '../../distributions/registry';
import type { KubernetesApi } from '../../kubernetes/api';
import { listLocalVolumes, type LocalVolume } from '../../kubernetes/localVolumes';
import { listNodes, type KubernetesNode } from '../../kubernetes/nodes';
import type { Session } from '../../machines/access/session';
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec } from '../../spec/model';
import { quietActivity, type Activity } from '../../support/activity';
import { describeError, describeInLine, messageOf, throwIfCancelled } from '../../support/errors';
import { GuestLinks } from '../connections/guestLinks';
import { toolboxOf, workstationOf } from '../connections/tools';
import { isJoinedControlPlane } from '../model/controlPlane';
import { recordWithSecrets, type ObservedMachine } from '../model/machines';
import { fetchAccess } from './clusterAccess';
import { readVolumeState } from './csi';

export type Answer<T> = { value: T; fault?: undefined } | { value?: undefined; fault: string };

/** Why this computer cannot read the secrets that the machines were given. */
export async function whyNoSecrets(
  session: Session,
  machines: ObservedMachine[],
  activity?: Activity,
): Promise<string | undefined> {
  const { cluster, secretsId } = recordWithSecrets(machines) ?? {};
  const store = cluster && distributionCalled(cluster.distribution).secrets;
  if (!store || !secretsId) return undefined;
  const wanted = { cluster: cluster.name, id: secretsId };
  const reading = readClusterSecrets(store, workstationOf(session), wanted, activity);
  return reading.then(() => undefined, describeInLine);
}

/** Why this computer cannot query the cluster's API: it lacks the secrets or a needed program. */
export async function whyNoApi(
  session: Session,
  spec: ClusterSpec,
  machines: ObservedMachine[],
  { signal }: Activity,
): Promise<string | undefined> {
  const { distribution, version } = recordWithSecrets(machines)?.cluster ?? {};
  const fault = await whyNoSecrets(session, machines, quietActivity(signal));
  if (fault || !distribution || !version) return fault;
  const needs = distributionCalled(distribution).tools?.({ spec, version }) ?? [];
  const finding = Promise.all(needs.map((need) => toolboxOf(session).versionOf(need, signal)));
  return finding.then(() => undefined, messageOf);
}

/** Whether one of our control planes is running, and so can supply credentials. */
export function hasApi(machines: ObservedMachine[]): boolean {
  return machines.some((one) => one.running && isJoinedControlPlane(one));
}

/** Tries each control plane in turn, because one may supply credentials while its API is down. */
export async function askKubernetes<T>(
  session: Session,
  machines: ObservedMachine[],
  activity: Activity,
  ask: (
    api: KubernetesApi,
    apiAt: (server: string) => KubernetesApi,
    controlPlane: MachineRecord,
  ) => Promise<T>,
): Promise<Answer<T>> {
  const cluster = machines[0]?.record.cluster.name ?? '';
  const links = new GuestLinks(session);
  let candidates = machines;
  try {
    for (;;) {
      const { access, record } = await fetchAccess(links, cluster, candidates, activity);
      try {
        return {
          value: await ask(links.api(access), (server) => links.api({ ...access, server }), record),
        };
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

/** Undefined when the record is more reliable than the kubelet's report, as during an upgrade. */
export function reportedRelease({ record, node }: ObservedMachine): string | undefined {
  const { upgrades } = distributionCalled(record.cluster.distribution).lifecycle ?? {};
  if (!upgrades?.node || !node?.isAlive || record.unfinished?.includes('upgrade')) return undefined;
  const release = upgrades.releaseOf ? upgrades.releaseOf(node) : node.version;
  return release && valid(release) ? release : undefined;
}

/**
 * A node that is ahead of the control planes, or more than one upgrade behind its record, must not
 * decide the cluster's version. It keeps its recorded version, and the plan reports it.
 */
function withReportedVersions(
  machine: ObservedMachine,
  newest: string | undefined,
): ObservedMachine {
  const { record, node } = machine;
  const version = reportedRelease(machine);
  if (!version) return machine;
  const recorded = record.cluster.version;
  const isAhead = newest !== undefined && compareBuild(version, newest) > 0;
  const isFarBehind = valid(recorded) !== null && minor(recorded) - minor(version) > 1;
  if (isAhead || isFarBehind) return machine;
  const kubeletVersion = record.kubeletVersion && (node?.version ?? record.kubeletVersion);
  return {
    ...machine,
    record: { ...record, kubeletVersion, cluster: { ...record.cluster, version } },
  };
}

/** Attaches each joined machine's Node, and the running versions of the machines that stay. */
export function withNodes(
  machines: ObservedMachine[],
  nodes: KubernetesNode[] | undefined,
  leaving: ObservedMachine[] = [],
): ObservedMachine[] {
  if (!nodes) return machines;
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const seen = machines.map((machine) => {
    const { name, role, stage } = machine.record;
    if (!runsKubernetes(role) || stage === 'created') return machine;
    return { ...machine, node: byName.get(name) ?? null };
  });
  const stays = ({ ref }: ObservedMachine): boolean =>
    !leaving.some((one) => one.ref.vmid === ref.vmid);
  const newest = seen
    .filter((machine) => machine.record.role === 'control-plane' && stays(machine))
    .flatMap((machine) => [machine.record.cluster.version, reportedRelease(machine)])
    .flatMap((version) => (version && valid(version) ? version : []))
    .sort(compareBuild)
    .at(-1);
  return seen.map((machine) => (stays(machine) ? withReportedVersions(machine, newest) : machine));
}

export interface KubernetesState {
  nodes: KubernetesNode[];
  localVolumes?: LocalVolume[];
  csiVolumes?: VolumeState;
}

/** Undefined when no control plane runs. */
export async function readKubernetes(
  session: Session,
  spec: ClusterSpec,
  { machines, deletes }: { machines: ObservedMachine[]; deletes: boolean },
  activity: Activity,
): Promise<Answer<KubernetesState> | undefined> {
  if (!hasApi(machines)) return undefined;
  const fault = await whyNoApi(session, spec, machines, activity);
  if (fault) return { fault };
  return askKubernetes(session, machines, activity, async (api) => {
    const [nodes, localVolumes, csiVolumes] = await Promise.all([
      listNodes(api, activity.signal),
      deletes ? listLocalVolumes(api, activity.signal) : undefined,
      spec.addons.proxmoxCsi && readVolumeState(api, spec.name, activity.signal),
    ]);
    return { nodes, localVolumes, csiVolumes };
  });
}

/**
 * A machine that never joined holds no data. If its spec is corrected, the machine is replaced,
 * because a first boot happens only once.
 */
import { listNodes } from '../../kubernetes/nodes';
import type { Session } from '../../machines/access/session';
import { attachedBootIso } from '../../machines/bootIso';
import { PREPARED_MARKER } from '../../machines/preparation';
import type { MachineRecord } from '../../machines/record';
import { parseProperties } from '../../proxmox/properties';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec } from '../../spec/model';
import { allSubnets } from '../../spec/networks';
import type { Activity } from '../../support/activity';
import { digestOf } from '../../support/config';
import { throwIfCancelled } from '../../support/errors';
import { withLinks } from '../connections/guestLinks';
import { isJoinedControlPlane } from '../model/controlPlane';
import { wantedRecord } from '../model/desiredRecord';
import type { ObservedMachine } from '../model/machines';
import type { KnownMachines } from './configs';
import { DEFAULT_MTU } from './hostNetworks';
import { askKubernetes, hasApi, whyNoApi } from './kubernetes';
import { resolveVersion } from './releases';

/** Also true when the machine's state cannot be read. */
export async function mayHaveFinishedFirstBoot(
  session: Session,
  { record, config, ref }: ObservedMachine,
  activity: Activity,
): Promise<boolean> {
  if (record.clone || record.unseeded) return false;
  if (ref.type === 'qemu') return attachedBootIso(record.cluster.name, config) === undefined;
  if (!record.ssh) return false;
  return withLinks(session, (links) => links.shell(record, activity).exists(PREPARED_MARKER)).catch(
    () => {
      throwIfCancelled(activity.signal);
      return true;
    },
  );
}

/** Undefined when Kubernetes cannot be queried. */
async function nodeNames(
  session: Session,
  spec: ClusterSpec,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<string[] | undefined> {
  // Nothing joins before the first control plane is recorded as up.
  if (!machines.some(isJoinedControlPlane)) return [];
  if (!hasApi(machines) || (await whyNoApi(session, spec, machines, activity))) return undefined;
  const { value: nodes } = await askKubernetes(session, machines, activity, (api) =>
    listNodes(api, activity.signal),
  );
  return nodes?.map(({ name }) => name);
}

/** The machines that can be deleted without loss. */
async function findUnjoined(
  session: Session,
  spec: ClusterSpec,
  { distribution, machines }: Omit<KnownMachines, 'assigned'>,
  activity: Activity,
): Promise<ObservedMachine[]> {
  // With a bootstrap machine, the machines work together long before any of them has joined.
  if (distribution.bootstrapMachine) return [];
  const created = machines.filter(({ record: { stage, cluster } }) => {
    return stage === 'created' && cluster.distribution === spec.distribution;
  });
  if (created.length === 0) return [];
  const nodes = await nodeNames(session, spec, machines, activity);
  const unjoined: ObservedMachine[] = [];
  for (const machine of created) {
    const { name, founder, cluster } = machine.record;
    // A run may have started the cluster, or joined a machine, and died before it recorded that.
    if (nodes?.includes(name)) continue;
    const mayServe = founder === true || cluster.joins !== undefined || nodes === undefined;
    if (mayServe && (await mayHaveFinishedFirstBoot(session, machine, activity))) continue;
    unjoined.push(machine);
  }
  return unjoined;
}

function bootsDifferently(has: MachineRecord, wanted: MachineRecord): boolean {
  return (
    (runsKubernetes(has.role) && has.cluster.version !== wanted.cluster.version) ||
    has.digests.firstBoot !== wanted.digests.firstBoot ||
    has.settings.bridge !== wanted.settings.bridge ||
    has.settings.vlan !== wanted.settings.vlan ||
    has.ipv6 !== wanted.ipv6 ||
    digestOf(has.nics ?? []) !== digestOf(wanted.nics ?? [])
  );
}

/** The MTU is in its boot ISO, and one that is too large keeps the machine from starting. */
export function hasOutdatedMtu(
  spec: ClusterSpec,
  { record, config, running }: ObservedMachine,
): boolean {
  const mtu = Number(parseProperties(config.net0 ?? '').mtu);
  const network =
    allSubnets(spec).find(
      ({ bridge, vlan }) => bridge === record.settings.bridge && vlan === record.settings.vlan,
    ) ?? spec.network;
  return record.stage === 'created' && !running && mtu > (network.mtu ?? DEFAULT_MTU);
}

/** The unjoined machines, and those of them that the spec would now create differently. */
export async function observeUnjoined(
  session: Session,
  spec: ClusterSpec,
  { distribution, machines, assigned }: KnownMachines,
  activity: Activity,
): Promise<Record<'unjoined' | 'outdated', ObservedMachine[]>> {
  const unjoined = await findUnjoined(session, spec, { distribution, machines }, activity);
  if (unjoined.length === 0) return { unjoined, outdated: [] };
  const others = machines.filter((machine) => !unjoined.includes(machine));
  const download = session.downloader(spec, activity.signal);
  const version = await resolveVersion(spec, distribution, others, download);
  const outdated = unjoined.filter((one) => {
    const { record } = one;
    const machine = assigned.find(({ existingName }) => existingName === record.name);
    const place = { vmid: record.vmid, storage: record.settings.storage };
    const wanted = machine && wantedRecord({ spec, version }, distribution, machine, place);
    return hasOutdatedMtu(spec, one) || (wanted && bootsDifferently(record, wanted));
  });
  return { unjoined, outdated };
}

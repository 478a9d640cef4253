/**
 * A machine that never joined holds nothing. When the spec that it was made from is corrected, it
 * is replaced, since a first boot happens only once.
 */
import type { Distribution } from '../../distributions/distribution';
import { listNodes } from '../../kubernetes/nodes';
import type { Session } from '../../machines/access/session';
import { attachedBootIso } from '../../machines/bootIso';
import type { OwnedState } from '../../machines/owned';
import { PREPARED_MARKER } from '../../machines/preparation';
import type { MachineRecord } from '../../machines/record';
import { parseProperties } from '../../proxmox/properties';
import type { AssignedMachine } from '../../spec/assign';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { throwIfCancelled } from '../../support/errors';
import { GuestLinks } from '../connections/guestLinks';
import { wantedRecord } from '../model/desiredRecord';
import type { ObservedMachine } from '../model/machines';
import { DEFAULT_MTU } from './hostNetworks';
import { askKubernetes, hasApi, whyNoApi } from './kubernetes';
import { resolveVersion } from './releases';

interface Known {
  distribution: Distribution;
  machines: ObservedMachine[];
  assigned: AssignedMachine[];
}

/** True also when that cannot be read. */
async function mayHaveFinishedFirstBoot(
  session: Session,
  { record, config, ref }: ObservedMachine,
  activity: Activity,
): Promise<boolean> {
  if (record.clone || record.unseeded) return false;
  if (ref.type === 'qemu') return attachedBootIso(record.cluster.name, config) === undefined;
  if (!record.ssh) return false;
  const links = new GuestLinks(session);
  try {
    return await links.shell(record, activity).exists(PREPARED_MARKER);
  } catch {
    throwIfCancelled(activity.signal);
    return true;
  } finally {
    await links.close();
  }
}

/** Undefined when Kubernetes cannot be asked. */
async function nodeNames(
  session: Session,
  spec: ClusterSpec,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<string[] | undefined> {
  // Nothing joins before the first control plane is recorded as up.
  const hasStarted = machines.some(({ record: { role, stage } }) => {
    return role === 'control-plane' && stage !== 'created';
  });
  if (!hasStarted) return [];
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
  { distribution, machines }: Omit<Known, 'assigned'>,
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
    has.settings.vlan !== wanted.settings.vlan
  );
}

function vmidsOf(machines: ObservedMachine[]): Set<number> {
  return new Set(machines.map(({ ref }) => ref.vmid));
}

/** The VMIDs of the unjoined machines, and of the ones among them that the spec would now make differently. */
export async function observeUnjoined(
  session: Session,
  spec: ClusterSpec,
  { distribution, machines, assigned }: Known,
  activity: Activity,
): Promise<{ unjoined: Set<number>; outdated: Set<number> }> {
  const unjoined = await findUnjoined(session, spec, { distribution, machines }, activity);
  if (unjoined.length === 0) return { unjoined: new Set(), outdated: new Set() };
  const others = machines.filter((machine) => !unjoined.includes(machine));
  const download = session.downloader(spec, activity.signal);
  const version = await resolveVersion(spec, distribution, others, download);
  const outdated = unjoined.filter(({ record }) => {
    const machine = assigned.find(({ existingName }) => existingName === record.name);
    const place = { vmid: record.vmid, storage: record.settings.storage };
    const wanted = machine && wantedRecord({ spec, version }, distribution, machine, place);
    return wanted && bootsDifferently(record, wanted);
  });
  return { unjoined: vmidsOf(unjoined), outdated: vmidsOf(outdated) };
}

/** It never joined, and was made with a larger MTU. That is in its boot ISO, so it is made anew. */
export function hasOutdatedMtu(
  { network }: ClusterSpec,
  { record, config, running }: OwnedState & { running: boolean },
): boolean {
  const mtu = Number(parseProperties(config.net0 ?? '').mtu);
  return record.stage === 'created' && !running && mtu > (network.mtu ?? DEFAULT_MTU);
}

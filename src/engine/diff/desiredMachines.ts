/** Compares each machine in the spec with its guest, or places it if it has no guest. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { hardwareOf } from '../../machines/hardware';
import type { MachineRecord } from '../../machines/record';
import { serviceDigest } from '../../services/digest';
import { serviceFor } from '../../services/registry';
import type { Problem } from '../../spec/model';
import { best, sumOf } from '../../support/collections';
import { machinesToDelete, replacementsIn, type MachineMatch } from '../model/assignment';
import { backendsOf } from '../model/backends';
import { wantedRecord } from '../model/desiredRecord';
import {
  inRole,
  knownAddress,
  matchedIn,
  stageOf,
  type DesiredMachine,
  type UntouchedMachine,
} from '../model/machines';
import { compare, systemOf } from '../model/systems';
import type { Observation } from '../observe/observe';
import { diffMachine } from './machine';
import { placeMachines } from './placement/placement';

/** The observation as it will be after the replaced machines are deleted. */
export function withoutReplaced(observed: Observation): Observation {
  const vmids = observed.machines.filter((one) => one.isReplaced).map(({ ref }) => ref.vmid);
  const { hosts, guests } = observed.resources;
  const gone = guests.filter(({ vmid }) => vmids.includes(vmid));
  const relieved = hosts.map((host) => {
    const here = gone.filter((guest) => guest.host === host.name && guest.status === 'running');
    const freed = sumOf(here, (guest) => guest.usedMemoryBytes);
    return { ...host, usedMemoryBytes: Math.max(0, host.usedMemoryBytes - freed) };
  });
  const staying = guests.filter((guest) => !gone.includes(guest));
  return {
    ...observed,
    machines: observed.machines.filter((one) => !one.isReplaced),
    resources: { ...observed.resources, hosts: relieved, guests: staying },
  };
}

function servicesAmong(
  machines: Omit<UntouchedMachine, 'isDown'>[],
): NonNullable<MachineRecord['services']> {
  return machines
    .filter(({ role }) => serviceFor(role))
    .map(({ name, pool, mac, address }) => ({ name, pool, mac, address }));
}

export function placeAndDescribe(
  cluster: PlannedCluster,
  distribution: Distribution,
  matches: MachineMatch[],
  observed: Observation,
): { desiredMachines: DesiredMachine[]; problems: Problem[] } {
  const { spec } = cluster;
  const { placementFacts } = observed;
  const drafts = matches.map(({ machine, existing }) => {
    return { machine, existing, system: systemOf(cluster, distribution, machine) };
  });
  const unplacedMachines = drafts.filter(({ existing }) => !existing);
  const placed =
    placementFacts &&
    placeMachines({ spec, observed: withoutReplaced(observed), placementFacts }, unplacedMachines);

  const desiredMachines = drafts.flatMap(({ machine, system, existing }): DesiredMachine[] => {
    if (existing) return [{ ...compare(cluster, distribution, machine, existing), changes: [] }];
    const placement = placed?.placements.find((candidate) => candidate.machine === machine);
    if (!placement) return [];
    const place = { vmid: placement.vmid, storage: placement.diskStorage.name };
    const record = wantedRecord(cluster, distribution, machine, place);
    record.hardware = hardwareOf(machine.entry.settings, placement.clone?.template.config);
    return [{ machine, system, placement, record }];
  });
  for (const desired of desiredMachines.filter(({ machine }) => serviceFor(machine.role))) {
    const backends = backendsOf(
      { cluster, distribution, desiredMachines },
      desired,
      (other) => knownAddress(other) ?? '',
    );
    desired.record.digests.service = serviceDigest(backends);
  }
  const controlPlanes = inRole({ desiredMachines }, 'control-plane');
  const peers = controlPlanes.map(({ machine }) => machine.name).sort();
  // The first release recorded no peers with `join`. Adding them must not cause a run by itself.
  const mayWait =
    spec.join && controlPlanes.every((one) => one.existing && !one.existing.record.peers);
  for (const { record } of mayWait ? [] : controlPlanes) record.peers = peers;
  const services = servicesAmong([
    ...desiredMachines.map(({ machine }) => machine),
    ...(observed.unreachable ?? []),
  ]);
  if (services.length > 0) for (const { record } of controlPlanes) record.services = services;
  if (observed.lostHosts)
    for (const { record } of desiredMachines) record.lostHosts = observed.lostHosts;
  // The diff comes last, because the desired records are complete only now.
  const isReplacing =
    replacementsIn(observed.machines).length > 0 ||
    machinesToDelete(spec, observed.machines, observed).some(({ isReplaced }) => isReplaced);
  for (const desired of matchedIn({ desiredMachines }))
    desired.changes = diffMachine(spec, desired, distribution.lifecycle, isReplacing);
  return { desiredMachines, problems: placed?.problems ?? [] };
}

/** Prefers a joined control plane, and then the one that began to initialize the cluster. */
export function chooseJoinTarget(controlPlanes: DesiredMachine[]): DesiredMachine | undefined {
  const joinTarget = best(controlPlanes, (desired) => [
    stageOf(desired) !== 'created',
    desired.existing?.record.unfinished === undefined,
    stageOf(desired) === 'ready' && desired.existing?.running === true,
    desired.existing?.record.founder === true,
  ]);
  if (joinTarget && stageOf(joinTarget) === 'created') joinTarget.record.founder = true;
  return joinTarget;
}

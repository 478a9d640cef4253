/** Pairs each machine of the spec with its guest, or finds it a place. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import { debianSystem } from '../../machines/debian';
import { hardwareOf } from '../../machines/hardware';
import type { GuestSystem } from '../../machines/system';
import { serviceDigest } from '../../services/digest';
import { serviceFor } from '../../services/registry';
import type { AssignedMachine } from '../../spec/assign';
import { runsKubernetes } from '../../spec/defaults';
import type { Machine, Problem } from '../../spec/model';
import { sumOf } from '../../support/collections';
import { replacementsIn } from '../steps/replacement';
import type { Observation } from '../observe/observe';
import type { ObservedMachine } from '../observe/discovery';
import { error } from '../problems';
import { backendsOf } from '../model/backends';
import { inRole, knownAddress, stageOf, type DesiredMachine } from '../model/machines';
import { placeMachines } from './placement/placement';
import { best } from './placement/storageChoice';
import { wantedRecord } from '../model/desiredRecord';

export interface MachineMatch {
  machine: Machine;
  existing?: ObservedMachine;
}

/** A machine that is replaced hands its name, address, MAC and VMID on to a new one. */
export function matchMachines(
  assigned: AssignedMachine[],
  observed: ObservedMachine[],
  guests: { vmid: number }[] = [],
): MachineMatch[] {
  const byName = new Map(observed.map((machine) => [machine.record.name, machine]));
  const freed = replacementsIn(observed).filter(({ vmid }) => {
    return !guests.some((guest) => guest.vmid === vmid);
  });
  return assigned.map((machine) => {
    const existing = byName.get(machine.existingName ?? '');
    if (existing && !existing.isReplaced) return { machine, existing };
    const predecessor = existing?.ref ?? freed.find(({ name }) => name === machine.existingName);
    if (!predecessor) return { machine };
    const vmid = machine.entry.vmid ?? predecessor.vmid;
    return { machine: { ...machine, entry: { ...machine.entry, vmid } } };
  });
}

export function systemOf(
  cluster: PlannedCluster,
  distribution: Distribution,
  machine: Machine,
): GuestSystem {
  const service = serviceFor(machine.role);
  if (!service) return distribution.system(cluster, machine);
  const servesNames = distribution.networkServices?.servesDns ?? false;
  return debianSystem(cluster.spec, machine, service.preparation(cluster.spec, servesNames));
}

/** Proxmox as it will be when the machines that are replaced have been deleted. */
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

export function placeAndDescribe(
  cluster: PlannedCluster,
  distribution: Distribution,
  candidates: MachineMatch[],
  observed: Observation,
): { desiredMachines: DesiredMachine[]; problems: Problem[] } {
  const { spec } = cluster;
  const { placementFacts } = observed;
  const drafts = candidates.map(({ machine, existing }) => {
    return { machine, existing, system: systemOf(cluster, distribution, machine) };
  });
  const unplacedMachines = drafts.filter(({ existing }) => !existing);
  const placed =
    placementFacts &&
    placeMachines({ spec, observed: withoutReplaced(observed), placementFacts }, unplacedMachines);

  const desiredMachines = drafts.flatMap(({ machine, system, existing }): DesiredMachine[] => {
    if (existing) {
      const place = { vmid: existing.ref.vmid, storage: existing.record.settings.storage };
      return [
        { machine, system, existing, record: wantedRecord(cluster, distribution, machine, place) },
      ];
    }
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
  for (const { record } of spec.join ? [] : controlPlanes) record.peers = peers;
  return { desiredMachines, problems: placed?.problems ?? [] };
}

/** What holds a cluster's state is never made anew under nodes that still belong to the old one. */
export function checkStateSurvives(
  name: string,
  machines: ObservedMachine[],
  candidates: MachineMatch[],
): Problem[] {
  const roles = machines.map(({ record }) => record.role);
  const joined = machines
    .filter(({ record }) => runsKubernetes(record.role) && record.stage !== 'created')
    .map(({ record }) => record.role);
  const remedy = 'Restore it from a backup, or destroy the cluster and apply again.';
  // With a database of the user's own, only a load balancer is left to tell of the cluster.
  const database = machines.find(({ record: { role, cluster } }) => {
    return role === 'database' || (role === 'balancer' && cluster.datastore === 'url');
  })?.record;
  const hasInitNode = machines.some(({ record }) => record.founder && record.stage === 'created');
  const isInitializing =
    hasInitNode || (joined.length === 0 && replacementsIn(machines).length > 0);
  // Such a machine is set up only once the first control plane exists.
  if (database?.stage === 'ready' && !joined.includes('control-plane') && !isInitializing) {
    const message = `Its database holds the data of ${name}, but none of its control planes is left. A new one would start another cluster on that data. ${remedy}`;
    return [error(['controlPlane'], message)];
  }
  if (joined.length === 0) return [];
  if (candidates.some(({ machine }) => machine.role === 'database') && !roles.includes('database'))
    return [error(['datastore'], `The database machine of ${name} is gone. ${remedy}`)];
  if (joined.includes('control-plane')) return [];
  const message = `The cluster ${name} has nodes, but none of its control planes is left. ${remedy}`;
  return [error(['controlPlane'], message)];
}

/** A control plane that is a member, or else the one that began to start the cluster. */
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

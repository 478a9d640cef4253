/** Checks that must pass before existing machines are changed or deleted. */
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import { jobsOf } from '../diff/guestJobs';
import { replacementsIn, type MachineMatch } from '../model/assignment';
import { matchedIn, type DesiredMachine, type ObservedMachine } from '../model/machines';
import { checkPrivileges, onGuest, onStorage, type Requirement } from '../model/privileges';
import type { ClusterState } from '../observe/clusterState';
import { error, warning } from '../problems';
import { checkNotReplaced } from './adopted';
import { requirementsOf } from './changes';

export function checkUnlocked({ config, record, ref }: ObservedMachine): Problem[] {
  if (!config.lock) return [];
  const message = `${record.name} is locked by Proxmox (${config.lock}). Wait for its task on ${ref.host} to finish. If no task is running, run \`${ref.type === 'lxc' ? 'pct' : 'qm'} unlock ${ref.vmid}\` on that host.`;
  return [error(['name'], message)];
}

export function toDeleteFiles(volids: string[]): Requirement[] {
  return volids.flatMap((volid) =>
    onStorage(volid.slice(0, volid.indexOf(':')), 'Datastore.Allocate'),
  );
}

function checkPoolMembership(
  { proxmox: { pool } }: ClusterSpec,
  { machines, resources }: ClusterState,
): Problem[] {
  const made = machines.filter(({ record }) => !record.adopted);
  const ours = resources.guests.filter(({ vmid }) => made.some(({ ref }) => ref.vmid === vmid));
  if (!pool || ours.every((guest) => guest.pool === pool)) return [];
  const message = `Some machines are not in the pool ${pool}. Slipway applies \`proxmox.pool\` only to new machines, so move the others into the pool in Proxmox.`;
  return [warning(['proxmox', 'pool'], message)];
}

export function checkExistingMachines(
  spec: ClusterSpec,
  desiredMachines: DesiredMachine[],
  state: ClusterState,
): Problem[] {
  const matched = matchedIn({ desiredMachines });
  const touched = matched.filter(
    (desired) => requirementsOf(desired, spec.proxmox.pool).length > 0,
  );
  const needed = touched.flatMap((desired) => requirementsOf(desired, spec.proxmox.pool));
  needed.push(...toDeleteFiles(state.strayIsos.map((iso) => iso.volid)));
  return [
    ...touched.flatMap(({ existing }) => checkUnlocked(existing)),
    ...checkPoolMembership(spec, state),
    ...checkNotReplaced(spec, state),
    ...checkPrivileges(needed, state.permissions),
  ];
}

/** Proxmox's protection flag blocks deletion. Adopted containers are given back, not deleted. */
export function isProtected({ config, record }: ObservedMachine): boolean {
  return config.protection === '1' && !record.adopted;
}

export function checkUnprotected(machine: ObservedMachine): Problem[] {
  if (!isProtected(machine)) return [];
  const { record, ref } = machine;
  const message = `${record.name} (${ref.vmid} on ${ref.host}) is protected. Turn off Protection under the guest's Options in Proxmox.`;
  return [error(['name'], message)];
}

/** Warns about each job, pool or HA resource that a replacement machine will not be part of. */
export function checkJobsKept(
  spec: ClusterSpec,
  machine: ObservedMachine,
  state: ClusterState,
): Problem[] {
  const { lost } = jobsOf(spec, machine, state);
  if (!machine.isReplaced || lost.length === 0) return [];
  const message = `The new ${machine.record.name} will not be in ${listInWords(lost, 'or')}. Add it again after the run. To keep high availability, the Proxmox user or token needs Sys.Audit and Sys.Console on /. To keep replication, it needs VM.Replicate, or Datastore.Allocate on /storage in Proxmox VE 8.`;
  return [warning(['name'], message)];
}

/** Refuses to recreate the control plane or database under nodes of the old cluster. */
export function checkStateSurvives(
  name: string,
  machines: ObservedMachine[],
  matches: MachineMatch[],
): Problem[] {
  const roles = machines.map(({ record }) => record.role);
  const joined = machines
    .filter(({ record }) => runsKubernetes(record.role) && record.stage !== 'created')
    .map(({ record }) => record.role);
  const remedy = 'Restore a backup with `slipway restore`, or destroy the cluster and apply again.';
  // With an external database, only a load balancer's record still shows that a cluster existed.
  const database = machines.find(({ record: { role, cluster } }) => {
    return role === 'database' || (role === 'balancer' && cluster.datastore === 'url');
  })?.record;
  const hasInitNode = machines.some(({ record }) => record.founder && record.stage === 'created');
  const isInitializing =
    hasInitNode || (joined.length === 0 && replacementsIn(machines).length > 0);
  // A database or load balancer becomes ready only after the first control plane exists.
  if (database?.stage === 'ready' && !joined.includes('control-plane') && !isInitializing) {
    const message = `The database still holds the data of ${name}, but the cluster has no control-plane nodes left. A new control plane would start another cluster on that data. ${remedy}`;
    return [error(['controlPlane'], message)];
  }
  if (joined.length === 0) return [];
  if (matches.some(({ machine }) => machine.role === 'database') && !roles.includes('database'))
    return [error(['datastore'], `The database machine of ${name} is missing. ${remedy}`)];
  if (joined.includes('control-plane')) return [];
  const message = `The cluster ${name} still has nodes, but no control-plane nodes are left. ${remedy}`;
  return [error(['controlPlane'], message)];
}

/** When a lost host returns, its old guests are stopped, then deleted unless protected. */
export function checkReturned(
  { proxmox }: ClusterSpec,
  { returned = [], permissions }: ClusterState,
): Problem[] {
  const privileges = ['VM.Allocate', 'VM.PowerMgmt', 'VM.Config.Options'];
  const needed = returned.flatMap(({ ref }) => onGuest(ref.vmid, proxmox.pool, privileges));
  const kept = returned.filter(isProtected);
  return [
    ...kept.map(({ record, ref }) =>
      warning(
        ['name'],
        `${record.name} (${ref.vmid} on ${ref.host}) was given up with its host. Slipway keeps the guest because it is protected. Do not start it on the cluster's network.`,
      ),
    ),
    ...returned.flatMap(checkUnlocked),
    ...checkPrivileges(needed, permissions),
  ];
}

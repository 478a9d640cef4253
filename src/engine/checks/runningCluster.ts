/** What must hold before a running cluster is changed. */
import { rootDiskOf } from '../../machines/settings/disk';
import { runsKubernetes } from '../../spec/defaults';
import type { Problem, SpecPath } from '../../spec/model';
import { listInWords } from '../../support/format';
import type { ObservedMachine } from '../observe/discovery';
import type { ClusterState } from '../observe/observe';
import { checkJobsKept, checkUnprotected } from '../steps/deletion';
import { joinsAtBoot, inRole, stageOf, type ClusterScope } from '../model/machines';
import { checkPrivileges, onGuest, onStorage, type Requirement } from '../model/privileges';
import { checkUnlocked } from './existingMachines';
import { error, impossible } from '../problems';
import { alterationsIn, leaderAmong, type Alterations } from '../diff/machine';
import { lostControlPlanes } from '../steps/orphanedNodes';
import { checkQuorumOfRemovals, isJoinedControlPlane } from '../steps/quorum';
import { checkCapacityToGrow } from './growth';
import { checkVersions } from './upgrade';

function poolPath({ record }: ObservedMachine): SpecPath {
  if (record.role === 'worker') return ['workers', record.pool];
  return record.role === 'control-plane' ? ['controlPlane'] : ['name'];
}

function checkRemoval(scope: ClusterScope, removed: ObservedMachine): Problem[] {
  const { name, role, stage, cluster } = removed.record;
  const path = poolPath(removed);
  const refuse = (message: string): Problem[] => [impossible(path, message)];
  if (cluster.joins && stage !== 'created' && removed.running) {
    return refuse(
      `${name} is a node of the cluster at ${cluster.joins}, to which Slipway has no login. Drain it and delete its node there, shut it down, then apply again.`,
    );
  }
  if (role === 'database' && stage !== 'created')
    return refuse(`${name} holds the cluster's data. Restore that machine from a backup instead.`);
  if (!isJoinedControlPlane(removed) || cluster.joins) return [];
  const refusal = scope.distribution.lifecycle?.unsupportedChanges?.controlPlanes;
  if (refusal) return refuse(`${name} cannot leave the cluster. ${refusal}`);
  if (inRole(scope, 'control-plane').some((desired) => stageOf(desired) !== 'created')) return [];
  return refuse(
    `without ${name}, no control plane that has the cluster's data would be left. Add others and apply first.`,
  );
}

/** What a distribution that manages itself lets nobody else change. */
function checkRefusals(scope: ClusterScope): Problem[] {
  const { controlPlanes, sshKeys } = scope.distribution.lifecycle?.unsupportedChanges ?? {};
  const problems: Problem[] = [];
  const isInitialized = scope.joinTarget && stageOf(scope.joinTarget) !== 'created';
  const leaving = scope.toRemove.map(({ record }) => record.name);
  const added = inRole(scope, 'control-plane')
    .filter(({ existing, machine }) => !existing && !leaving.includes(machine.name))
    .map(({ machine }) => machine.name);
  if (controlPlanes && isInitialized && added.length > 0) {
    const message = `${listInWords(added)} cannot join the cluster. ${controlPlanes} Put \`controlPlane\` back, or restore and adopt a machine that was lost.`;
    problems.push(impossible(['controlPlane'], message));
  }
  const hasOtherKeys = scope.desiredMachines.some(
    ({ existing, record: { role, digests } }) =>
      runsKubernetes(role) &&
      existing?.record.ssh &&
      existing.record.digests.authorizedKeys !== digests.authorizedKeys,
  );
  if (sshKeys && hasOtherKeys) {
    const message = `\`ssh.authorizedKeys\` is used only to install. Put it back. ${sshKeys}`;
    problems.push(impossible(['ssh', 'authorizedKeys'], message));
  }
  return problems;
}

/** With a member short, restarting another could cost etcd its quorum. */
function checkWholeFirst(scope: ClusterScope, all: Alterations[]): Problem[] {
  const replaced = scope.toRemove.filter((one) => one.isReplaced && isJoinedControlPlane(one));
  const missing = [...lostControlPlanes(scope), ...replaced.map(({ record }) => record.name)];
  const leader = leaderAmong(scope, all);
  if (missing.length === 0 || !leader || leader.desired.existing.record.unfinished) return [];
  const message = `The control plane must be whole before its version or settings change, and it lacks ${listInWords(missing)}. Put that edit back, apply, and then make it again.`;
  return [error(['controlPlane'], message)];
}

/** Such a machine joins as it starts, so after the roll, which with DHCP would wait for its lease. */
function checkSelfJoining(
  { cluster, desiredMachines }: ClusterScope,
  all: Alterations[],
): Problem[] {
  const joining = desiredMachines.find(
    (desired) => joinsAtBoot(desired) && stageOf(desired) === 'created' && !desired.record.address,
  );
  const rolls = all.some(({ disruptions }) => disruptions.length > 0);
  if (!cluster.spec.network.dhcp || !joining || !rolls) return [];
  const message = `With DHCP, ${joining.machine.name} cannot join in the same run as others restart. Make one of the two edits, apply, and then the other.`;
  return [error(['network', 'dhcp'], message)];
}

function checkForeignNode({ desired, disruptions }: Alterations): Problem[] {
  const { name, cluster } = desired.existing.record;
  if (!cluster.joins || disruptions.length === 0) return [];
  const message = `${name} must restart for that, and Slipway has no login to drain it in the cluster at ${cluster.joins}. Drain it there and shut it down, then apply again.`;
  return [impossible(desired.machine.entry.path, message)];
}

function requirementsOf(alterations: Alterations, pool: string | undefined): Requirement[] {
  const { desired, settings, settingsForRestart, growsDisk, disruptions } = alterations;
  const { ref, config } = desired.existing;
  const privileges = [
    'VM.Config.Options',
    ...[...settings, ...settingsForRestart].map(({ privilege }) => privilege),
    ...(growsDisk ? ['VM.Config.Disk'] : []),
    ...(disruptions.includes('reboot') || alterations.rejoins ? ['VM.PowerMgmt'] : []),
  ];
  const storage = growsDisk && rootDiskOf(config)?.storage;
  return [
    ...onGuest(ref.vmid, pool, privileges),
    ...(storage ? onStorage(storage, 'Datastore.AllocateSpace') : []),
  ];
}

function hasWork({ settings, growsDisk, labelsAndTaints, disruptions }: Alterations): boolean {
  return settings.length > 0 || growsDisk || labelsAndTaints || disruptions.length > 0;
}

export function checkDayTwo(scope: ClusterScope, state: ClusterState): Problem[] {
  const { toRemove, cluster } = scope;
  const { pool } = cluster.spec.proxmox;
  const all = alterationsIn(scope);
  const altered = all.filter(hasWork);
  const toDelete = ['VM.Allocate', 'VM.PowerMgmt', 'VM.Config.Options'];
  const needed = [
    ...altered.flatMap((one) => requirementsOf(one, pool)),
    ...toRemove.flatMap(({ ref }) => onGuest(ref.vmid, pool, toDelete)),
  ];
  return [
    ...checkVersions(scope, state, all),
    ...checkRefusals(scope),
    ...toRemove.flatMap((removed) => checkRemoval(scope, removed)),
    ...(cluster.spec.join ? [] : checkQuorumOfRemovals(scope)),
    ...checkWholeFirst(scope, all),
    ...checkSelfJoining(scope, all),
    ...altered.flatMap(checkForeignNode),
    ...checkCapacityToGrow(altered, state),
    ...[...toRemove, ...altered.map(({ desired }) => desired.existing)].flatMap(checkUnlocked),
    ...toRemove.flatMap(checkUnprotected),
    ...toRemove.flatMap((removed) => checkJobsKept(cluster.spec, removed, state)),
    ...checkPrivileges(needed, state.permissions),
  ];
}

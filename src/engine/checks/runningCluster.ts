/** Checks that must pass before a running cluster is changed. */
import { runsKubernetes } from '../../spec/defaults';
import type { Problem, SpecPath } from '../../spec/model';
import { listInWords } from '../../support/format';
import { hasChange } from '../model/changes';
import { isJoinedControlPlane, isQuorum, lostControlPlanes } from '../model/controlPlane';
import {
  hasStarted,
  inRole,
  joinsAtBoot,
  lacksLogin,
  matchedIn,
  stageOf,
  type ClusterScope,
  type MatchedMachine,
  type ObservedMachine,
} from '../model/machines';
import { leaderAmong, nodeUpdatesIn, type NodeUpdate } from '../model/nodeUpdates';
import { checkPrivileges, onGuest } from '../model/privileges';
import type { Observation } from '../observe/observe';
import { error, impossible } from '../problems';
import { checkRestartsKeepQuorum } from './controlPlanesDown';
import { checkJobsKept, checkUnlocked, checkUnprotected } from './existingMachines';
import { checkCapacityToGrow } from './growth';
import { checkForeignQuorum } from './takeover';
import { checkVersions } from './upgrade';

function poolPath({ record }: ObservedMachine): SpecPath {
  if (record.role === 'worker') return ['workers', record.pool];
  return record.role === 'control-plane' ? ['controlPlane'] : ['name'];
}

function checkRemoval(scope: ClusterScope, removed: ObservedMachine): Problem[] {
  const { name, role, stage, cluster } = removed.record;
  const path = poolPath(removed);
  const refuse = (message: string): Problem[] => [impossible(path, message)];
  if (lacksLogin(scope) && stage !== 'created' && removed.running) {
    return refuse(
      `${name} is a node of the cluster at ${cluster.joins}. Slipway has no credentials for that cluster unless the spec keeps a control plane. Drain the node and delete its Node object in that cluster, shut the machine down, then apply again.`,
    );
  }
  if (role === 'database' && stage !== 'created')
    return refuse(`${name} holds the cluster's data. Restore that machine from a backup instead.`);
  if (!isJoinedControlPlane(removed) || lacksLogin(scope)) return [];
  if (scope.cluster.spec.join) return checkForeignQuorum(scope, removed, 'leaving');
  const refusal = scope.distribution.lifecycle?.unsupportedChanges?.controlPlanes;
  if (refusal) return refuse(`${name} cannot leave the cluster. ${refusal}`);
  if (inRole(scope, 'control-plane').some((desired) => stageOf(desired) !== 'created')) return [];
  return refuse(
    `without ${name}, no remaining control-plane node would have the cluster's data. Add other control-plane nodes and apply first.`,
  );
}

/** Refuses the changes that a self-managing distribution does not let Slipway make. */
function checkRefusals(scope: ClusterScope): Problem[] {
  const { controlPlanes, sshKeys } = scope.distribution.lifecycle?.unsupportedChanges ?? {};
  const problems: Problem[] = [];
  const leaving = scope.toRemove.map(({ record }) => record.name);
  const added = inRole(scope, 'control-plane')
    .filter(({ existing, machine }) => !existing && !leaving.includes(machine.name))
    .map(({ machine }) => machine.name);
  if (controlPlanes && hasStarted(scope) && added.length > 0) {
    const message = `${listInWords(added)} cannot join the cluster. ${controlPlanes} Revert \`controlPlane\`, or restore and adopt a machine that was lost.`;
    problems.push(impossible(['controlPlane'], message));
  }
  const hasOtherKeys = matchedIn(scope).some(
    (desired) => runsKubernetes(desired.machine.role) && hasChange(desired, 'sshKeys'),
  );
  if (sshKeys && hasOtherKeys) {
    const message = `\`ssh.authorizedKeys\` is used only during installation. Revert it. ${sshKeys}`;
    problems.push(impossible(['ssh', 'authorizedKeys'], message));
  }
  return problems;
}

/** While an etcd member is missing, restarting another member could lose quorum. */
function checkWholeFirst(scope: ClusterScope, updates: NodeUpdate[]): Problem[] {
  const replaced = scope.toRemove.filter((one) => one.isReplaced && isJoinedControlPlane(one));
  const missing = [...lostControlPlanes(scope), ...replaced.map(({ record }) => record.name)];
  const leader = leaderAmong(scope, updates);
  if (missing.length === 0 || !leader || leader.desired.existing.record.unfinished) return [];
  const message = `The control plane is missing ${listInWords(missing)}, so its version and settings cannot change yet. Revert that edit, apply to restore the control plane, then make the edit again.`;
  return [error(['controlPlane'], message)];
}

/** Nodes that join at boot start after the rolling update, which needs their DHCP address. */
function checkSelfJoining(
  { cluster, desiredMachines }: ClusterScope,
  updates: NodeUpdate[],
): Problem[] {
  const joining = desiredMachines.find(
    (desired) => joinsAtBoot(desired) && stageOf(desired) === 'created' && !desired.record.address,
  );

  if (!cluster.spec.network.dhcp || !joining || updates.length === 0) return [];
  const message = `With DHCP, ${joining.machine.name} cannot join in a run that also restarts other machines. Add the machine and make the other changes in two separate applies.`;
  return [error(['network', 'dhcp'], message)];
}

export function checkForeignNode(scope: ClusterScope, desired: MatchedMachine): Problem[] {
  const { name, cluster } = desired.existing.record;
  if (!lacksLogin(scope)) return checkForeignQuorum(scope, desired.existing, 'restarting');
  const message = `${name} must restart for this change, but Slipway has no credentials to drain it in the cluster at ${cluster.joins}. Drain the node yourself and shut it down, then apply again.`;
  return [impossible(desired.machine.entry.path, message)];
}

export function checkRunningCluster(scope: ClusterScope, state: Observation): Problem[] {
  const { toRemove, cluster } = scope;
  const { pool } = cluster.spec.proxmox;
  const updates = nodeUpdatesIn(scope);
  const restarted = updates.map(({ desired }) => desired);
  const toDelete = ['VM.Allocate', 'VM.PowerMgmt', 'VM.Config.Options'];
  const needed = toRemove.flatMap(({ ref }) => onGuest(ref.vmid, pool, toDelete));
  return [
    ...checkVersions(scope, state),
    ...checkRefusals(scope),
    ...toRemove.flatMap((removed) => checkRemoval(scope, removed)),
    ...(lacksLogin(scope) ? [] : checkQuorumOfRemovals(scope)),
    ...checkWholeFirst(scope, updates),
    ...checkSelfJoining(scope, updates),
    ...restarted.flatMap((desired) => checkForeignNode(scope, desired)),
    ...checkRestartsKeepQuorum(scope, restarted),
    ...checkCapacityToGrow(matchedIn(scope), state),
    ...toRemove.flatMap(checkUnlocked),
    ...toRemove.flatMap(checkUnprotected),
    ...toRemove.flatMap((removed) => checkJobsKept(cluster.spec, removed, state)),
    ...checkPrivileges(needed, state.permissions),
  ];
}

function checkQuorumOfRemovals(scope: ClusterScope): Problem[] {
  const staying = inRole(scope, 'control-plane').filter((one) => stageOf(one) !== 'created');
  const leaving = scope.toRemove.filter((one) => isJoinedControlPlane(one) && !one.record.leaving);
  const stopped = leaving.filter(({ running }) => !running).map(({ record }) => record.name);
  const members = staying.length + leaving.length;
  if (stopped.length === 0 || isQuorum(scope, members - stopped.length, members)) return [];
  const message = `Without ${listInWords(stopped)}, etcd has no quorum and cannot remove a member. Start the stopped machines, then apply again.`;
  return [error(['controlPlane'], message)];
}

/** What draining a host and restoring it have in common. */
import { checkUnlocked } from '../../engine/checks/existingMachines';
import { works } from '../../engine/checks/hostMaintenance';
import { chooseJoinTarget } from '../../engine/diff/desiredMachines';
import {
  guestLabel,
  inRole,
  matchedIn,
  type ClusterScope,
  type MatchedMachine,
} from '../../engine/model/machines';
import type { Move } from '../../engine/model/hostMaintenance';
import { combine, type Change, type Work } from '../../engine/model/plan';
import { checkPrivileges, onGuest } from '../../engine/model/privileges';
import { error, warning } from '../../engine/problems';
import { tierOf } from '../../engine/schedule/power';
import { hostPreparation } from '../../engine/steps/hosts';
import type { MaintenanceScope } from '../../engine/steps/hostMaintenance';
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import { printable } from '../../support/lines';
import type { PlannedWork, RunningCluster } from '../runningCluster';

export function refusal(problems: Problem[]): PlannedWork {
  return { changes: [], steps: [], problems, skipped: [] };
}

export function checkHost({ state }: RunningCluster, host: string): Problem[] {
  const { hosts } = state.resources;
  const found = hosts.find(({ name }) => name === host);
  if (found?.online) return [];
  const names = listInWords(
    hosts.map(({ name }) => name),
    'or',
  );
  const message = found
    ? `The host ${host} is offline. Run this again when it is up.`
    : `There is no host "${printable(host)}". Use ${names}.`;
  return [error(['name'], message)];
}

/** What the cluster depends on comes first, and so has the first claim on a host's room. */
export function setUpMachines({ scope, stopped }: RunningCluster): MatchedMachine[] {
  return [...matchedIn(scope), ...stopped].sort((a, b) => tierOf(a.existing) - tierOf(b.existing));
}

/** The cluster with the machines that the run starts. */
export function scopeWith(scope: ClusterScope, starting: MatchedMachine[]): ClusterScope {
  const added = starting.filter((desired) => !scope.desiredMachines.includes(desired));
  return {
    ...scope,
    desiredMachines: [...scope.desiredMachines, ...added],
    untouched: scope.untouched.filter(
      ({ name }) => !added.some(({ record }) => record.name === name),
    ),
  };
}

/** The API is asked through a control plane that works, and that the run does not stop. */
export function maintenanceScope(
  scope: ClusterScope,
  { host, stopping, asksApi }: { host: string; stopping: MatchedMachine[]; asksApi: boolean },
): MaintenanceScope {
  const staying = matchedIn(scope).filter((desired) => !stopping.includes(desired));
  const serving = staying.filter((desired) => works(scope, desired));
  const candidates = [serving, staying].map((desiredMachines) =>
    chooseJoinTarget(inRole({ desiredMachines }, 'control-plane')),
  );
  const joinTarget = candidates.find(Boolean);
  return { scope: { ...scope, joinTarget }, host, serving, asksApi: asksApi && !!joinTarget };
}

export function hasWorkingApi({ scope, kubernetesFault }: RunningCluster): boolean {
  return scope.joinTarget !== undefined && kubernetesFault === undefined;
}

/** `disrupted` are drained or uncordoned. */
export function checkApi(
  { scope, asksApi }: MaintenanceScope,
  fault: string | undefined,
  { disrupted, moves }: { disrupted: MatchedMachine[]; moves: Move[] },
): Problem[] {
  const { spec } = scope.cluster;
  if (asksApi || (spec.join && !scope.joinTarget)) return [];
  const nodes = disrupted.filter(({ record }) => runsKubernetes(record.role));
  if (nodes.length > 0) {
    const names = listInWords(nodes.map(({ record }) => record.name));
    const cause = fault ?? 'No control plane runs. Start the cluster first.';
    return [error(['name'], `Kubernetes is needed for ${names}, and does not answer. ${cause}`)];
  }
  if (moves.length === 0 || !spec.addons.proxmoxCsi) return [];
  const message =
    'Kubernetes does not answer, so the nodes keep their zone labels. Apply the spec when it is back.';
  return [warning(['addons', 'proxmoxCsi'], message)];
}

export function checkTouched(
  { scope, state }: RunningCluster,
  touched: MatchedMachine[],
  privileges: string[],
): Problem[] {
  const { pool } = scope.cluster.spec.proxmox;
  const needed = touched.flatMap(({ existing }) => onGuest(existing.ref.vmid, pool, privileges));
  return [
    ...touched.flatMap(({ existing }) => checkUnlocked(existing)),
    ...checkPrivileges(needed, state.permissions),
  ];
}

/** Only a balancer is logged in to, to see that it serves. */
export function balancerLogins(
  { serving }: MaintenanceScope,
  disrupted: MatchedMachine[],
): MachineRecord[] {
  const isBalancer = ({ record }: MatchedMachine): boolean => record.role === 'balancer';
  if (!disrupted.some(isBalancer)) return [];
  return serving
    .filter((one) => isBalancer(one) && one.existing.running)
    .map(({ record }) => record);
}

export function changeOf({ record, existing }: MatchedMachine, what: string): Change {
  const summary = `${guestLabel(record)} on ${existing.ref.host}: ${what}`;
  return { action: 'update', target: record.name, summary };
}

export function describeMove({ desired, target, restartReason }: Move): Change {
  if (desired.existing.ref.host === target) return changeOf(desired, 'finish its move');
  if (!restartReason) return changeOf(desired, `migrate it to ${target}`);
  return {
    ...changeOf(desired, `migrate it to ${target} with a restart, since ${restartReason}`),
    effect: 'restart',
  };
}

export function preparationsFor({ cluster }: ClusterScope, moves: Move[]): Work {
  const hosts = moves.filter(({ preparesHost }) => preparesHost).map(({ target }) => target);
  return combine([...new Set(hosts)].map((host) => hostPreparation(host, cluster.spec.name)));
}

/** An earlier run shut it down to move it, and has not seen it back. */
export function isRestarting({ record }: MatchedMachine): boolean {
  return record.maintenance?.moving?.restarts === true;
}

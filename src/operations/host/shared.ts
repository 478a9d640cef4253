/** Code that `host drain` and `host restore` share. */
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
    ? `The host ${host} is offline. Try again when it is online.`
    : `There is no host "${printable(host)}". Use ${names}.`;
  return [error(['name'], message)];
}

/** The machines that the cluster depends on come first, so they get a host's capacity first. */
export function setUpMachines({ scope, stopped }: RunningCluster): MatchedMachine[] {
  return [...matchedIn(scope), ...stopped].sort((a, b) => tierOf(a.existing) - tierOf(b.existing));
}

/** The scope, extended with the machines that the run starts. */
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

/** The run reaches the API through a working control-plane node that it does not stop. */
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

/** `disrupted` lists the machines that the run drains or uncordons. */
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
    const cause = fault ?? 'No control-plane node is running. Start the cluster first.';
    return [
      error(
        ['name'],
        `Slipway needs the Kubernetes API to drain or uncordon ${names}, but the API does not respond. ${cause}`,
      ),
    ];
  }
  if (moves.length === 0 || !spec.addons.proxmoxCsi) return [];
  const message =
    'The Kubernetes API does not respond, so the nodes keep their old zone labels. Apply the spec when the API is available again.';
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

/** The run logs in only to load balancers, to check that they are serving. */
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
  if (desired.existing.ref.host === target) return changeOf(desired, 'finish its migration');
  if (!restartReason) return changeOf(desired, `migrate it to ${target}`);
  return {
    ...changeOf(desired, `migrate it to ${target} with a restart, because ${restartReason}`),
    effect: 'restart',
  };
}

export function preparationsFor({ cluster }: ClusterScope, moves: Move[]): Work {
  const hosts = moves.filter(({ preparesHost }) => preparesHost).map(({ target }) => target);
  return combine([...new Set(hosts)].map((host) => hostPreparation(host, cluster.spec.name)));
}

/** An earlier run shut the machine down to migrate it, and did not see it come back up. */
export function isRestarting({ record }: MatchedMachine): boolean {
  return record.maintenance?.moving?.restarts === true;
}

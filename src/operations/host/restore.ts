/** Undoes the drain of a Proxmox host. */
import { lossWithout } from '../../engine/checks/hostMaintenance';
import { MigrationPlanner } from '../../engine/diff/placement/migration';
import { isQuorum } from '../../engine/model/controlPlane';
import { inRole, type ClusterScope, type MatchedMachine } from '../../engine/model/machines';
import { isContainerNode, isHeld, type Move, type Stay } from '../../engine/model/hostMaintenance';
import type { Change, Plan, Work } from '../../engine/model/plan';
import { observeMigration } from '../../engine/observe/migration';
import { restoreSteps } from '../../engine/schedule/hostMaintenance';
import { unusedHostsRelease } from '../../engine/steps/hosts';
import type { Activity } from '../../support/activity';
import type { Operation, OperationTarget } from '../operation';
import { planOnRunningCluster, type PlannedWork, type RunningCluster } from '../runningCluster';
import {
  balancerLogins,
  changeOf,
  checkApi,
  checkHost,
  checkTouched,
  describeMove,
  hasWorkingApi,
  isRestarting,
  maintenanceScope,
  preparationsFor,
  refusal,
  scopeWith,
  setUpMachines,
} from './shared';

/** The machines that a host's drain marked, grouped by what the restore does to them. */
interface Marked {
  /** The machines that the drain keeps stopped on the host. */
  held: MatchedMachine[];
  /** The machines in `held` that were running before the drain. */
  resumed: MatchedMachine[];
  /** The machines that belong on the host. */
  residents: MatchedMachine[];
}

function markedFor(cluster: RunningCluster, host: string): Marked {
  const machines = setUpMachines(cluster);
  const held = machines.filter(({ record }) => record.maintenance?.stoppedOn === host);
  return {
    held,
    resumed: held.filter(({ record }) => record.maintenance?.wasRunning),
    residents: machines.filter(({ record }) => record.maintenance?.host === host),
  };
}

/** A stopped machine stays stopped, so it needs no restart to migrate. */
function withinLimits(scope: ClusterScope, route: Move | Stay): Move | Stay {
  const { desired } = route;
  if ('reason' in route || !route.restartReason) return route;
  if (!scope.desiredMachines.includes(desired)) return { ...route, restartReason: undefined };
  if (!desired.existing.running && isRestarting(desired)) return route;
  const cause = `${route.restartReason}, and`;
  if (scope.cluster.spec.join && !scope.joinTarget)
    return {
      desired,
      reason: `${cause} Slipway has no Kubernetes credentials to drain it. Shut it down first`,
    };
  const loss = lossWithout(scope, [desired]);
  return loss ? { desired, reason: `${cause} the cluster would lose ${loss}` } : route;
}

async function routeHome(
  { session, spec }: OperationTarget,
  { state, scope }: RunningCluster,
  { host, residents }: { host: string; residents: MatchedMachine[] },
  { signal }: Activity,
): Promise<(Move | Stay)[]> {
  const away = residents.filter(({ existing }) => existing.ref.host !== host);
  const facts = await observeMigration(
    session,
    state,
    away.map(({ existing }) => existing),
    signal,
  );
  const planner = new MigrationPlanner(state, facts, spec.proxmox.pool);
  const home = state.resources.hosts.filter(({ name }) => name === host);
  return residents.flatMap((desired): (Move | Stay)[] => {
    const { stoppedOn = host, moving } = desired.record.maintenance ?? {};
    if (stoppedOn !== host) return [{ desired, reason: 'that host is drained too' }];
    const finish = moving ? [{ desired, target: desired.existing.ref.host }] : [];
    if (!away.includes(desired)) return finish;
    const route = withinLimits(scope, planner.route(desired, home));
    return 'target' in route ? [route] : [route, ...finish];
  });
}

/** Starting these machines may restore quorum, and with it the API. */
function regainsApi(scope: ClusterScope, starting: MatchedMachine[]): boolean {
  const working = inRole(scope, 'control-plane').length;
  const others = scope.untouched.filter(({ role }) => role === 'control-plane').length;
  const helps = starting.some(
    ({ record, existing }) => record.role !== 'worker' && !existing.running,
  );
  return helps && isQuorum(scope, working, working + others);
}

function cleanupsAfter({ scope, state }: RunningCluster, moves: Move[]): Work {
  const moved = moves.filter(({ desired }) => isContainerNode(desired.record));
  const left = moved.map(({ desired: { record, existing }, target }) => {
    return existing.ref.host === target
      ? (record.maintenance?.moving?.from ?? target)
      : existing.ref.host;
  });
  const stillUsed = state.machines
    .filter(({ record }) => isContainerNode(record))
    .flatMap(({ ref, record }) => {
      const move = moved.find(({ desired }) => desired.record.name === record.name);
      return move ? move.target : [ref.host, record.maintenance?.host ?? ref.host];
    });
  return unusedHostsRelease(left, stillUsed, scope.cluster.spec.name);
}

function describeRelease(desired: MatchedMachine, isResumed: boolean): Change {
  if (isResumed) return changeOf(desired, 'start it and return it to service');
  const staysOff = isHeld(desired) && !desired.existing.running;
  return changeOf(
    desired,
    staysOff ? 'leave it stopped, as it was before the drain' : 'update its record',
  );
}

function describeStay({ desired: { record, existing }, reason }: Stay): string {
  return `${record.name} stays on ${existing.ref.host}, because ${reason}.`;
}

/** A machine on an offline host cannot be read, but it may have come from the drained host. */
function describeUnread({ state }: RunningCluster): string[] {
  return state.unverified.map(({ guest }) => {
    return `Guest ${guest.vmid} was not checked, because ${guest.host} is offline.`;
  });
}

function workFor(
  cluster: RunningCluster,
  host: string,
  { held, resumed, residents }: Marked,
  routes: (Move | Stay)[],
): PlannedWork {
  const { scope } = cluster;
  const moves = routes.filter((one) => 'target' in one);
  const stays = routes.filter((one) => 'reason' in one);
  const home = residents.filter((one) => !stays.some(({ desired }) => desired === one));
  const released = [...new Set([...held, ...home, ...moves.map(({ desired }) => desired)])];
  const restarted = moves
    .filter(({ desired, restartReason }) => restartReason ?? isRestarting(desired))
    .map(({ desired }) => desired);
  const disrupted = [...resumed, ...restarted];
  const asksApi = hasWorkingApi(cluster) || regainsApi(scope, disrupted);
  const run = maintenanceScope(scope, { host, stopping: [], asksApi });
  const preparations = preparationsFor(scope, moves);
  const cleanups = cleanupsAfter(cluster, moves);
  const unmoved = released.filter(
    (one) => resumed.includes(one) || !moves.some(({ desired }) => desired === one),
  );
  return {
    changes: [
      ...unmoved.map((desired) => describeRelease(desired, resumed.includes(desired))),
      ...preparations.changes,
      ...moves.map(describeMove),
      ...cleanups.changes,
    ],
    steps: restoreSteps(run, {
      resumed,
      moves,
      preparations: preparations.steps,
      cleanups: cleanups.steps,
      released: released.map((desired) => ({ desired, isHome: home.includes(desired) })),
    }),
    problems: [
      ...checkApi(run, cluster.kubernetesFault, { disrupted, moves }),
      ...checkTouched(cluster, released, ['VM.Config.Options']),
      ...checkTouched(cluster, disrupted, ['VM.PowerMgmt']),
    ],
    logins: balancerLogins(run, disrupted),
    skipped: [...stays.map(describeStay), ...describeUnread(cluster)],
  };
}

async function decide(
  target: OperationTarget,
  found: RunningCluster,
  host: string,
  activity: Activity,
): Promise<PlannedWork> {
  const marked = markedFor(found, host);
  const { resumed, residents } = marked;
  const starting = [...resumed, ...residents.filter(isRestarting)];
  const cluster = { ...found, scope: scopeWith(found.scope, starting) };
  // If the host has left the Proxmox cluster, its former machines stay where they are now.
  const hasLeft = !found.state.resources.hosts.some(({ name }) => name === host);
  if (hasLeft && residents.length > 0) {
    const unheld = residents.filter((desired) => !isHeld(desired));
    return workFor(cluster, host, { ...marked, residents: unheld }, []);
  }
  const problems = checkHost(found, host);
  if (problems.length > 0) return refusal(problems);
  return workFor(
    cluster,
    host,
    marked,
    await routeHome(target, cluster, { host, residents }, activity),
  );
}

export function restoreHost(host: string): Operation {
  const titleOf = (cluster: string, { skipped = [], changes }: Plan): string => {
    if (skipped.length > 0) return `${host} is only partly restored for ${cluster}`;
    return changes.length > 0
      ? `${host} is restored for ${cluster}`
      : `${host} is not drained for ${cluster}`;
  };
  return {
    wording: {
      verb: 'Restore',
      doing: `Restoring ${host} for`,
      planTitle: (cluster) => `Restore ${host} for ${cluster}?`,
      finished: (label, plan) => `${titleOf(label, plan)}.`,
    },
    leavesRunning: true,
    plan: (target, activity) =>
      planOnRunningCluster(target, activity, {}, (cluster) =>
        decide(target, cluster, host, activity),
      ),
    outcome(plan) {
      const { cluster, skipped = [] } = plan;
      const isWarning = skipped.length > 0;
      const title = titleOf(cluster, plan);
      const heading = { title, isWarning, detail: skipped.join(' ') || undefined };
      return { isSuccess: !isWarning, report: [`${title}.`, ...skipped], heading };
    },
  };
}

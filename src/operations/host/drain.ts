/** Migrates or stops a cluster's machines, so that none is left running on a Proxmox host. */
import { checkCrowding, lossWithout } from '../../engine/checks/hostMaintenance';
import { MigrationPlanner } from '../../engine/diff/placement/migration';
import type { ClusterScope, MatchedMachine } from '../../engine/model/machines';
import { drainedHosts, isHeld, type Move, type Stay } from '../../engine/model/hostMaintenance';
import type { Change } from '../../engine/model/plan';
import { observeMigration } from '../../engine/observe/migration';
import { error } from '../../engine/problems';
import { drainSteps } from '../../engine/schedule/hostMaintenance';
import { runsKubernetes } from '../../spec/defaults';
import type { Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { groupBy } from '../../support/collections';
import { listInWords, plural } from '../../support/format';
import type { Operation, OperationTarget } from '../operation';
import { planOnRunningCluster, type PlannedWork, type RunningCluster } from '../runningCluster';
import { restoreHost } from './restore';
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

export interface DrainOptions {
  /** If false, every machine is stopped, even one that could migrate. */
  migrate?: boolean;
}

interface Routes {
  moves: Move[];
  stays: Stay[];
  planner: MigrationPlanner;
}

async function route(
  { session, spec }: OperationTarget,
  cluster: RunningCluster,
  { host, migrate = true }: DrainOptions & { host: string },
  { signal }: Activity,
): Promise<Routes> {
  const { state } = cluster;
  const machines = setUpMachines(cluster);
  const here = machines.filter(
    ({ existing }) => existing.ref.host === host && (existing.running || !isHeld(existing)),
  );
  const whyNotMoved = (desired: MatchedMachine): string | undefined => {
    if (isHeld(desired)) return 'an earlier drain began to stop it';
    if (!desired.existing.running && !isRestarting(desired)) return 'it is stopped';
    return migrate ? undefined : 'migration is turned off';
  };
  const movable = here.filter((desired) => !whyNotMoved(desired)).map(({ existing }) => existing);
  const facts = await observeMigration(session, state, movable, signal);
  const planner = new MigrationPlanner(state, facts, spec.proxmox.pool);
  const closed = [host, ...drainedHosts(state.machines)];
  const targets = state.resources.hosts.filter(
    ({ name, online }) => online && !closed.includes(name),
  );
  const routes = here.map((desired) => {
    const reason = whyNotMoved(desired);
    return reason ? { desired, reason } : planner.route(desired, targets);
  });
  const unfinished = machines
    .filter(({ record, existing }) => record.maintenance?.moving && existing.ref.host !== host)
    .map((desired) => ({ desired, target: desired.existing.ref.host }));
  return {
    moves: [...unfinished, ...routes.filter((one) => 'target' in one)],
    stays: routes.filter((one) => 'reason' in one),
    planner,
  };
}

function checkSetUp(cluster: RunningCluster, host: string): Problem[] {
  const setUp = setUpMachines(cluster).map(({ record }) => record.name);
  return cluster.state.machines
    .filter(
      ({ ref, record, running }) => ref.host === host && running && !setUp.includes(record.name),
    )
    .map(({ record }) =>
      error(
        ['name'],
        `${record.name} is still waiting to be added or removed. Apply the spec first.`,
      ),
    );
}

/** Stopped machines are down together. Before that, each restarted machine is down on its own. */
function checkSurvival(scope: ClusterScope, stops: Stay[], restarts: Stay[]): Problem[] {
  const byRole = [...groupBy(stops, ({ desired }) => desired.record.role).values()];
  return [...byRole, ...restarts.map((one) => [one])].flatMap((group) => {
    const loss = lossWithout(
      scope,
      group.map(({ desired }) => desired),
    );
    if (!loss) return [];
    const causes = group.map(
      ({ desired, reason }) => `${desired.record.name} must stop, because ${reason}.`,
    );
    const message = `${scope.cluster.spec.name} would lose ${loss}. ${causes.join(' ')} Fix the cause, or accept the outage: stop the cluster, and then drain the host.`;
    return error(['name'], message);
  });
}

function checkJoined({ scope }: RunningCluster, { desired: { record }, reason }: Stay): Problem[] {
  if (!record.cluster.joins || scope.joinTarget) return [];
  const message = `${record.name} must stop, because ${reason}. Slipway has no credentials for the cluster at ${record.cluster.joins}, so drain the node yourself and shut it down first.`;
  return [error(['join'], message)];
}

function checkFinished({ desired: { record } }: Stay): Problem[] {
  if (!record.unfinished?.some((one) => one !== 'cordon')) return [];
  return [
    error(
      ['name'],
      `An earlier run has not finished changing ${record.name}. Apply the spec first.`,
    ),
  ];
}

function describeStay({ desired, reason }: Stay): Change {
  if (!desired.existing.running) return changeOf(desired, 'keep it stopped');
  const what = runsKubernetes(desired.record.role) ? 'drain it and shut it down' : 'shut it down';
  return changeOf(desired, `${what}, because ${reason}`);
}

function describeOtherGuests({ state }: RunningCluster, host: string): string[] {
  const others = state.resources.guests.filter((guest) => {
    const isOurs = state.machines.some(({ ref }) => ref.vmid === guest.vmid);
    return guest.host === host && guest.status !== 'stopped' && !guest.template && !isOurs;
  });
  if (others.length === 0) return [];
  const names = others.map(({ name, vmid }) => name ?? `guest ${vmid}`);
  const list = names.length > 5 ? plural(names.length, 'guest') : listInWords(names);
  return [`Other guests are not affected. ${host} still runs ${list}.`];
}

function workFor(
  cluster: RunningCluster,
  host: string,
  { moves, stays, planner }: Routes,
): PlannedWork {
  const stops = stays.filter(({ desired }) => desired.existing.running);
  const restarts = moves.flatMap(({ desired, restartReason: reason }) =>
    reason && desired.existing.running ? { desired, reason } : [],
  );
  const returning = moves.map(({ desired }) => desired).filter(isRestarting);
  const scope = scopeWith(cluster.scope, returning);
  const stopping = stops.map(({ desired }) => desired);
  const disrupted = [...stopping, ...restarts.map(({ desired }) => desired), ...returning];
  const run = maintenanceScope(scope, { host, stopping, asksApi: hasWorkingApi(cluster) });
  const held = stays.map(({ desired }) => desired);
  const preparations = preparationsFor(scope, moves);
  const losses = checkSurvival(scope, stops, restarts);
  if (losses.length > 0) return refusal(losses);
  return {
    changes: [...preparations.changes, ...moves.map(describeMove), ...stays.map(describeStay)],
    steps: drainSteps(run, { preparations: preparations.steps, moves, held }),
    problems: [
      ...checkSetUp(cluster, host),
      ...[...stops, ...restarts].flatMap((one) => [
        ...checkJoined(cluster, one),
        ...checkFinished(one),
      ]),
      ...checkApi(run, cluster.kubernetesFault, { disrupted, moves }),
      ...checkTouched(
        cluster,
        [...held, ...moves.map(({ desired }) => desired)],
        ['VM.Config.Options'],
      ),
      ...checkTouched(cluster, disrupted, ['VM.PowerMgmt']),
      ...checkCrowding(scope, cluster.state.machines, (machine) => planner.hostOf(machine)),
    ],
    logins: balancerLogins(run, disrupted),
    notes: describeOtherGuests(cluster, host),
    skipped: [],
  };
}

export function drainHost(host: string, options: DrainOptions = {}): Operation {
  return {
    wording: {
      verb: 'Drain',
      doing: `Draining ${host} for`,
      planTitle: (cluster) => `Drain ${host} for ${cluster}?`,
      finished: (label) => `No machine of ${label} is running on ${host}.`,
    },
    next: { label: 'Restore Host', operation: restoreHost(host), isNeeded: false },
    plan: (target, activity) =>
      planOnRunningCluster(target, activity, {}, async (cluster) => {
        const problems = checkHost(cluster, host);
        if (problems.length > 0) return refusal(problems);
        return workFor(cluster, host, await route(target, cluster, { ...options, host }, activity));
      }),
    outcome({ cluster, notes, changes }) {
      const title = `No machine of ${cluster} is running on ${host}`;
      const next = changes.length > 0 ? ['After the maintenance, run `slipway host restore`.'] : [];
      const report = [`${title}.`, ...(changes.length > 0 ? notes : []), ...next];
      return { isSuccess: true, report, heading: { title, detail: notes[0] } };
    },
  };
}

/** Moves or stops a machine while its host is drained, and returns it to service afterwards. */
import { REGION_LABEL, ZONE_LABEL } from '../../addons/csi/objects';
import { unitsOf } from '../../distributions/units';
import { findNode, getNode, labelNode } from '../../kubernetes/nodes';
import { retryWhileTransient } from '../../kubernetes/waits';
import { readOwned } from '../../machines/owned';
import { startMachine } from '../../machines/power';
import type { MachineRecord } from '../../machines/record';
import { taskOptions } from '../../machines/taskOptions';
import { getStatus } from '../../proxmox/guests';
import { migrateGuest } from '../../proxmox/migrate';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { detailsOf, messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { listInWords } from '../../support/format';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import type { Move } from '../model/hostMaintenance';
import type { ClusterScope, MatchedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import type { MachineStepKind } from '../model/stepKey';
import { askApi, cordon, drain, uncordon } from './cordon';
import { requireForeignQuorum } from './foreign';
import { awaitHealthy, reachCluster } from './health';
import { shutDown } from './shutdown';
import { stepOf } from './stepOf';

type Maintenance = NonNullable<MachineRecord['maintenance']>;

export interface MaintenanceScope {
  scope: ClusterScope;
  /** The host that is drained or restored. */
  host: string;
  /** The machines that the cluster relies on while another is out of service. */
  serving: MatchedMachine[];
  /** False if the run does not use the Kubernetes API, which a live migration does not need. */
  asksApi: boolean;
}

interface Job extends MaintenanceScope {
  desired: MatchedMachine;
  context: StepContext;
  activity: Activity;
}

function stepFor(
  run: MaintenanceScope,
  desired: MatchedMachine,
  [kind, title]: [MachineStepKind, string],
  work: (job: Job) => Promise<void>,
): Step {
  return stepOf(desired, kind, title, {}, (context, activity) =>
    work({ ...run, desired, context, activity }),
  );
}

function isNode({ desired, asksApi }: Job): boolean {
  return asksApi && runsKubernetes(desired.record.role);
}

/** The first drain records the machine's home host, however often the machine moves afterwards. */
function note(
  { desired, host, context, activity }: Job,
  change: Partial<Maintenance>,
): Promise<void> {
  return context.edit(desired, activity, ({ record }) => ({
    record: { maintenance: { host, ...record.maintenance, ...change } },
  }));
}

async function cordonNode(job: Job): Promise<void> {
  const { scope, desired, context, activity } = job;
  if (!isNode(job)) return;
  await cordon(
    await reachCluster(scope, context, activity),
    context.guest(desired),
    context,
    activity,
  );
}

function awaitBalancer({ context, activity }: Job, balancers: MatchedMachine[]): Promise<void> {
  const wait = {
    what: `HAProxy and keepalived to run on ${listInWords(
      balancers.map(({ record }) => record.name),
      'or',
    )}`,
    timeoutMs: 2 * MINUTE,
    hint: 'Slipway stopped before the next machine. Repair the load balancer, then run the same command again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  const probe = async ({ record }: MatchedMachine): Promise<void> => {
    const shell = context.links.shell(record, activity);
    for (const unit of unitsOf(record)) await shell.run(['systemctl', 'is-active', unit]);
  };
  return waitFor(wait, () =>
    Promise.any(balancers.map(probe)).catch(
      (failures: AggregateError) => new NotYet(failures.errors.map(messageOf).join('\n')),
    ),
  );
}

/** The plan relied on the other machines, which may have failed since. */
async function takeOutOfService(job: Job): Promise<void> {
  const { scope, desired, serving, context, activity } = job;
  const { name, role } = desired.record;
  if (!desired.existing.running && !desired.record.maintenance?.stoppedOn) return;
  const peers = serving.filter((other) => other !== desired && other.record.role === role);
  await cordonNode(job);
  if (isNode(job)) await drain(await reachCluster(scope, context, activity), name, activity);
  if (role === 'control-plane') await awaitHealthy(scope, peers, context, activity);
  await requireForeignQuorum(scope, desired, context, activity);
  if (role === 'balancer') await awaitBalancer(job, peers);
  await shutDown(context, context.guest(desired), activity);
}

async function start({ desired, context, activity }: Job): Promise<void> {
  await startMachine(context.session.client, context.guest(desired), activity);
  await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
}

/** A node stays Ready for a while after it goes down, so this waits for a new boot ID. */
async function awaitReturn(job: Job, formerBoot: string | undefined): Promise<void> {
  const { scope, desired, context, activity } = job;
  const { name, role } = desired.record;
  if (role === 'balancer') await awaitBalancer(job, [desired]);
  if (!isNode(job)) return;
  const api = await reachCluster(scope, context, activity);
  const wait = {
    what: `the node ${name} to come back online`,
    hint: 'Check its console, then run the same command again.',
  };
  await retryWhileTransient(wait, activity, async () => {
    const { bootId } = await getNode(api, name, activity.signal);
    return formerBoot && bootId === formerBoot
      ? new NotYet('The node has not reported since it started.')
      : undefined;
  });
  await awaitHealthy(scope, [desired], context, activity);
}

/** The CSI plugin attaches a host's local volumes to the nodes that are labelled with that host. */
async function labelZone(job: Job): Promise<void> {
  const { scope, desired, context, activity } = job;
  if (!isNode(job)) return;
  const { name, cluster } = desired.record;
  const { signal } = activity;
  const { host } = context.guest(desired).ref;
  const api = await reachCluster(scope, context, activity);
  await askApi(`label ${name}`, activity, async () => {
    const labels = (await findNode(api, name, signal))?.labels ?? {};
    const isOurs = labels[REGION_LABEL] === cluster.name && scope.cluster.spec.addons.proxmoxCsi;
    if (isOurs && labels[ZONE_LABEL] !== host)
      await labelNode(api, name, { [ZONE_LABEL]: host }, signal);
  });
}

async function liftCordon(job: Job): Promise<void> {
  const { scope, desired, context, activity } = job;
  const { record } = await readOwned(
    context.session.client,
    context.guest(desired),
    activity.signal,
  );
  // Any other unfinished work belongs to an apply, which uncordons the node when it finishes.
  if (!isNode(job) || record.unfinished?.join() !== 'cordon') return;
  await uncordon(await reachCluster(scope, context, activity), record.name, activity);
  await context.edit(desired, activity, () => ({ record: { unfinished: undefined } }));
}

async function migrate({ desired, host, context, activity }: Job, target: string): Promise<void> {
  const { client } = context.session;
  const { signal } = activity;
  const { ref, record } = await readOwned(client, context.guest(desired), signal);
  if (ref.host !== target) {
    const online = (await getStatus(client, ref, signal)).status !== 'stopped';
    activity.status(`Waiting for ${ref.host} to migrate the machine`);
    await migrateGuest(client, ref, { target, online }, taskOptions(activity)).catch(
      (error: unknown) => {
        throwIfCancelled(signal);
        const stopping =
          target === host
            ? ''
            : ' To stop the machines instead of migrating them, add --no-migrate.';
        throw new SlipwayError(
          `${record.name} was not migrated to ${target}. ${messageOf(error)}`,
          {
            ...detailsOf(error),
            hint: `Fix the cause, then run the same command again.${stopping}`,
          },
        );
      },
    );
  }
  context.remember(await readOwned(client, { ref: { ...ref, host: target }, record }, signal));
}

async function currentBoot(job: Job): Promise<string | undefined> {
  const { scope, desired, context, activity } = job;
  const { name } = desired.record;
  if (!isNode(job)) return undefined;
  const api = await reachCluster(scope, context, activity);
  return (await askApi(`show ${name}`, activity, () => findNode(api, name, activity.signal)))
    ?.bootId;
}

export function moveStep(run: MaintenanceScope, { desired, target, restartReason }: Move): Step {
  const { ref, record, running } = desired.existing;
  const hasArrived = ref.host === target;
  const title = hasArrived ? 'Finish the migration' : `Migrate to ${target}`;
  return stepFor(run, desired, ['migrate', title], async (job) => {
    const wasRestarting = record.maintenance?.moving?.restarts === true;
    const stops = restartReason !== undefined;
    const restarts = stops || wasRestarting;
    const formerBoot = stops || (wasRestarting && !running) ? await currentBoot(job) : undefined;
    if (!hasArrived) await note(job, { moving: { from: ref.host, restarts } });
    if (stops) await takeOutOfService(job);
    await migrate(job, target);
    if (!restarts) return labelZone(job);
    // The run may reach the API through this machine, so it makes no API call before the start.
    await start(job);
    await awaitReturn(job, formerBoot);
    await labelZone(job);
    await liftCordon(job);
  });
}

export function movedStep(run: MaintenanceScope, desired: MatchedMachine): Step {
  return stepFor(run, desired, ['update-record', 'Record the migration'], (job) =>
    note(job, { moving: undefined }),
  );
}

/** Runs before any drain, so that no pod is evicted to a node that is about to stop. */
export function holdStep(run: MaintenanceScope, desired: MatchedMachine): Step {
  const { running } = desired.existing;
  return stepFor(
    run,
    desired,
    ['begin-maintenance', 'Mark as off for maintenance'],
    async (job) => {
      await job.context.edit(desired, job.activity, ({ record: { maintenance }, config }) => {
        const startsOnBoot = config.onboot === '1' || maintenance?.startsOnBoot;
        const wasRunning = running || maintenance?.moving?.restarts;
        const hold = { stoppedOn: run.host, wasRunning, startsOnBoot, moving: undefined };
        return {
          params: config.onboot === '1' ? { onboot: 0 } : {},
          record: { maintenance: { host: run.host, ...maintenance, ...hold } },
        };
      });
      if (running) await cordonNode(job);
    },
  );
}

export function drainAndStopStep(run: MaintenanceScope, desired: MatchedMachine): Step {
  const title = runsKubernetes(desired.record.role)
    ? 'Drain and shut down the node'
    : 'Shut down the machine';
  return stepFor(run, desired, ['stop', title], takeOutOfService);
}

export function resumeSteps(run: MaintenanceScope, desired: MatchedMachine): Step[] {
  const { running, node } = desired.existing;
  const ready = stepFor(run, desired, ['ready', 'Return the machine to service'], async (job) => {
    await awaitReturn(job, running ? undefined : node?.bootId);
    await liftCordon(job);
  });
  return [stepFor(run, desired, ['start', 'Start the machine'], start), ready];
}

/** `isHome` means that the machine is on its original host, so the record needs no entry. */
export function releaseStep(run: MaintenanceScope, desired: MatchedMachine, isHome: boolean): Step {
  return stepFor(run, desired, ['end-maintenance', 'Update the record'], ({ context, activity }) =>
    context.edit(desired, activity, ({ record: { maintenance } }) => ({
      params: maintenance?.startsOnBoot ? { onboot: 1 } : {},
      record: { maintenance: maintenance && !isHome ? { host: maintenance.host } : undefined },
    })),
  );
}

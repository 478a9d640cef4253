/** What `patch` and `restart` do to a machine that is out of service. */
import { unitsOf } from '../../distributions/units';
import { awaitUnits } from '../../machines/awaitUnits';
import { startMachine } from '../../machines/power';
import { whyRebootRequired } from '../../machines/rebootRequired';
import {
  installUpdates,
  listUpdates,
  needingReboot,
  refreshPackageLists,
} from '../../machines/updates';
import type { MatchedMachine } from '../model/machines';
import { heldPackagesOf } from '../model/packages';
import type { Step } from '../model/plan';
import { applyAction } from './nodeActions';
import { stepOf } from './stepOf';
import { disrupt, type NodeAction, type UpdateJob } from './updateNode';

/** The cluster is healthy with just one load balancer, so the restarted one needs its own check. */
async function awaitBalancer({ desired, context, activity }: UpdateJob): Promise<void> {
  if (desired.machine.role !== 'balancer') return;
  const { shell, record } = context.node(desired, activity);
  await awaitUnits(shell, unitsOf(record), activity);
}

export const restartAction: NodeAction = {
  title: ({ disruptions }) =>
    disruptions.includes('reboot') ? 'Restart the machine' : 'Uncordon the node',

  async run(job) {
    await applyAction(undefined).run({ ...job, disruptions: ['reboot'] });
    await awaitBalancer(job);
  },
};

/** The package lists may be newer than the plan, because apt refreshes them daily. */
async function mustDrainAfterAll({
  scope,
  desired,
  context,
  activity,
}: UpdateJob): Promise<boolean> {
  const { shell, record } = context.node(desired, activity);
  return needingReboot(await listUpdates(shell, heldPackagesOf(scope, desired)), record).length > 0;
}

async function updatePackages({ scope, desired, context, activity }: UpdateJob): Promise<void> {
  const { shell } = context.node(desired, activity);
  const held = heldPackagesOf(scope, desired);
  // The plan refreshed the package lists on every machine except those that were rebooting.
  if (desired.existing.record.unfinished?.includes('reboot'))
    await refreshPackageLists(shell, held, activity);
  activity.status('Installing updates');
  await installUpdates(shell, held, activity);
}

function whyReboot({ desired, context, activity }: UpdateJob): Promise<string | undefined> {
  const { shell, record } = context.node(desired, activity);
  return whyRebootRequired(shell, record);
}

export const patchAction: NodeAction = {
  title({ disruptions }) {
    return disruptions.includes('reboot')
      ? 'Update and restart the machine'
      : 'Update the packages';
  },

  async run(job) {
    const isDrained = job.disruptions.includes('reboot');
    const withReboot: UpdateJob = { ...job, disruptions: ['packages', 'reboot'] };
    if (!isDrained && (await mustDrainAfterAll(job))) return disrupt(withReboot, patchAction);
    await updatePackages(job);
    if (isDrained) await restartAction.run(job);
    // A package may request a reboot only when it is installed.
    else if (await whyReboot(job)) await disrupt(withReboot, restartAction);
    else return awaitBalancer(job);
    const reason = await whyReboot(job);
    const { name } = job.desired.machine;
    if (reason) job.activity.warn(`${name} has rebooted, but ${reason}. Check its boot loader.`);
  },
};

/** For a machine that an earlier run left stopped or still booting. */
export function bringUpStep(desired: MatchedMachine): Step {
  return stepOf(desired, 'start', 'Start the machine', {}, async (context, activity) => {
    await startMachine(context.session.client, context.guest(desired), activity);
    await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
  });
}

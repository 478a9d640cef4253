/** What an apply does to a machine that is out of service. */
import type { NodeJob } from '../../distributions/lifecycle';
import { restartMachine } from '../../machines/restart';
import type { DesiredMachine } from '../model/machines';
import type { NodeUpdate } from '../model/nodeUpdates';
import { recordDone, restartRuntime } from './firstBootSettings';
import { writeSettings } from './inPlace';
import { shutDownFromInside } from './shutdown';
import type { NodeAction, UpdateJob } from './updateNode';

async function changeSoftware(job: UpdateJob, leads: boolean): Promise<void> {
  const { scope, desired, disruptions, api, context, activity } = job;
  const { lifecycle } = scope.distribution;
  const { version } = scope.cluster;
  const commit = (): Promise<void> =>
    context.edit(desired, activity, () => ({ record: { upgradingTo: version } }));
  const jobNow = async (): Promise<NodeJob> => ({
    cluster: await context.cluster(scope, desired, activity),
    bootInputs: await context.bootInputs(scope.cluster.spec, activity),
    node: context.node(desired, activity),
    ...{ leads, api, activity, commit },
  });
  if (disruptions.includes('upgrade')) {
    await lifecycle?.upgrades?.node?.(await jobNow());
    const { image } = desired.record.digests;
    await context.edit(desired, activity, ({ record }) => ({
      record: {
        upgradingTo: undefined,
        cluster: { ...record.cluster, version },
        digests: { ...record.digests, image },
      },
    }));
  }
  if (disruptions.includes('settings')) {
    await lifecycle?.reconfiguration?.apply(await jobNow());
    await recordDone(job, lifecycle?.reconfiguration?.includes ?? []);
  }
}

async function reboot({ desired, context, activity }: UpdateJob): Promise<void> {
  const { client } = context.session;
  await shutDownFromInside(context, context.guest(desired), activity);
  const write = (): Promise<void> => writeSettings(desired, 'all', context, activity);
  await restartMachine(client, context.guest(desired), write, activity);
  await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
}

function titleOf({ disruptions }: NodeUpdate): string {
  if (disruptions.includes('upgrade')) return 'Upgrade it';
  if (disruptions.includes('reboot')) return 'Restart it';
  return disruptions.every((one) => one === 'cordon') ? 'Uncordon it' : 'Apply its settings';
}

/** `leader` is the control plane that gets a new release or new settings first. */
export function applyAction(leader: DesiredMachine | undefined): NodeAction {
  return {
    title: titleOf,
    async run(job) {
      // First, since new software may come through the new mirrors.
      if (job.disruptions.includes('runtime')) await restartRuntime(job);
      await changeSoftware(job, job.desired === leader);
      if (job.disruptions.includes('reboot')) await reboot(job);
    },
  };
}

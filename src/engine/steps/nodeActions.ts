/** What an apply does to a machine that is out of service. */
import type { NodeJob } from '../../distributions/lifecycle';
import { restartMachine } from '../../machines/restart';
import { vmOptions } from '../../machines/settings/vmOptions';
import { getRunningConfig } from '../../proxmox/guestState';
import type { DesiredMachine } from '../model/machines';
import type { NodeUpdate } from '../model/nodeUpdates';
import { recordDone, restartRuntime } from './firstBootSettings';
import { writeSettings } from './inPlace';
import { shutDownFromInside } from './shutdown';
import type { NodeAction, UpdateJob } from './updateNode';

async function nodeJobOf(job: UpdateJob, leads: boolean): Promise<NodeJob> {
  const { scope, desired, api, context, activity } = job;
  const commit = (): Promise<void> =>
    context.edit(desired, activity, () => ({ record: { upgradingTo: scope.cluster.version } }));
  return {
    cluster: await context.cluster(scope, desired, activity),
    bootInputs: await context.bootInputs(scope.cluster.spec, activity),
    node: context.node(desired, activity),
    ...{ leads, api, activity, commit },
  };
}

async function upgrade(job: UpdateJob, leads: boolean): Promise<void> {
  const { scope, desired, context, activity } = job;
  const { version } = scope.cluster;
  await scope.distribution.lifecycle?.upgrades?.node?.(await nodeJobOf(job, leads));
  const { image } = desired.record.digests;
  await context.edit(desired, activity, ({ record }) => ({
    record: {
      upgradingTo: undefined,
      cluster: { ...record.cluster, version },
      digests: { ...record.digests, image },
    },
  }));
}

async function rebootsForSettings(job: UpdateJob, leads: boolean): Promise<boolean> {
  const reconfiguration = job.scope.distribution.lifecycle?.reconfiguration;
  if (!job.disruptions.includes('settings') || !reconfiguration?.needsReboot) return false;
  job.activity.status('Checking whether the new settings need a reboot');
  const reboots = await reconfiguration.needsReboot(await nodeJobOf(job, leads));
  job.activity.log(`The new settings need ${reboots ? 'a' : 'no'} reboot.`);
  return reboots;
}

/** Proxmox rejects bad values, hot-plugs what it can, and keeps the rest as pending changes. */
async function rebootsForOptions({
  desired,
  disruptions,
  context,
  activity,
}: UpdateJob): Promise<boolean> {
  if (!disruptions.includes('options')) return false;
  await writeSettings(desired, 'vm', context, activity);
  const { ref, record } = context.guest(desired);
  const config = await getRunningConfig(context.session.client, ref, activity.signal);
  return vmOptions.diff({ config, record }, desired.record).length > 0;
}

async function reconfigure(job: UpdateJob, leads: boolean, reboots: boolean): Promise<void> {
  const reconfiguration = job.scope.distribution.lifecycle?.reconfiguration;
  await reconfiguration?.apply(await nodeJobOf(job, leads), reboots);
  await recordDone(job, reconfiguration?.includes ?? []);
}

async function reboot({ desired, context, activity }: UpdateJob): Promise<void> {
  const { client } = context.session;
  await shutDownFromInside(context, context.guest(desired), activity);
  const write = (): Promise<void> => writeSettings(desired, 'all', context, activity);
  await restartMachine(client, context.guest(desired), write, activity);
  await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
}

function titleOf({ disruptions }: NodeUpdate): string {
  if (disruptions.includes('upgrade')) return 'Upgrade the node';
  if (disruptions.includes('reboot')) return 'Restart the machine';
  return disruptions.every((one) => one === 'cordon') ? 'Uncordon the node' : 'Apply the settings';
}

/** `leader` is the control plane that gets a new release or new settings first. */
export function applyAction(leader: DesiredMachine | undefined): NodeAction {
  return {
    title: titleOf,

    async furtherDisruptions(job) {
      if (await rebootsForOptions(job)) return job.disruptions.includes('reboot') ? [] : ['reboot'];
      const isDrained = job.disruptions.includes('reboot') || job.disruptions.includes('upgrade');
      return !isDrained && (await rebootsForSettings(job, job.desired === leader))
        ? ['reboot']
        : [];
    },

    async run(job) {
      const { disruptions } = job;
      const leads = job.desired === leader;
      let reboots = disruptions.includes('reboot');
      // This comes first, because the upgrade may download through the new mirrors.
      if (disruptions.includes('runtime')) await restartRuntime(job);
      if (disruptions.includes('upgrade')) {
        await upgrade(job, leads);
        // Only the new release can evaluate settings that were written for it.
        reboots ||= await rebootsForSettings(job, leads);
      }
      if (disruptions.includes('settings')) await reconfigure(job, leads, reboots);
      if (reboots) await reboot(job);
      else if (disruptions.includes('options'))
        await writeSettings(job.desired, 'all', job.context, job.activity);
    },
  };
}

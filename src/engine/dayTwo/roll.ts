/** Takes one machine out of service, changes it, and sees it well again. */
import type { NodeJob } from '../../distributions/lifecycle';
import type { KubernetesApi } from '../../kubernetes/api';
import { findNode, getNode, type KubernetesNode } from '../../kubernetes/nodes';
import { retryWhileTransient } from '../../kubernetes/waits';
import { restartMachine } from '../../machines/restart';
import type { Activity } from '../../support/activity';
import { NotYet } from '../../support/wait';
import type { ClusterScope, DesiredMachine } from '../plan/members';
import type { Step } from '../plan/types';
import { shutDownFromInside } from '../power/shutdown';
import type { RunContext } from '../run/context';
import { alsoAfter, stepOf } from '../steps/stepOf';
import { isManagedNode, type Alterations } from './alterations';
import { askApi, cordon, drain, uncordon } from './cordon';
import { afterClusterStarts, awaitHealthy, controlPlaneFaults, reachCluster } from './health';
import { writeSettings } from './inPlace';

interface Roll extends Alterations {
  scope: ClusterScope;
  leads: boolean;
  api: KubernetesApi;
  context: RunContext;
  activity: Activity;
}

/** A worker that an earlier run left half changed is mended in its turn, after the control planes. */
function othersInService({ scope, desired, context }: Roll): DesiredMachine[] {
  const awaitsRepair = (other: DesiredMachine): boolean =>
    other.machine.role === 'worker' && context.findGuest(other)?.record.unfinished !== undefined;
  return scope.desiredMachines.filter((other) => other !== desired && !awaitsRepair(other));
}

/** A control plane that is down cannot get worse, and the change may be what mends it. */
async function isDown({ scope, desired, context, activity }: Roll): Promise<boolean> {
  if (desired.machine.role !== 'control-plane' || !desired.existing.running) return false;
  const { record } = context.guest(desired);
  return (await controlPlaneFaults(scope, [record], context, activity)).length > 0;
}

/** Returns the node as it was, if the API could tell. */
async function takeOutOfService(roll: Roll): Promise<KubernetesNode | undefined> {
  const { scope, desired, disruptions, api, context, activity } = roll;
  const { name } = desired.machine;
  if (await isDown(roll)) return undefined;
  await awaitHealthy(scope, othersInService(roll), context, activity);
  if (!isManagedNode(desired)) return undefined;
  if (disruptions.includes('reboot') || disruptions.includes('upgrade')) {
    await cordon(api, context.guest(desired), context, activity);
    await drain(api, name, activity);
  }
  return askApi(`show ${name}`, activity, () => findNode(api, name, activity.signal));
}

async function changeSoftware(roll: Roll): Promise<void> {
  const { scope, desired, disruptions, leads, api, context, activity } = roll;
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
  if (disruptions.includes('settings')) await lifecycle?.reconfiguration?.apply(await jobNow());
}

async function reboot({ desired, context, activity }: Roll): Promise<void> {
  const { client } = context.session;
  await shutDownFromInside(context, context.guest(desired), activity);
  const write = (): Promise<void> => writeSettings(desired, 'all', context, activity);
  await restartMachine(client, context.guest(desired), write, activity);
  await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
}

/** A node counts as Ready for a while after it went down, so its word must be seen to be new. */
function awaitReturn(roll: Roll, before: KubernetesNode | undefined): Promise<void> {
  const { scope, desired, disruptions, api, activity } = roll;
  const { name } = desired.machine;
  const { version } = scope.cluster;
  const { lifecycle } = scope.distribution;
  const wait = {
    what: `the node ${name} to come back`,
    hint: 'No further machine was touched. Look at its console, mend or replace it, then apply again.',
  };
  return retryWhileTransient(wait, activity, async () => {
    const node = await getNode(api, name, activity.signal);
    const runsVersion = (lifecycle?.upgrades?.releaseOf?.(node) ?? node.version) === version;
    if (disruptions.includes('upgrade') && !runsVersion)
      return new NotYet(`It does not report ${version}.`);
    const isSameBoot = before?.bootId !== undefined && before.bootId === node.bootId;
    return disruptions.includes('reboot') && isSameBoot
      ? new NotYet('It has not reported since the reboot.')
      : undefined;
  });
}

async function disrupt(roll: Roll): Promise<void> {
  const { scope, desired, disruptions, context, activity } = roll;
  const before = await takeOutOfService(roll);
  // From here on the next run does it all again, even if the spec is put back meanwhile.
  await context.edit(desired, activity, ({ record }) => ({
    record: { unfinished: [...new Set([...(record.unfinished ?? []), ...disruptions])] },
  }));
  await changeSoftware(roll);
  if (disruptions.includes('reboot')) await reboot(roll);
  if (isManagedNode(desired)) await awaitReturn(roll, before);
  await awaitHealthy(scope, [desired, ...othersInService(roll)], context, activity);
}

async function returnToService({
  desired,
  disruptions,
  api,
  context,
  activity,
}: Roll): Promise<void> {
  if (context.guest(desired).record.unfinished?.includes('cordon'))
    await uncordon(api, desired.machine.name, activity);
  const { cluster, digests } = desired.record;
  await context.edit(desired, activity, ({ record }) => {
    const reconfigured = disruptions.includes('settings') && {
      cluster: { ...record.cluster, ...cluster, version: record.cluster.version },
      digests: { ...record.digests, distribution: digests.distribution },
    };
    return { record: { ...reconfigured, unfinished: undefined } };
  });
}

function titleOf({ disruptions }: Alterations): string {
  if (disruptions.includes('upgrade')) return 'Upgrade it';
  if (disruptions.includes('reboot')) return 'Restart it';
  return disruptions.includes('settings') ? 'Apply its settings' : 'Uncordon it';
}

export function rollStep(scope: ClusterScope, alterations: Alterations, leads: boolean): Step {
  const { desired, disruptions } = alterations;
  const run: Step['run'] = async (context, activity) => {
    const api = await reachCluster(scope, context, activity);
    if (!desired.existing.running)
      await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
    const roll = { ...alterations, scope, leads, api, context, activity };
    if (disruptions.some((disruption) => disruption !== 'cordon')) await disrupt(roll);
    await returnToService(roll);
  };
  const step = stepOf(
    desired,
    'roll',
    titleOf(alterations),
    ['mend', 'configure', 'grow', 'keys'],
    run,
  );
  return alsoAfter(step, ...afterClusterStarts(scope));
}

/** Takes one machine out of service, changes it, and sees it well again. */
import type { NodeJob } from '../../distributions/lifecycle';
import type { KubernetesApi } from '../../kubernetes/api';
import { findNode, getNode, type KubernetesNode } from '../../kubernetes/nodes';
import { patiently } from '../../kubernetes/waits';
import { restartMachine } from '../../machines/restart';
import type { Activity } from '../../support/activity';
import { NotYet } from '../../support/wait';
import type { Blueprint, Member } from '../plan/members';
import type { Step } from '../plan/types';
import { shutDownFromInside } from '../power/shutdown';
import type { RunContext } from '../run/context';
import { alsoAfter, stepOf } from '../steps/stepOf';
import { isManagedNode, type Alterations } from './alterations';
import { askApi, cordon, drain, uncordon } from './cordon';
import { afterClusterStarts, awaitHealthy, controlPlaneFaults, reachCluster } from './health';
import { writeSettings } from './inPlace';

interface Roll extends Alterations {
  blueprint: Blueprint;
  leads: boolean;
  api: KubernetesApi;
  context: RunContext;
  activity: Activity;
}

/** A worker that an earlier run left half changed is mended in its turn, after the control planes. */
function othersInService({ blueprint, member, context }: Roll): Member[] {
  const awaitsMending = (other: Member): boolean =>
    other.machine.role === 'worker' && context.findGuest(other)?.record.unfinished !== undefined;
  return blueprint.members.filter((other) => other !== member && !awaitsMending(other));
}

/** A control plane that is down cannot get worse, and the change may be what mends it. */
async function isDown({ blueprint, member, context, activity }: Roll): Promise<boolean> {
  if (member.machine.role !== 'control-plane' || !member.existing.running) return false;
  const { record } = context.guest(member);
  return (await controlPlaneFaults(blueprint, [record], context, activity)).length > 0;
}

/** Returns the node as it was, if the API could tell. */
async function takeOutOfService(roll: Roll): Promise<KubernetesNode | undefined> {
  const { blueprint, member, disruptions, api, context, activity } = roll;
  const { name } = member.machine;
  if (await isDown(roll)) return undefined;
  await awaitHealthy(blueprint, othersInService(roll), context, activity);
  if (!isManagedNode(member)) return undefined;
  if (disruptions.includes('reboot') || disruptions.includes('upgrade')) {
    await cordon(api, context.guest(member), context, activity);
    await drain(api, name, activity);
  }
  return askApi(`show ${name}`, activity, () => findNode(api, name, activity.signal));
}

async function changeSoftware(roll: Roll): Promise<void> {
  const { blueprint, member, disruptions, leads, api, context, activity } = roll;
  const { lifecycle } = blueprint.distribution;
  const { version } = blueprint.cluster;
  const commit = (): Promise<void> =>
    context.edit(member, activity, () => ({ record: { upgradingTo: version } }));
  const jobNow = async (): Promise<NodeJob> => ({
    cluster: await context.cluster(blueprint, member, activity),
    supplies: await context.supplies(blueprint.cluster.spec, activity),
    node: context.node(member, activity),
    ...{ leads, api, activity, commit },
  });
  if (disruptions.includes('upgrade')) {
    await lifecycle?.upgrades?.node?.(await jobNow());
    const { image } = member.record.digests;
    await context.edit(member, activity, ({ record }) => ({
      record: {
        upgradingTo: undefined,
        cluster: { ...record.cluster, version },
        digests: { ...record.digests, image },
      },
    }));
  }
  if (disruptions.includes('settings')) await lifecycle?.reconfiguration?.apply(await jobNow());
}

async function reboot({ member, context, activity }: Roll): Promise<void> {
  const { client } = context.session;
  await shutDownFromInside(context, context.guest(member), activity);
  const write = (): Promise<void> => writeSettings(member, 'all', context, activity);
  await restartMachine(client, context.guest(member), write, activity);
  await member.system.awaitFirstBoot(context.node(member, activity), activity);
}

/** A node counts as Ready for a while after it went down, so its word must be seen to be new. */
function awaitReturn(roll: Roll, before: KubernetesNode | undefined): Promise<void> {
  const { blueprint, member, disruptions, api, activity } = roll;
  const { name } = member.machine;
  const { version } = blueprint.cluster;
  const { lifecycle } = blueprint.distribution;
  const wait = {
    what: `the node ${name} to come back`,
    hint: 'No further machine was touched. Look at its console, mend or replace it, then apply again.',
  };
  return patiently(wait, activity, async () => {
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
  const { blueprint, member, disruptions, context, activity } = roll;
  const before = await takeOutOfService(roll);
  // From here on the next run does it all again, even if the spec is put back meanwhile.
  await context.edit(member, activity, ({ record }) => ({
    record: { unfinished: [...new Set([...(record.unfinished ?? []), ...disruptions])] },
  }));
  await changeSoftware(roll);
  if (disruptions.includes('reboot')) await reboot(roll);
  if (isManagedNode(member)) await awaitReturn(roll, before);
  await awaitHealthy(blueprint, [member, ...othersInService(roll)], context, activity);
}

async function returnToService({
  member,
  disruptions,
  api,
  context,
  activity,
}: Roll): Promise<void> {
  if (context.guest(member).record.unfinished?.includes('cordon'))
    await uncordon(api, member.machine.name, activity);
  const { cluster, digests } = member.record;
  await context.edit(member, activity, ({ record }) => {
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

export function rollStep(blueprint: Blueprint, alterations: Alterations, leads: boolean): Step {
  const { member, disruptions } = alterations;
  const run: Step['run'] = async (context, activity) => {
    const api = await reachCluster(blueprint, context, activity);
    if (!member.existing.running)
      await member.system.awaitFirstBoot(context.node(member, activity), activity);
    const roll = { ...alterations, blueprint, leads, api, context, activity };
    if (disruptions.some((disruption) => disruption !== 'cordon')) await disrupt(roll);
    await returnToService(roll);
  };
  const step = stepOf(
    member,
    'roll',
    titleOf(alterations),
    ['mend', 'configure', 'grow', 'keys'],
    run,
  );
  return alsoAfter(step, ...afterClusterStarts(blueprint));
}

/** What an upgrade does once for the whole cluster. */
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { stageOf, type Blueprint, type Member } from '../plan/members';
import type { Step, Work } from '../plan/types';
import type { RunContext } from '../run/context';
import { afterClusterStarts, awaitHealthy, reachCluster } from './health';
import { kubeletVersions, runningVersions } from './versions';

export const BACKUP_STEP = 'backup';
export const UPGRADE_STEP = 'upgrade';

interface ClusterUpgrade {
  target: string;
  summary: string;
  run: Step['run'];
  edit(record: MachineRecord): Partial<MachineRecord>;
}

function joinedNodes({ members }: Blueprint): Member[] {
  return members.filter((one) => runsKubernetes(one.machine.role) && stageOf(one) !== 'created');
}

function existingOf(members: Member[]): { record: MachineRecord }[] {
  return members.flatMap((member) => member.existing ?? []);
}

/** After a try that did not end, the nodes may run anything, whatever their records say. */
function isDue({ members }: Blueprint, oldest: string | undefined, version: string): boolean {
  const wasBegun = members.some(({ existing }) => existing?.record.awaitsUpgrade);
  return oldest !== undefined && (oldest !== version || wasBegun);
}

function ofKubernetes(blueprint: Blueprint): ClusterUpgrade | undefined {
  const { seed, cluster, distribution } = blueprint;
  const { kubernetesVersion: version } = cluster;
  const [oldest] = kubeletVersions(existingOf(joinedNodes(blueprint)));
  const kubernetes = distribution.lifecycle?.upgrades?.kubernetes;
  if (!seed || !kubernetes || !version || !isDue(blueprint, oldest, version)) return undefined;
  return {
    target: 'kubernetes',
    summary: `Upgrade Kubernetes from ${oldest} to ${version}. That restarts it on one node after another`,
    run: (context, activity) => kubernetes.upgrade(context.node(seed, activity), version, activity),
    edit: () => ({ kubeletVersion: version }),
  };
}

function byItsOperator(blueprint: Blueprint): ClusterUpgrade | undefined {
  const { cluster, distribution } = blueprint;
  const { version, spec } = cluster;
  const [oldest] = runningVersions(existingOf(joinedNodes(blueprint)));
  const { upgrades } = distribution.lifecycle ?? {};
  if (!upgrades?.byOperator || !isDue(blueprint, oldest, version)) return undefined;
  return {
    target: spec.distribution,
    summary: `Have the cluster upgrade itself from ${oldest} to ${version}. It restarts one node after another`,
    run: async (context, activity) =>
      upgrades.byOperator?.(cluster, await reachCluster(blueprint, context, activity), activity),
    edit: (record) => ({ cluster: { ...record.cluster, version } }),
  };
}

async function carryOut(
  blueprint: Blueprint,
  upgrade: ClusterUpgrade,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  await awaitHealthy(blueprint, blueprint.members, context, activity);
  if (blueprint.seed)
    await context.edit(blueprint.seed, activity, () => ({ record: { awaitsUpgrade: true } }));
  await upgrade.run(context, activity);
  await awaitHealthy(blueprint, blueprint.members, context, activity);
  for (const member of joinedNodes(blueprint))
    await context.edit(member, activity, ({ record }) => ({
      record: { ...upgrade.edit(record), awaitsUpgrade: undefined },
    }));
}

/** An upgrade that the distribution itself takes from node to node. */
export function clusterUpgradeWork(blueprint: Blueprint): Work {
  const upgrade = ofKubernetes(blueprint) ?? byItsOperator(blueprint);
  if (!upgrade) return { changes: [], steps: [] };
  const { target, summary } = upgrade;
  const step: Step = {
    id: UPGRADE_STEP,
    title: `Upgrade ${target}`,
    after: [BACKUP_STEP, ...afterClusterStarts(blueprint)],
    run: (context, activity) => carryOut(blueprint, upgrade, context, activity),
  };
  return {
    changes: [{ action: 'update', target: `version/${target}`, summary, effect: 'restart' }],
    steps: [step],
  };
}

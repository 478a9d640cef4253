/** The parts of an upgrade that run once for the whole cluster. */
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import { formatPath } from '../../spec/problems';
import type { Activity } from '../../support/activity';
import type { Detail } from '../../support/differences';
import { matchedIn, stageOf, type ClusterScope, type MatchedMachine } from '../model/machines';
import { NO_WORK, type Step, type Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { kubeletVersions, runningVersions } from '../model/versions';
import { awaitHealthy, reachCluster } from './health';

interface ClusterUpgrade {
  target: string;
  summary: string;
  detail: Detail;
  run: Step['run'];
  edit(record: MachineRecord): Partial<MachineRecord>;
}

function joinedNodes(scope: ClusterScope): MatchedMachine[] {
  return matchedIn(scope).filter(
    (one) => runsKubernetes(one.machine.role) && stageOf(one) !== 'created',
  );
}

/** After an unfinished attempt, the nodes may run any version, whatever their records say. */
function isDue(
  { desiredMachines }: ClusterScope,
  oldest: string | undefined,
  version: string,
): boolean {
  const wasBegun = desiredMachines.some(({ existing }) => existing?.record.awaitsUpgrade);
  return oldest !== undefined && (oldest !== version || wasBegun);
}

function ofKubernetes(scope: ClusterScope): ClusterUpgrade | undefined {
  const { joinTarget, cluster, distribution } = scope;
  const { kubernetesVersion: version } = cluster;
  const [oldest] = kubeletVersions(joinedNodes(scope).map(({ existing }) => existing));
  const kubernetes = distribution.lifecycle?.upgrades?.kubernetes;
  if (!joinTarget || !kubernetes || !version || !isDue(scope, oldest, version)) return undefined;
  return {
    target: 'kubernetes',
    summary: `Upgrade Kubernetes from ${oldest} to ${version}. This restarts Kubernetes on one node at a time`,
    detail: { key: formatPath(kubernetes.path), from: oldest, to: version },
    run: (context, activity) =>
      kubernetes.upgrade(context.node(joinTarget, activity), version, activity),
    edit: () => ({ kubeletVersion: version }),
  };
}

function byItsOperator(scope: ClusterScope): ClusterUpgrade | undefined {
  const { cluster, distribution } = scope;
  const { version, spec } = cluster;
  const [oldest] = runningVersions(joinedNodes(scope).map(({ existing }) => existing));
  const { upgrades } = distribution.lifecycle ?? {};
  if (!upgrades?.byOperator || !isDue(scope, oldest, version)) return undefined;
  return {
    target: spec.distribution,
    summary: `Have the cluster upgrade itself from ${oldest} to ${version}. This restarts one node at a time`,
    detail: { key: 'version', from: oldest, to: version },
    run: async (context, activity) =>
      upgrades.byOperator?.(cluster, await reachCluster(scope, context, activity), activity),
    edit: (record) => ({ cluster: { ...record.cluster, version } }),
  };
}

async function runUpgrade(
  scope: ClusterScope,
  upgrade: ClusterUpgrade,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  await awaitHealthy(scope, scope.desiredMachines, context, activity);
  if (scope.joinTarget)
    await context.edit(scope.joinTarget, activity, () => ({ record: { awaitsUpgrade: true } }));
  await upgrade.run(context, activity);
  await awaitHealthy(scope, scope.desiredMachines, context, activity);
  for (const desired of joinedNodes(scope))
    await context.edit(desired, activity, ({ record }) => ({
      record: { ...upgrade.edit(record), awaitsUpgrade: undefined },
    }));
}

/** An upgrade that the distribution itself rolls out to the nodes. */
export function clusterUpgradeWork(scope: ClusterScope): Work {
  const upgrade = ofKubernetes(scope) ?? byItsOperator(scope);
  if (!upgrade) return NO_WORK;
  const { target, summary, detail } = upgrade;
  const step: Step = {
    key: { kind: 'upgrade' },
    title: `Upgrade ${target}`,

    run: (context, activity) => runUpgrade(scope, upgrade, context, activity),
  };
  return {
    changes: [
      {
        action: 'update',
        target: `version/${target}`,
        summary,
        effect: 'restart',
        details: [detail],
      },
    ],
    steps: [step],
  };
}

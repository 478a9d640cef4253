/** Code that the plans of `patch` and `restart` share. */
import { faultOfNode, guestLabel, inRole, matchedIn } from '../../engine/model/machines';
import type { NodeUpdate } from '../../engine/model/nodeUpdates';
import type { Change, Plan } from '../../engine/model/plan';
import { error, warning } from '../../engine/problems';
import { isInMidReboot, scheduleMaintenance } from '../../engine/schedule/maintenance';
import type { NodeAction } from '../../engine/steps/updateNode';
import type { Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import type { Outcome } from '../operation';
import { healthHeading, partialHeading, powerReport } from '../outcomes';
import type { PlannedWork, RunningCluster } from '../runningCluster';
import type { ClusterStatus } from '../status/status';

export interface DescribedUpdate extends NodeUpdate {
  /** What is done to the machine, such as "reboot it". */
  words: string;
}

export function refusal(...messages: string[]): PlannedWork {
  const problems = messages.map((message) => error(['name'], message));
  return { changes: [], steps: [], problems, skipped: [] };
}

/** Explains why no machine of this cluster can be taken out of service, if that is so. */
export function whyNotRolling(
  { scope, selected, kubernetesFault }: RunningCluster,
  mayRepair = false,
): string | undefined {
  const { name, join } = scope.cluster.spec;
  if (join && !scope.joinTarget)
    return `Slipway has no credentials for the cluster at ${join.server}, so it cannot drain these nodes. Drain each node yourself, then update or reboot it.`;
  if (!scope.joinTarget)
    return `${name} has no running control plane. Use Start Cluster or \`slipway start\` first.`;
  if (!kubernetesFault || mayRepair || selected.some(isInMidReboot)) return undefined;
  return `Slipway cannot query Kubernetes, so it cannot drain or check any node. ${kubernetesFault}`;
}

function checkHealth({ scope }: RunningCluster, updates: NodeUpdate[]): Problem[] {
  return matchedIn(scope).flatMap((desired) => {
    const { record, node } = desired.existing;
    const holdsUpOthers = updates.some((update) => update.desired !== desired);
    if (node === undefined || record.unfinished || !holdsUpOthers) return [];
    const fault = faultOfNode(scope, record.name, node ?? undefined);
    const effect = 'Slipway takes no other machine out of service until that node is healthy.';
    return fault ? warning(['name'], `${fault.replace(/\.$/, '')}. ${effect}`) : [];
  });
}

function checkBalancers({ scope }: RunningCluster, updates: NodeUpdate[]): Problem[] {
  const down = scope.untouched.find(({ role, isDown }) => role === 'balancer' && isDown);
  const [only, other] = inRole(scope, 'balancer');
  const reboots = updates.some(
    ({ desired, disruptions }) => desired === only && disruptions.includes('reboot'),
  );
  if (!down || !only || other || !reboots) return [];
  const message = `${only.machine.name} cannot restart while ${down.name} is down, because no load balancer would hold the API address. Start ${down.name} first, or limit the command with --only.`;
  return [error(['api', 'haproxy'], message)];
}

function changeOf({ desired, disruptions, words }: DescribedUpdate): Change {
  const { record, ref } = desired.existing;
  const summary = `${guestLabel(record)} on ${ref.host}: ${words}`;
  const effect = disruptions.includes('reboot') ? 'restart' : 'live';
  return { action: 'update', target: record.name, summary, effect };
}

export function rollingWork(
  cluster: RunningCluster,
  updates: DescribedUpdate[],
  action: NodeAction,
): PlannedWork {
  const disrupted = updates.map(({ desired }) => desired);
  return {
    changes: updates.map(changeOf),
    steps: scheduleMaintenance(cluster.scope, updates, action),
    disrupted,
    problems: [...checkHealth(cluster, updates), ...checkBalancers(cluster, updates)],
  };
}

/** With `only`, nothing is known about the other machines. */
export function limitedTo(only: string[] | undefined, done: string): string {
  return only?.length ? `${done} (${listInWords(only)} only)` : done;
}

export function rollingOutcome(
  plan: Plan,
  status: ClusterStatus | undefined,
  done: string,
): Outcome {
  const heading = partialHeading(plan, done) ?? healthHeading(plan.cluster, status, done);
  return { isSuccess: true, report: powerReport(plan.cluster, plan, done), heading };
}

/** Brings a cluster to its spec. */
import { distributionCalled } from '../distributions/registry';
import { withLocalInputs } from '../engine/checks/localInputs';
import { checkOffline } from '../engine/checks/offline';
import { assignTo } from '../engine/model/assignment';
import { refusedPlan, type Plan } from '../engine/model/plan';
import { observe } from '../engine/observe/observe';
import { plan } from '../engine/planner/apply';
import { finishPlan } from '../engine/planner/finish';
import { planKeys } from '../engine/planner/keys';
import { error, hasErrors } from '../engine/problems';
import type { Session } from '../machines/access/session';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { listInWords } from '../support/format';
import { checkKubeconfig } from './kubeconfig/cluster';
import type { Operation, Outcome } from './operation';
import { healthHeading } from './outcomes';
import type { ClusterStatus } from './status/status';

/** Changes nothing. Charts and manifests are read from `specFolder`. `replace` names a machine. */
export async function planCluster(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
  specFolder: string,
  { replace }: { replace?: string } = {},
): Promise<Plan> {
  const distribution = distributionCalled(spec.distribution);
  const refusals = await checkOffline(spec, specFolder);
  if (hasErrors(refusals)) return refusedPlan(spec.name, refusals);

  const observed = await observe(session, { spec, specFolder, replace }, distribution, activity);
  const names = observed.machines.map(({ record }) => record.name);
  // A replacement that failed after the deletion is resumed by creating the machine.
  const wanted = names.length > 0 || spec.join ? assignTo(spec, observed.machines).machines : [];
  const isKnown = [...names, ...wanted.map(({ name }) => name)].includes(replace ?? '');
  if (replace !== undefined && !isKnown && observed.unverified.length === 0) {
    const choice = names.length > 0 ? ` Name ${listInWords(names, 'or')}.` : '';
    const message = `${spec.name} has no machine "${replace}".${choice} Apply makes those that are missing.`;
    return refusedPlan(spec.name, [error(['name'], message)]);
  }
  const inputs = { spec, distribution, observed, plan: plan(spec, distribution, observed) };
  const planned = await planKeys(session, inputs, activity);
  if (observed.machines.length === 0 && !spec.join)
    planned.problems.push(...(await checkKubeconfig(session, spec.name)));
  const listed = await withLocalInputs(planned, spec, { env: session.settings.env, specFolder });
  const state = { ...observed, machines: observed.recorded ?? observed.machines };
  return finishPlan(session, listed, { spec, state }, activity);
}

function headingOf({ cluster, changes }: Plan, status?: ClusterStatus): Outcome['heading'] {
  const unchanged = status?.state === 'ready' ? 'No changes: it is as specified.' : 'No changes.';
  const detail = changes.length > 0 ? undefined : unchanged;
  return { ...healthHeading(cluster, status, 'provisioned'), detail };
}

function outcome(plan: Plan, status?: ClusterStatus): Outcome {
  const { cluster } = plan;
  const { state = 'unknown', notes = [], awaitsCni } = status ?? {};
  const heading = headingOf(plan, status);
  if (state === 'ready' || awaitsCni)
    return { isSuccess: true, report: [`${cluster} is as specified.`, ...notes], heading };
  const doubt = state === 'unknown' ? "the cluster's state is unknown" : 'the cluster is not ready';
  const report = [`The plan for ${cluster} is applied, but ${doubt}.`, ...notes];
  return { isSuccess: state === 'unknown', report, heading };
}

export const apply: Operation = {
  wording: {
    verb: 'Provision',
    doing: 'Provisioning',
    deletingVerb: 'Delete and Provision',
    planTitle: (cluster) => `Plan for ${cluster}`,
    finished: (label, { changes }) =>
      `${label} ${changes.length > 0 ? 'is provisioned' : 'needs no changes'}.`,
  },
  appliesSpec: true,
  leavesRunning: true,
  plan: ({ session, spec, specFolder }, activity) =>
    planCluster(session, spec, activity, specFolder),
  outcome,
};

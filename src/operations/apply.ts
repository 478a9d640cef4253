/** Changes a cluster to match its spec. */
import { distributionCalled } from '../distributions/registry';
import { withLocalInputs } from '../engine/checks/localInputs';
import { checkOffline } from '../engine/checks/offline';
import { offerSpecSecrets } from '../engine/connections/specSecrets';
import { secretReaderOf } from '../engine/connections/tools';
import { refusedPlan, type Plan } from '../engine/model/plan';
import { observe, type ApplyOptions } from '../engine/observe/observe';
import { finishPlan } from '../engine/planner/finish';
import { planInDetail } from '../engine/planner/inDetail';
import { planKeys } from '../engine/planner/keys';
import { hasErrors } from '../engine/problems';
import type { Session } from '../machines/access/session';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { listInWords } from '../support/format';
import { checkKubeconfig } from './kubeconfig/cluster';
import { checkClientCertificates } from './maintenance/clientCertificates';
import { hasKubeconfig, type Operation, type Outcome } from './operation';
import { healthHeading } from './outcomes';
import type { ClusterStatus } from './status/status';

/** Changes nothing. Charts and manifests are read from `specFolder`. */
export async function planCluster(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
  specFolder: string,
  options: ApplyOptions = {},
): Promise<Plan> {
  const distribution = distributionCalled(spec.distribution);
  const refusals = await checkOffline(spec, specFolder);
  if (hasErrors(refusals)) return refusedPlan(spec.name, refusals);

  const reader = secretReaderOf(session, specFolder);
  offerSpecSecrets(session, spec, reader);
  const observed = await observe(
    session,
    { spec, specFolder, secretReader: reader, ...options },
    distribution,
    activity,
  );
  const inputs = {
    spec,
    distribution,
    // Keys are installed before a restore resets any machine.
    observed: observed.restore ? { ...observed, machines: observed.recorded ?? [] } : observed,
    plan: await planInDetail(session, [spec, distribution, observed, options], activity),
  };
  const planned = await planKeys(session, inputs, activity);
  if (observed.machines.length === 0 && hasKubeconfig(spec))
    planned.problems.push(...(await checkKubeconfig(session, spec.name)));
  planned.problems.push(...(await checkClientCertificates(session, observed.machines)));
  const listed = await withLocalInputs(planned, { spec, specFolder, reader }, activity);
  const state = { ...observed, machines: observed.recorded ?? observed.machines };
  return finishPlan(session, listed, { spec, state }, activity);
}

function headingOf({ cluster, changes }: Plan, status?: ClusterStatus): Outcome['heading'] {
  const unchanged =
    status?.state === 'ready' ? 'No changes: the cluster matches the spec.' : 'No changes.';
  const detail = changes.length > 0 ? undefined : unchanged;
  return { ...healthHeading(cluster, status, 'provisioned'), detail };
}

function outcome(plan: Plan, status?: ClusterStatus, only: string[] = []): Outcome {
  const { cluster } = plan;
  const { state = 'unknown', notes = [], awaitsCni } = status ?? {};
  const heading = headingOf(plan, status);
  if (only.length > 0 && state === 'ready') {
    const detail = `Only ${listInWords(only)} ${only.length > 1 ? 'were' : 'was'} compared with the spec.`;
    return {
      isSuccess: true,
      report: [`${cluster} is ready. ${detail}`, ...notes],
      heading: { ...heading, detail },
    };
  }
  if (state === 'ready' || awaitsCni)
    return { isSuccess: true, report: [`${cluster} matches the spec.`, ...notes], heading };
  const doubt = state === 'unknown' ? "the cluster's state is unknown" : 'the cluster is not ready';
  const report = [`The plan for ${cluster} was applied, but ${doubt}.`, ...notes];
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

/** An apply that is limited to some machines, or that gives up hosts. */
export function applyWith(options: Pick<ApplyOptions, 'only' | 'lostHosts'>): Operation {
  const { only = [] } = options;
  return {
    ...apply,
    plan: ({ session, spec, specFolder }, activity) =>
      planCluster(session, spec, activity, specFolder, options),
    outcome: (plan, status) => outcome(plan, status, only),
  };
}

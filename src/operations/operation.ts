import type { Plan } from '../engine/model/plan';
import { hasErrors } from '../engine/problems';
import type { Session } from '../machines/access/session';
import type { ClusterSpec, LocatedProblem } from '../spec/model';
import type { ParsedSpec } from '../spec/parse';
import type { Activity } from '../support/activity';
import type { ClusterStatus } from './status/status';

/** What the command line and the editor know of anything that changes a cluster by a plan. */
export interface OperationTarget {
  session: Session;
  spec: ClusterSpec;
  /** Charts, manifests and secrets are read from here. */
  specFolder: string;
}

export interface Wording {
  /** On the button that starts the run, such as "Destroy". */
  verb: string;
  /** Such as "Destroying". */
  doing: string;
  /** In place of `verb` when the plan deletes machines. */
  deletingVerb?: string;
  /** What it does to the machines that it updates, such as "stop". */
  updateVerb?: string;
  /** The heading of its plan. The default asks "Destroy homelab?". */
  planTitle?(cluster: string): string;
  /** Says that the run has ended. `label` names the cluster and its connection. */
  finished(label: string, plan: Plan): string;
}

export interface Outcome {
  /** False when the cluster is known not to be as the operation was to leave it. */
  isSuccess: boolean;
  /** The sentences that end a command. */
  report: string[];
  /** The same as a heading. `detail` stands in place of the time that the run took. */
  heading: { title: string; detail?: string; isWarning?: boolean };
}

export interface Operation {
  wording: Wording;
  /** The one machine that the user named. */
  machine?: string;
  /** It brings the cluster to its spec, so the status read afterwards decides its outcome. */
  appliesSpec?: boolean;
  leavesRunning?: boolean;
  stopsMachines?: boolean;
  refreshesKubeconfig?: boolean;
  removesKubeconfig?: boolean;
  /** What the user is offered afterwards. */
  next?: { label: string; operation: Operation; isNeeded: boolean };
  /** Changes nothing. */
  plan(target: OperationTarget, activity: Activity): Promise<Plan>;
  /** `status` is the cluster as it was read after the run. */
  outcome(plan: Plan, status?: ClusterStatus): Outcome;
  /** What finishes a run that stopped after deleting these machines. The default is itself. */
  remainder?(deleted: string[]): Operation;
}

/** Workers that join another cluster have no kubeconfig of their own. */
export function hasKubeconfig({ join, pools }: ClusterSpec): boolean {
  return !join || pools.some(({ role, entries }) => role === 'control-plane' && entries.length > 0);
}

export function mergesKubeconfig(operation: Operation, spec: ClusterSpec): boolean {
  return (operation.appliesSpec ?? operation.refreshesKubeconfig) === true && hasKubeconfig(spec);
}

export function isRefused(plan: Plan): boolean {
  return hasErrors(plan.problems);
}

/** The spec's own problems and the plan's, each at its place in the file. */
export function problemsOf(file: ParsedSpec, plan: Plan): LocatedProblem[] {
  return [...file.problems, ...plan.problems.map((problem) => file.locate(problem))];
}

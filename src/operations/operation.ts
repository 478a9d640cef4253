import type { Plan } from '../engine/model/plan';
import { hasErrors } from '../engine/problems';
import type { Session } from '../machines/access/session';
import type { ClusterSpec, LocatedProblem } from '../spec/model';
import type { ParsedSpec } from '../spec/parse';
import type { Activity } from '../support/activity';
import type { ClusterStatus } from './status/status';

/** The cluster that an operation acts on. The CLI and the editor use the same operations. */
export interface OperationTarget {
  session: Session;
  spec: ClusterSpec;
  /** Charts, manifests and secrets are read from here. */
  specFolder: string;
}

export interface Wording {
  /** The label of the button that starts the run, such as "Destroy". */
  verb: string;
  /** Such as "Destroying". */
  doing: string;
  /** Replaces `verb` when the plan deletes machines. */
  deletingVerb?: string;
  /** What the operation does to the machines that it updates, such as "stop". */
  updateVerb?: string;
  /** The plan's heading. The default is a question, such as "Destroy homelab?". */
  planTitle?(cluster: string): string;
  /** Says that the run has ended. `label` names the cluster and its connection. */
  finished(label: string, plan: Plan): string;
}

export interface Outcome {
  /** False if the cluster is known not to be in the state that the operation aimed for. */
  isSuccess: boolean;
  /** The sentences that a command prints last. */
  report: string[];
  /** The same result as a heading. `detail` is shown instead of the run's duration. */
  heading: { title: string; detail?: string; isWarning?: boolean };
}

export interface Operation {
  wording: Wording;
  /** The one machine that the user named. */
  machine?: string;
  /** The operation applies the spec, so the cluster's status afterwards decides the outcome. */
  appliesSpec?: boolean;
  leavesRunning?: boolean;
  stopsMachines?: boolean;
  refreshesKubeconfig?: boolean;
  removesKubeconfig?: boolean;
  /** The operation that the user is offered afterwards. */
  next?: { label: string; operation: Operation; isNeeded: boolean };
  /** Changes nothing. */
  plan(target: OperationTarget, activity: Activity): Promise<Plan>;
  /** `status` is the cluster as it was read after the run. */
  outcome(plan: Plan, status?: ClusterStatus): Outcome;
  /** The operation that finishes a run that stopped after these deletions. Defaults to this one. */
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

/** The problems of the spec and of the plan, each with its position in the file. */
export function problemsOf(file: ParsedSpec, plan: Plan): LocatedProblem[] {
  return [...file.problems, ...plan.problems.map((problem) => file.locate(problem))];
}

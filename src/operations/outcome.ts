/** What a finished command may say, in the same words on the command line and in the editor. */
import type { Plan } from '../engine/plan/types';
import type { ClusterStatus } from './status/status';

export interface Outcome {
  /** False when the cluster is known not to be as the command was to leave it. */
  isSuccess: boolean;
  headline: string;
  details: string[];
}

/** `status` is the cluster as it was read after the run. `subject` names it. */
export function applyOutcome(subject: string, status: ClusterStatus): Outcome {
  const { state, notes, awaitsCni } = status;
  if (state === 'ready' || awaitsCni)
    return { isSuccess: true, headline: `${subject} is as specified.`, details: notes };
  if (state === 'unknown') {
    const headline = `The plan for ${subject} is applied, but the cluster's state is unknown.`;
    return { isSuccess: true, headline, details: notes };
  }
  const headline = `The plan for ${subject} is applied, but the cluster is not ready.`;
  return { isSuccess: false, headline, details: notes };
}

export function powerOutcome(subject: string, { skipped = [] }: Plan, goal: string): Outcome {
  const headline = `${subject} is ${skipped.length > 0 ? 'only partly ' : ''}${goal}.`;
  return { isSuccess: true, headline, details: skipped };
}

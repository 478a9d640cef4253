/** The parts of an outcome that several operations share. */
import type { Plan } from '../engine/model/plan';
import type { Outcome } from './operation';
import type { ClusterStatus } from './status/status';

/** `done` is the state to report if the cluster's status was not read, such as "started". */
export function healthHeading(
  cluster: string,
  status: ClusterStatus | undefined,
  done: string,
): Outcome['heading'] {
  if (!status) return { title: `${cluster} is ${done}` };
  if (status.state === 'ready') return { title: `${cluster} is ready` };
  const state = status.state === 'unknown' ? 'in an unknown state' : 'not ready';
  return { title: `${cluster} is ${state}`, isWarning: true };
}

export function powerReport(subject: string, { skipped = [] }: Plan, goal: string): string[] {
  return [`${subject} is ${skipped.length > 0 ? 'only partly ' : ''}${goal}.`, ...skipped];
}

/** Undefined when no machine was skipped. */
export function partialHeading(
  { cluster, skipped = [] }: Plan,
  goal: string,
): Outcome['heading'] | undefined {
  if (skipped.length === 0) return undefined;
  return { title: `${cluster} is only partly ${goal}`, detail: skipped.join(' '), isWarning: true };
}

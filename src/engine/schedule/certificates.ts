/** The order in which nodes get new certificates: one at a time, control planes first. */
import { describeRenewal, hasExpiredOnes, type Renewal } from '../diff/certificates';
import type { ClusterScope } from '../model/machines';
import type { Step, Work } from '../model/plan';
import { recoverySteps, renewalStep } from '../steps/certificates';
import { StepGraph } from './graph';

export function isOfControlPlane({ desired }: Renewal): boolean {
  return desired.machine.role === 'control-plane';
}

/**
 * An interrupted recovery leaves several nodes unfinished. The one that it had not restarted is
 * still down, and the others would wait for it.
 */
function urgencyOf({ found }: Renewal): number {
  if (found.needsRestart) return 2;
  return found.isUnfinished ? 1 : 0;
}

function inOrder(renewals: Renewal[]): Renewal[] {
  const sorted = renewals.toSorted((a, b) => urgencyOf(b) - urgencyOf(a));
  return [...sorted.filter(isOfControlPlane), ...sorted.filter((one) => !isOfControlPlane(one))];
}

function inTurn(steps: Step[], earlier: Step[] = []): Step[] {
  const graph = new StepGraph(steps);
  const keys = steps.map(({ key }) => key);
  graph.oneAtATime(keys);
  graph.needs(
    keys.slice(0, 1),
    earlier.map(({ key }) => key),
  );
  return graph.steps;
}

/** Renewals go last, because other steps may repair a control plane or renew by upgrading it. */
export function withRenewals(work: Work, scope: ClusterScope, renewals: Renewal[]): Work {
  const ordered = inOrder(renewals);
  const steps = ordered.map((renewal) => renewalStep(scope, renewal, 'due'));
  return {
    changes: [...work.changes, ...ordered.map(describeRenewal)],
    steps: [...work.steps, ...inTurn(steps, work.steps)],
  };
}

/** The control planes that are down until renewed, and so cannot wait for each other. */
export function brokenControlPlanes(renewals: Renewal[], isApiDown: boolean): Renewal[] {
  const controlPlanes = renewals.filter(isOfControlPlane);
  if (isApiDown) return controlPlanes;
  if (!controlPlanes.some(({ found }) => hasExpiredOnes(found))) return [];
  return controlPlanes.filter(({ found }) => hasExpiredOnes(found) || found.isUnfinished);
}

/** Renews `broken` without cluster health checks, and then `working` with them. */
export function renewalWork(scope: ClusterScope, broken: Renewal[], working: Renewal[]): Work {
  const first = inOrder(broken);
  const rest = inOrder(working);
  const recovery = first.map((renewal) => recoverySteps(scope, renewal));
  return {
    changes: [...first, ...rest].map(describeRenewal),
    steps: inTurn([
      ...recovery.map(({ renewal }) => renewal),
      ...recovery.map(({ confirmation }) => confirmation),
      ...rest.map((renewal) => renewalStep(scope, renewal, 'all')),
    ]),
  };
}

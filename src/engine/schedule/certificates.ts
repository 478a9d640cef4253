/** The order in which nodes get new certificates: one at a time, control planes first. */
import { describeRenewal, hasExpiredOnes, type Renewal } from '../diff/certificates';
import type { ClusterScope } from '../model/machines';
import type { Step, Work } from '../model/plan';
import { recoverySteps, renewalStep } from '../steps/certificates';
import { StepGraph } from './graph';

export function isOfControlPlane({ desired }: Renewal): boolean {
  return desired.machine.role === 'control-plane';
}

/** In each role, a node that an earlier run left half done goes first. */
function inOrder(renewals: Renewal[]): Renewal[] {
  const rank = (renewal: Renewal): number =>
    Number(!isOfControlPlane(renewal)) * 2 + Number(!renewal.found.isUnfinished);
  return renewals.toSorted((a, b) => rank(a) - rank(b));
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

/** They come after all else, which may repair a control plane, or renew them by an upgrade. */
export function withRenewals(work: Work, scope: ClusterScope, renewals: Renewal[]): Work {
  const ordered = inOrder(renewals);
  const steps = ordered.map((renewal) => renewalStep(scope, renewal, 'due'));
  return {
    changes: [...work.changes, ...ordered.map(describeRenewal)],
    steps: [...work.steps, ...inTurn(steps, work.steps)],
  };
}

/** The control planes that do not work until they are renewed, so that none can wait for another. */
export function brokenControlPlanes(renewals: Renewal[], isApiDown: boolean): Renewal[] {
  const controlPlanes = renewals.filter(isOfControlPlane);
  if (isApiDown) return controlPlanes;
  if (!controlPlanes.some(({ found }) => hasExpiredOnes(found))) return [];
  return controlPlanes.filter(({ found }) => hasExpiredOnes(found) || found.isUnfinished);
}

/** Renews `broken` without a look at the cluster's health, and then `working` with it. */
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

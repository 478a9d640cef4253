import type { Operation } from './operation';
import { partialHeading, powerReport } from './outcomes';
import { planStop } from './power/plan';
import { start } from './start';

export const stop: Operation = {
  wording: {
    verb: 'Stop',
    doing: 'Stopping',
    updateVerb: 'stop',
    finished: (label, plan) => powerReport(label, plan, 'stopped').join(' '),
  },
  stopsMachines: true,
  next: { label: 'Start Cluster', operation: start, isNeeded: false },
  plan: ({ session, spec }, activity) => planStop(session, spec, activity),
  outcome(plan) {
    const detail = plan.changes.length > 0 ? undefined : 'No machine was running.';
    const whole = { title: `${plan.cluster} is stopped`, detail };
    const report = powerReport(plan.cluster, plan, 'stopped');
    return { isSuccess: true, report, heading: partialHeading(plan, 'stopped') ?? whole };
  },
};

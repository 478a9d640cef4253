import type { Operation } from './operation';
import { healthHeading, partialHeading, powerReport } from './outcomes';
import { planStart } from './power/plan';

export const start: Operation = {
  wording: {
    verb: 'Start',
    doing: 'Starting',
    updateVerb: 'start',
    finished: (label, plan) => powerReport(label, plan, 'started').join(' '),
  },
  leavesRunning: true,
  plan: ({ session, spec }, activity) => planStart(session, spec, activity),
  outcome(plan, status) {
    const detail = plan.changes.length > 0 ? undefined : 'No machine needed to be started.';
    const whole = { ...healthHeading(plan.cluster, status, 'started'), detail };
    const report = powerReport(plan.cluster, plan, 'running');
    return { isSuccess: true, report, heading: partialHeading(plan, 'started') ?? whole };
  },
};

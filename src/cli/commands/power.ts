import { powerOutcome } from '../../operations/outcome';
import { planStart, planStop } from '../../operations/power/plan';
import type { Handler } from '../action';
import { planAndRun } from '../planAndRun';
import { planJson } from '../planOutput';
import { print, printJson } from '../terminal';

function switching(makePlan: typeof planStop, goal: string): Handler<{ verbose?: boolean }> {
  return async (invocation) => {
    const done = await planAndRun(invocation, makePlan);
    if (!done) return false;
    const { file, plan } = done;
    const { headline, details } = powerOutcome(plan.cluster, plan, goal);
    if (invocation.options.json) printJson(planJson(file, plan));
    else print([headline, ...details].join('\n'));
    return true;
  };
}

export const stop = switching(planStop, 'stopped');
export const start = switching(planStart, 'running');

import type { Plan } from '../engine/plan/types';
import type { Session } from '../engine/session';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import type { Invocation } from './action';
import { confirmPlan, showPlan } from './planOutput';
import { runWithProgress } from './progress';
import { loadSpec, type SpecFile } from './specFile';

/** Plans, shows, confirms and runs. Undefined when it has reported that it cannot. */
export async function planAndRun(
  invocation: Invocation<{ verbose?: boolean; deleteData?: boolean }>,
  makePlan: (session: Session, spec: ClusterSpec, activity: Activity) => Promise<Plan>,
): Promise<{ file: SpecFile; session: Session; plan: Plan } | undefined> {
  const file = await loadSpec(invocation);
  if (!file) return undefined;
  const session = invocation.connect();
  const plan = await makePlan(session, file.spec, invocation.activity);
  if (!showPlan(file, plan, invocation)) return undefined;
  await confirmPlan(plan, invocation);
  await runWithProgress(session, plan, file.folder, invocation);
  return { file, session, plan };
}

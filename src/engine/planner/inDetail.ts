/** Plans once to find the changed machines, reads their old values, and plans again. */
import type { Session } from '../../machines/access/session';
import type { Activity } from '../../support/activity';
import { matchedIn } from '../model/machines';
import type { Plan } from '../model/plan';
import { readCurrentSettings } from '../observe/current/settings';
import { draftPlan, plan } from './apply';

export async function planInDetail(
  session: Session,
  inputs: Parameters<typeof plan>,
  activity: Activity,
): Promise<Plan> {
  const { planned, scope } = draftPlan(...inputs);
  if (!scope || scope.restore) return planned;
  const hasRead = await readCurrentSettings(session, scope, planned.steps, activity);
  if (!hasRead) return planned;
  const files = matchedIn(scope).flatMap(({ machine, existing }) => {
    return (existing.current?.files ?? []).map((file) => ({ machine: machine.name, ...file }));
  });
  return { ...plan(...inputs), files };
}

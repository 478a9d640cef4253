/** What the user asks of a cluster, and how the engine plans it. */
import { dirname } from 'node:path';
import { planAdoption } from '../../operations/adoption/plan';
import type { Plan } from '../../engine/plan/types';
import { planStart, planStop } from '../../operations/power/plan';
import { planCluster, planDestroy } from '../../operations/run';
import type { Activity } from '../../support/activity';
import type { Target } from './target';

export type PlanRequest =
  | { intent: 'provision' | 'destroy' | 'stop' | 'start' }
  | { intent: 'replace'; machine: string }
  | { intent: 'adopt'; machine: string; vmid: number };

export function planFor(
  request: PlanRequest,
  { session, file: { spec, uri } }: Target,
  activity: Activity,
): Promise<Plan> {
  const folder = dirname(uri.fsPath);
  switch (request.intent) {
    case 'provision':
      return planCluster(session, spec, activity, folder);
    case 'replace':
      return planCluster(session, spec, activity, folder, { replace: request.machine });
    case 'adopt':
      return planAdoption(session, spec, request.machine, request.vmid, activity);
    case 'destroy':
      return planDestroy(session, spec, activity);
    case 'stop':
      return planStop(session, spec, activity);
    case 'start':
      return planStart(session, spec, activity);
  }
}

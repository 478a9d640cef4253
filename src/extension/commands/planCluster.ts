import { apply } from '../../operations/apply';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { openPlan } from '../workflow/openPlan';
import { checkHealth } from '../workflow/outcome';

export async function planCluster(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const { job, earlier } = await openPlan(services, target, apply);
  if (job.stage !== 'done') return;
  if (earlier?.proposal.target.label === target.label) {
    job.update({ kubeconfig: earlier.state.kubeconfig });
  }
  await checkHealth(services, job);
}

import { stop } from '../../operations/stop';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { propose } from '../workflow/openPlan';

export async function stopCluster(services: Services, argument: unknown): Promise<void> {
  await propose(services, await findTarget(services, argument), stop);
}

import { destroy } from '../../operations/destroy';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { propose } from '../workflow/openPlan';

export async function destroyCluster(services: Services, argument: unknown): Promise<void> {
  await propose(services, await findTarget(services, argument), destroy);
}

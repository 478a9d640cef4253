import { start } from '../../operations/start';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { propose } from '../workflow/openPlan';

export async function startCluster(services: Services, argument: unknown): Promise<void> {
  await propose(services, await findTarget(services, argument), start);
}

import { patch } from '../../operations/patch';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { propose } from '../workflow/openPlan';

export async function patchCluster(services: Services, argument: unknown): Promise<void> {
  await propose(services, await findTarget(services, argument), patch());
}

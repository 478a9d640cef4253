import { restart } from '../../operations/restart';
import { findTarget } from '../editor/target';
import { nodeOf } from '../inventory/nodes';
import type { Services } from '../services';
import { propose } from '../workflow/openPlan';

export async function restartCluster(services: Services, argument: unknown): Promise<void> {
  await propose(
    services,
    await findTarget(services, argument),
    restart(nodeOf('cluster', argument)?.only),
  );
}

import { clusterFor } from '../clusters/choose';
import { openKubectlTerminalOn } from '../kubeconfig/terminal';
import type { Services } from '../services';

export async function openKubectlTerminal(services: Services, argument: unknown): Promise<void> {
  await openKubectlTerminalOn(
    services,
    await clusterFor(services, argument, 'Open kubectl Terminal'),
  );
}

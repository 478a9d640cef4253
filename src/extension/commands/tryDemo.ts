import * as vscode from 'vscode';
import type { Services } from '../services';
import { commandOffer, runCommand } from '../ui/commands';
import { inform, warn } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { provisionCluster } from './provisionCluster';

export async function tryDemo(services: Services): Promise<void> {
  const { demo, log } = services;
  const onCrash = (): void => {
    const again = commandOffer('Try the Demo', 'slipway.tryDemo');
    warn(log, 'The simulated Proxmox stopped, and its machines no longer exist.', [again]);
  };
  await withProgress('Starting a simulated Proxmox', ({ signal }) => demo.start(signal, onCrash));

  const spec = await demo.ensureSpec();
  await runCommand('slipway.inventory.focus');
  await vscode.window.showTextDocument(spec, { preview: false });
  const welcome =
    'This Proxmox and its machines are simulated on your computer. Nothing real is changed.';
  inform(log, welcome, [
    { title: 'Provision Cluster', run: () => provisionCluster(services, spec) },
  ]);
}

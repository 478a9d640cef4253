/** Steps that several tests share. */
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import type { Simulator } from '../../../src/simulator/simulator';
import { run } from '../../real/lab/programs';
import { KUBECTL } from './tools';
import type { Workbench } from './workbench';

/** The minimal example under another name, with one control plane and one worker. */
export function smallSpec(name: string, more = ''): string {
  const example = readFileSync('examples/k3s-minimal.slipway.yaml', 'utf8');
  return example.replace('homelab', name).replace(/count: \d/g, 'count: 1') + more;
}

export async function kubectl(home: string, ...args: string[]): Promise<string> {
  return run([KUBECTL, ...args], { env: { HOME: home, KUBECONFIG: '' } });
}

export async function addConnection(
  code: Workbench,
  proxmox: Simulator,
  name: string,
  token = proxmox.env.PROXMOX_VE_API_TOKEN,
): Promise<void> {
  await code.command('Proxmox: Add Connection');
  await code.input.answer('Enter the address of a Proxmox host', proxmox.env.PROXMOX_VE_ENDPOINT);
  await code.answerDialog('Trust');
  await code.input.pick('API token');
  await code.input.answer('Enter the token ID', token);
  await code.input.answer('Enter a name for this connection', name);
  await code.tree.row(new RegExp(`^${name},`)).waitFor();
}

/** Removes every connection, so that the welcome view shows again. */
export async function removeConnections(code: Workbench): Promise<void> {
  await code.tree.show();
  const roots = code.tree.inventory.locator('[role=treeitem][aria-level="1"]');
  const welcome = code.tree.sidebar.getByRole('button', { name: 'Try the Demo' });
  await roots.or(welcome).first().waitFor();
  while ((await roots.count()) > 0) {
    const name = await roots.first().getAttribute('aria-label');
    if (name.includes('simulated')) {
      await code.tree.pressInline(name, 'Stop the Demo');
    } else {
      await code.tree.chooseFromMenu(name, 'Remove Connection');
      await code.answerDialog('Remove');
    }
    await expect.poll(() => roots.and(code.tree.row(name)).isVisible()).toBe(false);
  }
}

/** Starts a separate Proxmox for one test, for tests that change it. */
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startGuestWorld } from '../../fast/engine/guests/guestWorld';
import { addConnection } from './steps';
import type { Workbench } from './workbench';

export function startRack(options = {}) {
  return startGuestWorld({ listenAddress: '127.0.0.2', ...options });
}

/** `settings` maps each label in Edit Connection to the text to type. */
export async function editConnection(code: Workbench, settings: Record<string, string>) {
  await code.command('Proxmox: Edit Connection');
  for (const [label, text] of Object.entries(settings)) {
    await code.input.pick(label);
    await code.input.answer(`${label} for rack`, text);
  }
  await code.input.pick('Done');
}

/** Connects as `rack`, with its own guest proxy and the user's key for its guests. */
export async function connectRack(code: Workbench, rack, more = {}) {
  await addConnection(code, rack.proxmox, 'rack');
  await editConnection(code, {
    'Guest proxy': rack.env.SLIPWAY_GUEST_PROXY,
    'SSH key file': join(rack.folder, '.ssh', 'id_ed25519'),
    ...more,
  });
  await code.tree.row('nas, VM 101, running').waitFor();
}

/** Moves the user's kubeconfig aside for this test, and restores it afterwards. */
export function borrowKubeconfig(code: Workbench): string {
  const folder = join(code.server.home, '.kube');
  const move = (from: string, to: string) => {
    rmSync(to, { recursive: true, force: true });
    if (existsSync(from)) cpSync(from, to, { recursive: true });
    rmSync(from, { recursive: true, force: true });
  };
  move(folder, `${folder}.kept`);
  onTestFinished(() => move(`${folder}.kept`, folder));
  return join(folder, 'config');
}

export function refresh(code: Workbench): Promise<void> {
  return code.command('Proxmox: Refresh');
}

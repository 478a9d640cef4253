// What a release left behind, as scripts/captureRelease.ts recorded it.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { writeFiles } from '../../support/addons';
import { startWorld } from '../../support/world';

export const FOLDER = 'test/fixtures/release/0.1.0';

export const CLUSTERS = readdirSync(FOLDER)
  .filter((name) => name.endsWith('.json') && name !== 'connections.json')
  .map((name) => name.replace('.json', ''));

export function fixture(name) {
  return JSON.parse(readFileSync(join(FOLDER, `${name}.json`), 'utf8'));
}

/** An empty Proxmox, and a computer with the spec and the files that it names. */
export async function worldFor(released) {
  const world = await startWorld();
  cpSync('test/fixtures/release/specs', world.folder, { recursive: true });
  world.env.CONSOLE_PASSWORD = 'a long password';
  world.env.CSI_TOKEN = world.proxmox.tokenWith({ role: 'Provisioner' });
  return { world, spec: parseSpec(released.spec).spec };
}

/** Puts the guests, disks and files back as they were. No system runs inside these guests. */
export function restore(world, { guests, disks, files, endpoint }) {
  const { state } = world.proxmox;
  for (const guest of guests) {
    world.proxmox.addGuest({ vmid: guest.vmid, name: 'released', host: guest.host });
    state.storage('local-lvm').remove(guest.host, `local-lvm:vm-${guest.vmid}-disk-0`);
    Object.assign(state.guests.get(guest.vmid), guest, { snapshots: undefined });
  }
  for (const disk of disks) {
    const [storage, name] = disk.volid.split(':');
    state.storage(storage).put(disk.host, name, disk);
  }
  // The simulator listens on another port each time.
  const moved = Object.entries(files).map(([name, text]) => [
    name,
    text.replaceAll(endpoint, world.env.PROXMOX_VE_ENDPOINT),
  ]);
  writeFiles(world.folder, Object.fromEntries(moved));
}

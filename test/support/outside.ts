// Changes that a user makes directly in Proxmox, outside Slipway.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { migrateGuest } from '../../src/proxmox/migrate';
import { runCli } from './cli';
import { exampleText } from './world';

export const SMALL = {
  api: undefined,
  controlPlane: { count: 1 },
  workers: { general: { count: 1 } },
};

/** Returns the volume's ID. */
export function addDisk(
  world,
  name,
  { slot = 'scsi5', storage = 'local-zfs', sizeGiB = 500 } = {},
) {
  const { vmid, host } = world.guest(name);
  const details = { content: 'images', format: 'raw', sizeBytes: sizeGiB * 2 ** 30, usedBytes: 0 };
  const file = `vm-${vmid}-disk-${slot.replace(/\D+/, '')}0`;
  const { volid } = world.proxmox.state.storage(storage).put(host, file, { ...details, vmid });
  world.proxmox.changeGuest(vmid, { [slot]: `${volid},size=${sizeGiB}G` });
  return volid;
}

export function hasDisk(world, volid) {
  return world.proxmox.state.volumes.some((volume) => volume.volid === volid);
}

export function migrate(world, name, target) {
  const { vmid, host, kind, startedAt } = world.guest(name);
  const destination = { target, online: startedAt !== undefined };
  return world.withSession(({ client }) =>
    migrateGuest(client, { vmid, host, type: kind }, destination),
  );
}

/** Runs the built command line on the small cluster, with these keys of its spec replaced. */
export function slipway(world, changes, command, ...args) {
  const file = join(world.folder, 'homelab.slipway.yaml');
  writeFileSync(file, exampleText('k3s-minimal', { ...SMALL, ...changes }));
  return runCli([command, file, ...args], world.env);
}

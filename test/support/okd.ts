import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readIso } from '../../src/simulator/guests/scripted/iso';
import { example, startWorld } from './world';

export const okdNetwork = {
  bridge: 'vmbr1',
  domain: 'example.com',
  addresses: '198.51.100.10-198.51.100.29/24',
  gateway: '198.51.100.1',
};

export const ownBalancer = { address: '198.51.100.9', haproxy: { count: 1 } };

/** One node behind the demo's firewall: the quickest OKD cluster. */
export function smallOkd(changes = {}) {
  return example('okd', { controlPlane: { count: 1 }, workers: undefined, ...changes });
}

export function installFolder(world) {
  const parent = join(world.env.SLIPWAY_HOME, 'okd');
  const [name, ...others] = readdirSync(parent);
  if (others.length > 0) throw new Error(`${parent} has several installations.`);
  return join(parent, name);
}

export function okdClusterOf(world) {
  return world.guests.guest('okd-cp-1').membership.cluster;
}

/** Applies the spec, and returns each machine's config drive, keyed by machine name. */
export async function applyKeepingDrives(world, spec) {
  const drives = new Map();
  const onEvent = ({ type, step }) => {
    if (type !== 'done' || !step.id.startsWith('attach-config-drive:')) return;
    const iso = world.bootIsos().find(({ volid }) => volid.includes(`_${step.machine}_`));
    drives.set(step.machine, iso.bytes);
  };
  await world.apply(spec, { onEvent });
  return drives;
}

/** The drives of a bootstrap machine, a control plane and a worker. */
export async function drivesOfEachRole(changes = {}) {
  const world = await startWorld();
  world.env.CONSOLE_PASSWORD = 'a long password';
  const ssh = { password: { env: 'CONSOLE_PASSWORD' } };
  return applyKeepingDrives(
    world,
    smallOkd({ workers: { general: { count: 1 } }, ssh, ...changes }),
  );
}

export function ignitionOn(drive) {
  return readIso(drive).files.get('openstack/latest/user_data').toString();
}

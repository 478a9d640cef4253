// Several computers with one Proxmox token, and what their keys can do.
import { join } from 'node:path';
import { readOwnKey } from '../../../src/machines/access/home';
import { tryLogin } from '../../../src/machines/access/machineSsh';
import { listAccess } from '../../../src/operations/access/list';
import { revoke } from '../../../src/operations/access/revoke';
import { changePower } from '../../../src/proxmox/guests';
import { identityOf } from '../../../src/spec/identity';
import { quietActivity } from '../../../src/support/activity';
import { smallCluster, startWorld } from '../../support/world';

export const CP = 'homelab-cp-1';
export const WORKER = 'homelab-general-1';

export function moveTo(world, computer) {
  world.env.SLIPWAY_HOME = join(world.folder, computer);
}

export async function fingerprintOn(world, computer) {
  return (await readOwnKey(join(world.folder, computer)))?.fingerprint;
}

/** A cluster that the computer `laptop` created. */
export async function built(spec = smallCluster(), options = {}) {
  const world = await startWorld(options);
  moveTo(world, 'laptop');
  await world.apply(spec);
  return { world, spec, laptop: await fingerprintOn(world, 'laptop') };
}

/** The same, after the computer `desktop` has taken it over. */
export async function takenOver(spec, options) {
  const cluster = await built(spec, options);
  moveTo(cluster.world, 'desktop');
  await cluster.world.apply(cluster.spec);
  return { ...cluster, desktop: await fingerprintOn(cluster.world, 'desktop') };
}

export function namesIn(world) {
  const names = [...world.proxmox.state.guests.values()].map(
    ({ config }) => config.name ?? config.hostname,
  );
  return names.filter((name) => name?.startsWith('homelab-')).sort();
}

/** The machines whose sshd takes that computer's key. */
export async function openTo(world, computer, names = namesIn(world)) {
  const { SLIPWAY_HOME } = world.env;
  moveTo(world, computer);
  const results = await world.withSession((session) =>
    Promise.all(
      names.map((name) => tryLogin(session, world.record(name)).catch(({ code }) => code)),
    ),
  );
  Object.assign(world.env, { SLIPWAY_HOME });
  return names.filter((_, index) => results[index] === 'own-key');
}

export function list(world, spec) {
  return world.withSession((session) => listAccess(session, identityOf(spec), quietActivity()));
}

export function planRevoke(world, spec, fingerprint) {
  return world.withSession((session) =>
    revoke(fingerprint).plan({ session, spec, specFolder: world.folder }, quietActivity()),
  );
}

export function power(world, name, action) {
  const { vmid, host } = world.guest(name);
  return world.withSession(({ client }) =>
    changePower(client, { vmid, host, type: 'qemu' }, action),
  );
}

export function useTokenWithout(world, privileges, missing) {
  const grant = { path: '/', privileges: privileges.filter((one) => one !== missing) };
  world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith(grant);
}

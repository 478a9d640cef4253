import { expect } from 'vitest';
import { backUp } from '../../../../src/operations/backup';
import { restore } from '../../../../src/operations/restore';
import { quietActivity } from '../../../../src/support/activity';
import { startWorld } from '../../../support/world';
import { cluster, expectSettled, kubernetesOf } from '../dayTwo/helpers';
import { planOf } from '../dayTwo/maintenanceHelpers';

export const [CP1, CP2, CP3] = [1, 2, 3].map((number) => `homelab-cp-${number}`);
export const WORKER = 'homelab-general-1';
export const SMALL = { controlPlane: { count: 1 }, workers: { general: { count: 1 } } };
export const THREE = { ...SMALL, controlPlane: { count: 3 } };

export function write(world, name, machine = CP1) {
  const metadata = { name, namespace: 'default' };
  kubernetesOf(world, machine).put({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
}

export function written(world, machine = CP1) {
  const objects = kubernetesOf(world, machine).list('ConfigMap', 'default');
  return objects.map(({ metadata }) => metadata.name);
}

export async function takeBackup(world, spec) {
  const target = { spec, specFolder: world.folder };
  const { file } = await world.withSession((session) => backUp(session, target, quietActivity()));
  return file;
}

/** A cluster whose backup holds `kept`, and which has since got `later`. */
export async function backedUp(distribution, changes = SMALL) {
  const world = await startWorld();
  const spec = cluster(distribution, changes);
  await world.apply(spec);
  write(world, 'kept');
  const file = await takeBackup(world, spec);
  write(world, 'later');
  const { cert: authority } = kubernetesOf(world, CP1).authority;
  return { world, spec, file, authority };
}

export function planRestore({ world, spec, file }, options = {}) {
  return planOf(world, restore({ source: file, ...options }), spec);
}

export async function expectRestored({ world, spec, authority }, machine = CP1) {
  const kubernetes = kubernetesOf(world, machine);
  expect(written(world, machine)).toEqual(['kept']);
  expect(kubernetes.authority.cert).toBe(authority);
  await expectSettled(world, spec);
  for (const { name, role } of (await world.status(spec)).machines) {
    expect(world.record(name).restoring).toBeUndefined();
    if (['control-plane', 'worker'].includes(role))
      expect(kubernetesOf(world, name)).toBe(kubernetes);
  }
}

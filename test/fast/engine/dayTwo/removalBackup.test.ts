// @module-tag e2e
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';
import { expect, it } from 'vitest';
import { replace } from '../../../../src/operations/replace';
import { quietActivity } from '../../../../src/support/activity';
import { scratchFolder, startWorld } from '../../../support/world';
import { cluster, expectSettled, inProxmox, kubernetesOf, workers } from './helpers';

const [CP1, CP2, CP3] = [1, 2, 3].map((index) => `homelab-cp-${index}`);
const sized = (count, changes = {}) => cluster('k3s', { controlPlane: { count }, ...changes });
const folderOf = (world) => join(world.env.SLIPWAY_HOME, 'backups');
const backupLines = (plan) => plan.changes.filter(({ target }) => target === 'backup');

/** What each backup holds: the machine that gave it, and the control planes in its snapshot. */
function backupsOf(world) {
  const names = existsSync(folderOf(world)) ? readdirSync(folderOf(world)) : [];
  return names.map((name) => {
    const cwd = scratchFolder();
    extract({ file: join(folderOf(world), name), cwd, sync: true });
    const snapshot = readFileSync(join(cwd, 'etcd.db'), 'latin1');
    const { machine } = JSON.parse(readFileSync(join(cwd, 'backup.json'), 'utf8'));
    return { machine, nodes: [CP1, CP2, CP3].filter((node) => snapshot.includes(`"${node}"`)) };
  });
}

function planReplacing(world, spec, name) {
  return world.withSession((session) =>
    replace(name).plan({ session, spec, specFolder: world.folder }, quietActivity()),
  );
}

/** Cancels the run when it begins to take this control plane out of etcd. */
async function killAtRemoval(world, plan, name) {
  const kill = new AbortController();
  const onEvent = ({ text }) =>
    text?.includes(`Removing ${name} from the control plane`) && kill.abort();
  await expect(world.run(plan, { signal: kill.signal, onEvent })).rejects.toThrow('Cancelled');
}

it('removes no control plane without a backup, and takes none again on resuming', async () => {
  const world = await startWorld();
  await world.apply(sized(3, workers(1)));
  expect(backupLines(await world.plan(sized(3)))).toEqual([]);
  const before = world.snapshot();
  const expectUntouched = () => {
    expect(world.snapshot()).toEqual(before);
    const nodes = kubernetesOf(world, CP1).list('Node');
    expect(nodes.filter(({ spec }) => !spec.unschedulable)).toHaveLength(4);
  };

  const repairs = [CP1, CP2, CP3].map((machine) =>
    world.guests.failCommand({ machine, command: /etcd-snapshot save/, times: 'always' }),
  );
  await expect(world.apply(sized(1))).rejects.toThrow(
    /No control-plane node could provide.*Nothing was removed/,
  );
  expectUntouched();
  for (const repair of repairs.slice(1)) repair();

  rmSync(folderOf(world), { recursive: true, force: true });
  writeFileSync(folderOf(world), 'in the way');
  await expect(world.apply(sized(1))).rejects.toThrow(/Cannot write.*Nothing was removed/);
  expectUntouched();
  rmSync(folderOf(world));

  const plan = await world.plan(sized(1));
  expect(backupLines(plan)).toHaveLength(1);
  await killAtRemoval(world, plan, 'homelab-cp-2');
  expect(backupLines(await world.plan(sized(1)))).toEqual([]);
  await world.apply(sized(1));
  expect(backupsOf(world)).toEqual([{ machine: CP2, nodes: [CP1, CP2, CP3] }]);
  await expectSettled(world, sized(1));
});

it('takes one backup for a pool, also when that resumes', { tags: ['slow'] }, async () => {
  const world = await startWorld();
  const spec = sized(3);
  await world.apply(spec);
  const plan = await planReplacing(world, spec, 'cp');
  expect(backupLines(plan)).toHaveLength(1);
  const kill = new AbortController();
  const onEvent = ({ type, step }) =>
    type === 'done' && step.id === `replace:${CP2}` && kill.abort();
  await expect(world.run(plan, { signal: kill.signal, onEvent })).rejects.toThrow('Cancelled');

  const rest = await planReplacing(world, spec, 'cp');
  expect([rest.replaced, backupLines(rest)]).toEqual([[CP3], []]);
  await world.run(rest);
  // The one that left first was not asked.
  expect(backupsOf(world)).toEqual([{ machine: CP2, nodes: [CP1, CP2, CP3] }]);
  await expectSettled(world, spec);
});

it(
  'backs up a broken or stopped cluster, and not for a lost machine',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    const spec = sized(3);
    await world.apply(spec);
    await inProxmox(world, CP3).delete();
    await world.apply(spec);
    expect(backupsOf(world)).toEqual([]);

    await world.onGuest(CP1, (shell) => shell.run(['systemctl', 'stop', 'k3s']));
    await world.run(await planReplacing(world, spec, CP1));
    expect(backupsOf(world)).toMatchObject([{ machine: CP2 }]);

    for (const name of [CP1, CP2, CP3]) await inProxmox(world, name).power('stop');
    await world.run(await planReplacing(world, spec, CP3));
    expect(backupsOf(world)).toHaveLength(2);
    await expectSettled(world, spec);
    expect(backupLines(await world.planDestroy(spec))).toEqual([]);
  },
);

// @module-tag e2e
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { planStart, planStop } from '../../../src/operations/power/plan';
import { writeRecord } from '../../../src/machines/record';
import { quietActivity } from '../../../src/support/activity';
import { runCli } from '../../support/cli';
import { example, exampleText, messagesOf, smallCluster, startWorld } from '../../support/world';

function planOf(world, makePlan, spec) {
  return world.withSession((session) => makePlan(session, spec, quietActivity()));
}

async function statuses(world, spec) {
  return (await world.status(spec)).machines.map(({ name, status }) => `${name} ${status}`).sort();
}

it('stops workers first and the database last, and starts them the other way round', async () => {
  const world = await startWorld();
  const spec = smallCluster({ datastore: { postgres: {} } });
  await world.apply(spec);
  async function story(makePlan) {
    world.events.length = 0;
    await world.run(await planOf(world, makePlan, spec));
    return world.events
      .filter(({ type, step }) => ['started', 'done'].includes(type) && !/^ready/.test(step.id))
      .map(({ step }) => step.id.replace('homelab-', ''));
  }
  const oneByOne = (...ids) => ids.flatMap((id) => [id, id]);

  expect(await story(planStop)).toEqual(
    oneByOne('local-volumes', 'stop:general-1', 'stop:cp-1', 'stop:db-1'),
  );
  expect(world.writes().filter(({ path }) => path.endsWith('/status/stop'))).toEqual([]);
  expect((await planOf(world, planStop, spec)).changes).toEqual([]);
  expect(await story(planStart)).toEqual(
    oneByOne('start:db-1', 'start:cp-1', 'api', 'start:general-1'),
  );
  expect((await world.status(spec)).state).toBe('ready');
  expect((await planOf(world, planStart, spec)).steps).toEqual([]);

  const effect = { kind: 'fail-task', message: 'VM quit/powerdown failed - got timeout' };
  world.proxmox.addFault({ path: /\/shutdown$/, effect });
  await expect(story(planStop)).rejects.toThrow(
    '"Shut down the machine" failed for homelab-general-1',
  );
  expect((await world.status(spec)).state).toBe('ready');
});

it('takes a paused VM for neither ready nor started, and resumes it', async () => {
  const world = await startWorld();
  const spec = smallCluster();
  await world.apply(spec);
  const worker = world.guest('homelab-general-1');
  worker.pause = 'paused';
  expect(await world.status(spec)).toMatchObject({
    state: 'not-ready',
    notes: ['homelab-general-1 is paused. Use Start Cluster or `slipway start`.'],
  });
  await world.run(await planOf(world, planStart, spec));
  expect(worker.pause).toBeUndefined();
  expect((await world.status(spec)).state).toBe('ready');
});

it('starts what it can while a host is offline, and names the rest', async () => {
  const world = await startWorld();
  const spec = smallCluster({
    controlPlane: { hosts: ['pve1'] },
    workers: { general: { hosts: ['pve3'] } },
  });
  expect(messagesOf(await planOf(world, planStart, spec))).toEqual([
    expect.stringContaining('has no machines'),
  ]);
  await world.apply(spec);
  await world.run(await planOf(world, planStop, spec));
  await world.proxmox.setHostOnline('pve3', false);
  const plan = await planOf(world, planStart, spec);
  expect(messagesOf(plan, 'warning')).toEqual([expect.stringContaining('pve3 is offline')]);
  await world.run(plan);
  expect(await statuses(world, spec)).toEqual([
    expect.stringMatching(/ unknown$/),
    'homelab-cp-1 running',
  ]);
});

it(
  'starts Talos also from a computer without its secrets, and says that it does not wait',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    const alone = { controlPlane: { count: 1 }, workers: undefined };
    const spec = example('talos-csi', { ...alone, addons: undefined, volumes: undefined });
    await world.apply(spec);
    await world.run(await planOf(world, planStop, spec));
    expect((await planOf(world, planStart, spec)).steps.map(({ key }) => key.kind)).toContain(
      'api',
    );

    world.env.SLIPWAY_HOME += '-other';
    const plan = await planOf(world, planStart, spec);
    expect(messagesOf(plan, 'warning')).toEqual([
      expect.stringMatching(/without waiting.*secrets/),
    ]);
    await world.run(plan);
    expect(await statuses(world, spec)).toEqual([expect.stringMatching(/ running$/)]);
  },
);

it('backs up, stops and starts from the command line', async () => {
  const world = await startWorld();
  const changes = { api: undefined, controlPlane: { count: 1 }, workers: undefined };
  const spec = smallCluster(changes);
  const path = join(world.folder, 'one.slipway.yaml');
  writeFileSync(path, exampleText('k3s-minimal', changes));
  await world.apply(spec);

  const file = join(world.folder, 'saved.tar.gz');
  const saved = await runCli(['backup', path, '--output', file, '--json'], world.env);
  expect(saved.json()).toMatchObject({ file, holds: 'etcd' });
  expect((await runCli(['stop', path, '--yes'], world.env)).stdout).toContain('is stopped.');
  expect(await statuses(world, spec)).toEqual(['homelab-cp-1 stopped']);
  expect((await runCli(['start', path, '--yes'], world.env)).stdout).toContain('is running.');
  expect((await world.status(spec)).state).toBe('ready');
});

it('names two guests that are the same machine, and stops neither', async () => {
  const world = await startWorld();
  const spec = smallCluster();
  await world.apply(spec);
  const record = world.record('homelab-general-1');
  const description = writeRecord({ ...record, vmid: 300 });
  world.proxmox.addGuest({ vmid: 300, name: record.name, config: { description } });
  expect(messagesOf(await planOf(world, planStop, spec))).toEqual([
    expect.stringContaining(`Guests ${record.vmid} and 300 are both recorded as homelab-general-1`),
  ]);
});

// @module-tag e2e
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { patch } from '../../../../src/operations/patch';
import { smallOkd } from '../../../support/okd';
import { messagesOf, startWorld } from '../../../support/world';
import { cluster, inProxmox, workers } from '../dayTwo/helpers';
import { planOf } from '../dayTwo/maintenanceHelpers';
import { writeRecord } from '../../../../src/machines/record';
import { backedUp, CP1, expectRestored, planRestore, SMALL, WORKER, written } from './helpers';

it('refuses what does not fit, and changes nothing', async () => {
  const made = await backedUp('k3s');
  const { world, spec, file } = made;
  const refusal = async (changes) => messagesOf(await planRestore({ ...made, ...changes })).join();
  const { changes: rows } = await planRestore(made);
  const reset = rows.filter(({ summary }) => summary.includes('reset it'));
  // The nodes run, so no detail may say that they are stopped or were never set up.
  expect(reset.map(({ details }) => details)).toEqual([undefined, undefined]);
  const edited = (changes) => ({ spec: cluster('k3s', { ...SMALL, ...changes }) });
  const writes = world.writes().length;

  expect(await refusal(edited({ name: 'other' }))).toContain('backup of the k3s cluster homelab');
  expect(await refusal({ spec: cluster('kubeadm') })).toContain('spec is for the kubeadm cluster');
  expect(await refusal(edited({ datastore: { postgres: {} } }))).toContain(
    'contains an etcd snapshot',
  );
  const network = {
    addresses: '192.0.2.50-192.0.2.69/24',
    gateway: '192.0.2.1',
    podCidr: '10.99.0.0/16',
  };
  expect(await refusal(edited({ network }))).toContain('`podCidr: 10.42.0.0/16`');
  expect(await refusal(edited(workers(0)))).toContain(`An apply would remove ${WORKER}`);
  expect(await refusal({ spec: smallOkd() })).toContain('Slipway does not restore OKD');

  const cut = join(world.folder, 'cut.tar.gz');
  writeFileSync(cut, readFileSync(file).subarray(0, -40));
  await expect(planRestore({ ...made, file: cut })).rejects.toThrow('is truncated');

  const record = world.record(WORKER);
  const newer = { ...record, cluster: { ...record.cluster, version: 'v1.99.1+k3s1' } };
  world.proxmox.changeGuest(record.vmid, { description: writeRecord(newer) });
  expect(await refusal()).toContain(`${WORKER} runs another version`);
  world.proxmox.changeGuest(record.vmid, { description: writeRecord(record) });

  const repair = world.guests.failCommand({ machine: WORKER, command: 'true', times: 'always' });
  expect(await refusal()).toContain(`${WORKER} must be reset, but it does not respond`);
  expect(world.writes()).toHaveLength(writes);
  repair();

  for (const name of [CP1, WORKER]) await inProxmox(world, name).power('stop');
  expect(await refusal()).toContain('could not read any node of homelab to verify');

  await world.destroy(spec);
  await world.apply(spec);
  expect(await refusal()).toContain('another cluster called homelab');
});

it('resumes Talos before a new node has joined, and refuses another Kubernetes minor', async () => {
  const made = await backedUp('talos');
  const { world } = made;
  await inProxmox(world, WORKER).delete();
  const stop = new AbortController();
  const onEvent = ({ type, step }) => type === 'done' && step.id === `join:${CP1}` && stop.abort();
  const cancelled = world.run(await planRestore(made), { signal: stop.signal, onEvent });
  await expect(cancelled).rejects.toThrow('Cancelled');
  expect(world.record(WORKER).stage).toBe('created');

  const resumed = await planRestore(made);
  expect(messagesOf(resumed)).toEqual([]);
  await world.run(resumed);
  await expectRestored(made);

  const record = { ...world.record(WORKER), kubeletVersion: 'v1.99.0' };
  world.proxmox.changeGuest(record.vmid, { description: writeRecord(record) });
  expect(messagesOf(await planRestore(made)).join()).toContain(`but ${WORKER} runs another`);
});

it(
  'resets nothing if the archive changes, or if the state cannot be saved though the cluster works',
  { tags: ['slow'] },
  async () => {
    const made = await backedUp('k3s');
    const { world, spec, file } = made;
    const whole = readFileSync(file);
    const plan = await planRestore(made);
    writeFileSync(file, whole.subarray(0, -40));
    await expect(world.run(plan)).rejects.toThrow('is truncated');

    writeFileSync(file, whole);
    world.guests.failCommand({ machine: CP1, command: /etcd-snapshot save/, times: 'always' });
    await expect(world.run(await planRestore(made))).rejects.toThrow(
      'No control-plane node could provide a backup',
    );
    expect(written(world)).toEqual(['kept', 'later']);
    expect((await world.plan(spec)).changes).toEqual([]);
  },
);

it(
  'lets nothing but a restore go on with one that failed, which keeps to its backup',
  { tags: ['slow'] },
  async () => {
    const made = await backedUp('k3s');
    const { world, spec, file } = made;
    world.guests.failCommand({
      machine: CP1,
      command: 'k3s server --cluster-reset',
      times: 'once',
    });
    await expect(world.run(await planRestore({ ...made, file: 'latest' }))).rejects.toThrow(
      '--cluster-reset',
    );

    const unfinished = /The restore of homelab from .* has not finished/;
    expect(messagesOf(await world.plan(spec)).join()).toMatch(unfinished);
    expect(messagesOf(await planOf(world, patch(), spec)).join()).toMatch(unfinished);
    expect((await world.status(spec)).notes.join()).toMatch(unfinished);

    writeFileSync(file.replace(/\d{8}T/, '29990101T'), 'a newer backup');
    const resumed = await planRestore({ ...made, file: 'latest' });
    expect(resumed.steps.filter(({ key }) => ['backup', 'reset-node'].includes(key.kind))).toEqual(
      [],
    );
    await world.run(resumed);
    await expectRestored(made);
  },
);

it(
  "builds the backup's version, and leaves the spec's to a later apply",
  { tags: ['slow'] },
  async () => {
    const made = await backedUp('k3s', { version: 'v1.33' });
    const { version } = made.world.record(CP1).cluster;
    const elsewhere = {
      ...made,
      world: await startWorld(),
      spec: cluster('k3s', { version: 'v1.34' }),
    };
    const plan = await planRestore(elsewhere);
    expect(messagesOf(plan, 'warning').join()).toContain(`restored with ${version}`);
    await elsewhere.world.run(plan);
    expect(elsewhere.world.record(CP1).cluster.version).toBe(version);
    await elsewhere.world.apply(elsewhere.spec);
    await expectRestored(elsewhere);
  },
);

// @module-tag e2e
import { expect, it } from 'vitest';
import { parseKeyLine } from '../../../src/machines/authorizedKeys';
import { isRevoked, withRevocation } from '../../../src/machines/keyRecord';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { revoke } from '../../../src/operations/access/revoke';
import { sweepKills, SWEEP_TIMEOUT } from '../../support/sweep';
import { example, messagesOf, smallCluster } from '../../support/world';
import { built, CP, list, moveTo, openTo, planRevoke, power, takenOver, WORKER } from './computers';

const SETTLED = { problems: [], changes: [], steps: [] };

it('reads key lines as sshd does, with the fingerprints of ssh-keygen', () => {
  const key = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl';
  const fingerprint = 'SHA256:+DiY3wvvV6TuJJhbpZisF/zLDA0zPMSvHdkr4UvCOqU';
  expect(parseKeyLine(`${key} slipway`)).toMatchObject({ fingerprint, source: 'slipway' });
  expect(parseKeyLine(`${key} slipway-spec`)).toMatchObject({ source: 'spec', comment: '' });
  expect(parseKeyLine(`command="echo ssh-rsa AAAA \\" x",no-pty ${key} slipway`)).toMatchObject({
    fingerprint,
    source: 'other',
    hasOptions: true,
  });
  expect(parseKeyLine(`# ${key}`)).toBeUndefined();
});

it('remembers the newest revocations, in little room', () => {
  const fingerprints = Array.from({ length: 100 }, (_, n) => `SHA256:${String(n).padEnd(43, 'x')}`);
  const revoked = fingerprints.reduce((all, one) => withRevocation(all, one, new Date()), {});
  expect(fingerprints.filter((one) => isRevoked(revoked, one))).toEqual(fingerprints.slice(-40));
  expect(JSON.stringify(revoked).length).toBeLessThan(1100);
});

it("lists and revokes a computer's key, which no later machine gets and no apply brings back", async () => {
  const { world, spec, laptop, desktop } = await takenOver();
  const machines = [CP, WORKER];
  expect(await list(world, spec)).toMatchObject({
    keys: [
      { fingerprint: laptop, source: 'slipway', machines, isThisComputer: false },
      { fingerprint: desktop, source: 'slipway', machines, isThisComputer: true },
    ],
    unknown: [],
  });

  const plan = await planRevoke(world, spec, laptop);
  expect(plan.notes.join()).toMatch(/Proxmox token[^]*administrator certificate/);
  await world.run(plan);
  expect(revoke(laptop).outcome(plan).isSuccess).toBe(true);
  expect(await planRevoke(world, spec, laptop)).toMatchObject(SETTLED);
  const grown = smallCluster({ workers: { general: { count: 2 } } });
  await world.apply(grown);
  expect(await openTo(world, 'laptop')).toEqual([]);
  expect(await world.plan(grown)).toMatchObject(SETTLED);
  expect(messagesOf(await planRevoke(world, grown, desktop))).toEqual([
    expect.stringContaining('is the last key that gives access to'),
  ]);

  moveTo(world, 'laptop');
  expect(messagesOf(await world.plan(grown))).toEqual([expect.stringContaining('was revoked')]);
});

it('says that a stopped machine still has the key, and the apply that starts it removes it', async () => {
  const { world, spec, laptop } = await takenOver();
  await power(world, WORKER, 'stop');
  expect((await list(world, spec)).unknown).toEqual([
    { machine: WORKER, reason: 'It is stopped.' },
  ]);
  const plan = await planRevoke(world, spec, laptop);
  await world.run(plan);
  expect(revoke(laptop).outcome(plan)).toMatchObject({
    isSuccess: false,
    report: [
      expect.stringContaining('only partly'),
      expect.stringContaining(`${WORKER} may still`),
    ],
  });
  await world.apply(spec);
  expect(await openTo(world, 'laptop')).toEqual([]);
  expect(await world.plan(spec)).toMatchObject(SETTLED);
});

it('revokes a key on the other machines while one is being backed up', async () => {
  const { world, spec, laptop } = await takenOver();
  world.proxmox.changeGuest(world.guest(WORKER).vmid, { lock: 'backup' });
  const plan = await planRevoke(world, spec, laptop);
  expect(plan.skipped).toEqual([expect.stringContaining('locked by Proxmox (backup)')]);
  await world.run(plan);
  expect(await openTo(world, 'laptop')).toEqual([WORKER]);
});

it('keeps a key from coming back through the spec, and needs no login to revoke one', async () => {
  const { publicKey } = generateSshKeyPair('ada@laptop');
  const { fingerprint } = parseKeyLine(publicKey);
  const inSsh = smallCluster({ ssh: { authorizedKeys: [publicKey] } });
  const inCloudInit = smallCluster({
    defaults: { cloudInit: { ssh_authorized_keys: [publicKey] } },
  });
  const { world, laptop } = await built(inSsh);
  moveTo(world, 'desktop');
  for (const spec of [inSsh, inCloudInit]) {
    const plan = await planRevoke(world, spec, fingerprint);
    expect(messagesOf(plan)).toEqual([expect.stringContaining('The spec still lists the key')]);
  }
  for (const wrong of [`SHA256:${'A'.repeat(43)}`, 'laptop']) {
    const plan = await planRevoke(world, inSsh, wrong);
    expect(messagesOf(plan)).toEqual([expect.stringContaining('slipway access list')]);
  }

  await world.run(await planRevoke(world, smallCluster(), fingerprint));
  expect((await list(world, inSsh)).keys).toMatchObject([{ fingerprint: laptop }]);
  for (const spec of [inSsh, inCloudInit])
    expect(messagesOf(await world.plan(spec))).toEqual([expect.stringContaining('was revoked')]);
});

it(
  'ends with the key on no machine, whenever it is killed',
  { tags: ['slow'], timeout: SWEEP_TIMEOUT },
  () => {
    let fingerprint;
    return sweepKills({
      async prepare() {
        const cluster = await takenOver(example('k3s-minimal', { workers: undefined }));
        fingerprint = cluster.laptop;
        return cluster;
      },
      operation: { plan: (...inputs) => revoke(fingerprint).plan(...inputs) },
      async expectDone({ world, spec }) {
        expect(await openTo(world, 'laptop')).toEqual([]);
        expect(await openTo(world, 'desktop')).toHaveLength(3);
        expect(await world.plan(spec)).toMatchObject(SETTLED);
      },
    });
  },
);

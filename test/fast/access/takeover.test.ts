import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { writeRecord } from '../../../src/machines/record';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { apply } from '../../../src/operations/apply';
import { privilegesFor } from '../../../src/proxmox/privileges';
import { SWEEP_TIMEOUT, sweepKills } from '../../support/sweep';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';
import { built, CP, moveTo, namesIn, openTo, power, useTokenWithout, WORKER } from './computers';

const KEY_FILE = '/home/slipway/.ssh/authorized_keys';
const ALONE = { workers: undefined };
const summariesOf = (plan) => plan.changes.map(({ target, summary }) => `${target} ${summary}`);

const UNREAD_CERTIFICATES = expect.stringMatching(/^The certificates of .* could not be checked/);

it(
  'takes a kubeadm cluster over through the guest agents, and gives new machines both keys',
  { tags: ['e2e'] },
  async () => {
    const kubeadm = { distribution: 'kubeadm', version: '1.35' };
    const { world, spec } = await built(smallCluster(kubeadm));
    const byHand = `${generateSshKeyPair('').publicKey} Zoë 李`;
    await world.onGuest(CP, (shell) =>
      shell.run(['tee', '-a', KEY_FILE], { input: `${byHand}\n` }),
    );
    moveTo(world, 'desktop');
    const writes = world.writes().length;

    const plan = await world.plan(spec);
    // No word of the Nodes: the plan has read them with a kubeconfig that came through the agent.
    expect(plan.problems).toMatchObject([{ message: UNREAD_CERTIFICATES }]);
    expect(summariesOf(plan)).toEqual(
      [CP, WORKER].map((name) => expect.stringMatching(`^${name} .*key through the guest agent$`)),
    );
    expect(world.writes()).toHaveLength(writes);
    expect(existsSync(world.env.SLIPWAY_HOME)).toBe(false);

    const grown = smallCluster({ ...kubeadm, workers: { general: { count: 2 } } });
    await world.apply(grown);
    expect(await world.read(CP, KEY_FILE)).toContain(byHand);
    expect(await world.read('homelab-general-2', KEY_FILE)).not.toContain(byHand);
    for (const computer of ['laptop', 'desktop']) {
      moveTo(world, computer);
      expect(await openTo(world, computer)).toEqual(namesIn(world));
      expect(await world.plan(grown)).toMatchObject({ problems: [], changes: [], steps: [] });
    }
  },
);

it('takes containers over through their hosts', async () => {
  const { world, spec } = await built(smallCluster({ defaults: { type: 'lxc' } }));
  moveTo(world, 'desktop');
  const plan = await world.plan(spec);
  expect(summariesOf(plan)).toEqual(Array(2).fill(expect.stringMatching(/key through its host$/)));
  await world.run(plan);
  expect(await openTo(world, 'desktop')).toEqual([CP, WORKER]);
});

it(
  'starts a stopped cluster, takes it over and grows it in one run',
  { tags: ['e2e'] },
  async () => {
    const { world } = await built();
    for (const name of [WORKER, CP]) await power(world, name, 'stop');
    moveTo(world, 'desktop');
    await world.apply(smallCluster({ workers: { general: { count: 2 } } }));
    expect(await openTo(world, 'desktop')).toHaveLength(3);
    expect(await openTo(world, 'laptop')).toHaveLength(3);
  },
);

it('finishes a first run that another computer began', async () => {
  const world = await startWorld();
  const spec = smallCluster();
  moveTo(world, 'laptop');
  const effect = { kind: 'fail-task', message: 'out of memory' };
  world.proxmox.addFault({ path: /status\/start$/, times: 2, effect });
  await expect(world.apply(spec)).rejects.toThrow(/out of memory/);
  moveTo(world, 'desktop');
  await world.apply(spec);
  expect(await openTo(world, 'desktop')).toEqual([CP, WORKER]);
});

it('names the local volumes that a removal would delete, before it has a login', async () => {
  const { world } = await built();
  world.guests.addLocalVolume(WORKER, { name: 'data' });
  moveTo(world, 'desktop');
  const plan = await world.plan(smallCluster(ALONE));
  expect(plan.dataLoss).toMatchObject([{ machine: WORKER, kind: 'volume' }]);
});

it(
  'takes over a cluster of the first release, and the computer that created it plans no change',
  { tags: ['e2e'] },
  async () => {
    const { world, spec } = await built();
    for (const name of [CP, WORKER]) {
      const description = writeRecord({ ...world.record(name), sshKeys: undefined });
      world.proxmox.changeGuest(world.guest(name).vmid, { description });
    }
    expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [], steps: [] });
    moveTo(world, 'desktop');
    await world.apply(spec);
    moveTo(world, 'laptop');
    expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [], steps: [] });
    expect(await openTo(world, 'desktop')).toEqual([CP, WORKER]);
  },
);

it(
  'goes on without a worker whose agent is down, and can replace it',
  { tags: ['e2e'] },
  async () => {
    const { world, spec } = await built();
    await world.onGuest(WORKER, (shell) => shell.run(['systemctl', 'stop', 'qemu-guest-agent']));
    moveTo(world, 'desktop');
    const plan = await world.plan(spec);
    expect(messagesOf(plan, 'warning')).toEqual([
      UNREAD_CERTIFICATES,
      expect.stringMatching(`no SSH key that can log in to ${WORKER}.*agent is not running`),
    ]);
    expect(plan.changes.map(({ target }) => target)).toEqual([CP]);
    await world.run(await world.plan(spec, { replace: WORKER }));
    expect(await openTo(world, 'desktop')).toEqual([CP, WORKER]);
  },
);

it("installs its key over SSH before it takes the user's own key out of the spec", async () => {
  const key = generateSshKeyPair('ada@desktop');
  const { world } = await built(
    smallCluster({ ...ALONE, ssh: { authorizedKeys: [key.publicKey] } }),
  );
  world.env.HOME = join(world.folder, 'ada');
  mkdirSync(join(world.env.HOME, '.ssh'), { recursive: true });
  writeFileSync(join(world.env.HOME, '.ssh', 'id_ed25519'), key.privateKey);
  moveTo(world, 'desktop');
  const plan = await world.plan(smallCluster(ALONE));
  expect(summariesOf(plan)[0]).toMatch(/key over SSH$/);
  await world.run(plan);
  expect(await world.read(CP, KEY_FILE)).not.toContain(key.publicKey);
});

it.each([
  [8, 'VM.Monitor'],
  [9, 'VM.GuestAgent.Unrestricted'],
])('on Proxmox VE %i, warns of a token without %s, and then names it', async (pve, privilege) => {
  const world = await startWorld({ pve });
  const spec = smallCluster(ALONE);
  useTokenWithout(world, privilegesFor({ major: pve }), privilege);
  const first = await world.plan(spec);
  expect(messagesOf(first, 'warning')).toContainEqual(
    expect.stringContaining(
      `lacks ${privilege} on /vms. If you lose this computer, another computer needs that privilege`,
    ),
  );
  await world.run(first);
  expect((await world.plan(spec)).problems).toEqual([]);

  moveTo(world, 'desktop');
  const plan = await world.plan(spec);
  expect(messagesOf(plan)).toEqual([
    expect.stringMatching(`needs ${privilege} on /vms.*ssh.authorizedKeys.*id_ed25519`),
  ]);
  expect(plan.steps).toEqual([]);
});

it(
  'ends with the key on every machine, whenever it is killed',
  { tags: ['slow'], timeout: SWEEP_TIMEOUT },
  () =>
    sweepKills({
      async prepare() {
        const cluster = await built(example('k3s-minimal', ALONE));
        moveTo(cluster.world, 'desktop');
        return cluster;
      },
      operation: apply,
      async expectDone({ world, spec }) {
        expect(await openTo(world, 'desktop')).toHaveLength(3);
        expect(await openTo(world, 'laptop')).toHaveLength(3);
        expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [], steps: [] });
      },
    }),
);

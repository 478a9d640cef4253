/** @module-tag slow */
import { describe, expect, it, vi } from 'vitest';
import { KubernetesApi } from '../../../../src/kubernetes/api';
import { DAY, isDue } from '../../../../src/kubernetes/certificates';
import { apply } from '../../../../src/operations/apply';
import { listCertificates, renewCertificates } from '../../../../src/operations/certificates';
import { mergeClusterKubeconfig } from '../../../../src/operations/kubeconfig/cluster';
import { identityOf } from '../../../../src/spec/identity';
import { quietActivity } from '../../../../src/support/activity';
import { MINUTE } from '../../../../src/support/wait';
import { IS_THOROUGH, runCommand, SEED } from '../../../support/mishaps';
import { smallOkd } from '../../../support/okd';
import { SWEEP_TIMEOUT } from '../../../support/sweep';
import { example, messagesOf, startWorld } from '../../../support/world';
import { expectOrder, expectSettled, inProxmox, runTraced, workers } from './helpers';
import { built, planOf } from './maintenanceHelpers';

const CONTROL_PLANES = ['homelab-cp-1', 'homelab-cp-2', 'homelab-cp-3'];
const WORKER = 'homelab-general-1';
const THREE = { controlPlane: { count: 3 }, ...workers(1) };

function list(world, spec) {
  return world.withSession((session) =>
    listCertificates(session, identityOf(spec), quietActivity()),
  );
}

function merge(world, spec) {
  return world.withSession((session) =>
    mergeClusterKubeconfig(session, identityOf(spec), {}, quietActivity()),
  );
}

async function age(world, machines, howOld) {
  for (const machine of machines) await world.guests.ageCertificates(machine, howOld);
}

function daysLeft({ expires }) {
  return Math.round((Date.parse(expires) - Date.now()) / DAY);
}

async function expectFresh(world, spec) {
  const { certificates, notes, unknown } = await list(world, spec);
  expect(Math.min(...certificates.map(daysLeft))).toBe(365);
  expect({ notes, unknown }).toEqual({ notes: [], unknown: [] });
  await expectSettled(world, spec);
}

it.each([
  ['slipway', 365 * DAY, 91 * DAY, false],
  ['slipway', 365 * DAY, 89 * DAY, true],
  ['slipway', 30 * DAY, 11 * DAY, false],
  ['slipway', 30 * DAY, 9 * DAY, true],
  ['slipway', 2 * MINUTE, 1.9 * MINUTE, false],
  ['slipway', 2 * MINUTE, -1, true],
  ['owner', 365 * DAY, 40 * DAY, false],
  ['owner', 365 * DAY, 35 * DAY, true],
] as const)(
  'renewed by %s, valid for %d ms, %d ms left: due is %s',
  (renewedBy, life, left, due) => {
    const expires = new Date(Date.now() + left);
    const validFrom = new Date(expires.getTime() - life - 5 * MINUTE);
    expect(isDue({ name: '', fingerprint: '', renewedBy, validFrom, expires })).toBe(due);
  },
);

describe.each(['k3s', 'kubeadm'])('%s', (distribution) => {
  it('warns from 90 days, renews by apply in turn, and recovers once they have expired', async () => {
    const { world, spec } = await built(distribution, THREE);
    await age(world, CONTROL_PLANES, { days: 270 });
    expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });

    await age(world, CONTROL_PLANES, { days: 10 });
    await merge(world, spec);
    const due = (await list(world, spec)).certificates.filter((one) => one.due);
    expect(new Set(due.map(({ machine }) => machine))).toEqual(new Set([...CONTROL_PLANES, null]));
    expect(new Set(due.map(daysLeft))).toEqual(new Set([85]));
    const warnings = [
      expect.stringContaining('homelab-cp-1, homelab-cp-2 and homelab-cp-3 expire soon'),
      expect.stringContaining('in your kubeconfig expires'),
    ];
    expect(await world.status(spec)).toMatchObject({ state: 'ready', notes: warnings });
    const plan = await world.plan(spec);
    expect(messagesOf(plan, 'warning')).toEqual(warnings);
    expect(messagesOf(plan, 'warning')[1]).toContain('unless you have edited those credentials');
    const limited = await world.plan(spec, { only: ['homelab-cp-2'] });
    expect(limited.changes).toMatchObject([{ target: 'homelab-cp-2' }]);
    const trace = await runTraced(world, plan);
    expectOrder(trace, ...CONTROL_PLANES.map((name) => `renew-certificates:${name}`));
    expect(trace).toHaveLength(6);
    await merge(world, spec);
    await expectFresh(world, spec);

    await age(world, [...CONTROL_PLANES, WORKER], { days: 400, kubelet: true });
    const status = await world.status(spec);
    expect(status.state).toBe('unknown');
    expect(status.notes).toContainEqual(expect.stringContaining(`and ${WORKER} have expired`));
    expect(messagesOf(await world.plan(spec))).toEqual([expect.stringContaining('certs --renew')]);
    await world.run(await planOf(world, renewCertificates, spec));
    await expectFresh(world, spec);
  });

  it(
    'survives being cut off after any command',
    { tags: ['slow'], timeout: SWEEP_TIMEOUT },
    async () => {
      const { world, spec } = await built(distribution, { controlPlane: { count: 3 } });
      await sweepCommands(world, { operation: renewCertificates, spec }, 400);
      await sweepCommands(world, { operation: apply, spec }, 300);
    },
  );
});

/** False if the run ended before that machine had run so many commands that change it. */
async function cutOff(world, stage, machine, nth) {
  const changes = /^(install|kubeadm|mv|ln|rm|k3s certificate|systemctl (stop|start|restart)) /;
  let count = 0;
  // The fault is tried on the commands of every machine, each of which notes its own first.
  const { commands } = world.guests.guest(machine);
  const from = commands.length;
  const test = (line) => {
    count = commands.slice(from).filter((one) => changes.test(one)).length;
    return changes.test(line) && count === nth;
  };
  const fault = { machine, command: { test }, times: 'once', afterRunning: true };
  const lift = world.guests.failCommand(fault);
  await runCommand(world, stage).catch((error) => {
    if (count < nth) throw error;
  });
  lift();
  return count >= nth;
}

/** A renewal writes to Proxmox only for its lock, so this sweep interrupts it on the machines. */
async function sweepCommands(world, stage, days) {
  for (const machine of IS_THOROUGH ? CONTROL_PLANES : [CONTROL_PLANES[SEED % 3]]) {
    for (let nth = IS_THOROUGH ? 1 : 3 + (SEED % 3); ; nth++) {
      await age(world, CONTROL_PLANES, { days, kubelet: days > 365 });
      const wasCutOff = await cutOff(world, stage, machine, nth);
      expect(wasCutOff || nth > 4, 'a run was cut off').toBe(true);
      await runCommand(world, stage);
      await expectFresh(world, stage.spec);
      if (!wasCutOff || !IS_THOROUGH) break;
    }
  }
}

it.each([
  ['certs --renew', renewCertificates],
  ['apply', apply],
])('%s finishes a recovery that stopped before its last restart', async (_, operation) => {
  const { world, spec } = await built('kubeadm', { controlPlane: { count: 3 } });
  await age(world, CONTROL_PLANES, { days: 400, kubelet: true });
  const machine = 'homelab-cp-3';
  world.guests.failCommand({ machine, command: /^ln -sf /, times: 'once', afterRunning: true });
  await expect(runCommand(world, { operation: renewCertificates, spec })).rejects.toThrow(machine);

  const plan = await planOf(world, operation, spec);
  expect(plan.changes.map(({ target }) => target)).toEqual([
    machine,
    ...CONTROL_PLANES.slice(0, 2),
  ]);
  await world.run(plan);
  await expectFresh(world, spec);
});

it('settles with a validity under 90 days, and leaves a kubelet to rotate its own', async () => {
  const kubeadm = { clusterConfiguration: { certificateValidityPeriod: '720h' } };
  const { world, spec } = await built('kubeadm', { kubeadm, ...workers(1) });
  await age(world, [WORKER], { days: 320, kubelet: true });
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });

  await age(world, ['homelab-cp-1'], { days: 21 });
  await world.apply(spec);
  const { certificates } = await list(world, spec);
  expect(daysLeft(certificates.find(({ name }) => name === 'super-admin.conf'))).toBe(30);
  expect(daysLeft(certificates.find(({ machine }) => machine === WORKER))).toBe(45);
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });
});

it('does not pass over certificates that are kept in another folder', async () => {
  const { world, spec } = await built('kubeadm');
  world.guests.guest('homelab-cp-1').files.remove('/etc/kubernetes/pki/ca.crt');
  expect((await list(world, spec)).unknown).toEqual(['homelab-cp-1']);
});

it(
  'renews on request, but not at the cost of the quorum, and says what it has not read',
  { tags: ['slow'] },
  async () => {
    const { world, spec } = await built('k3s', THREE);
    await age(world, [...CONTROL_PLANES, WORKER], { days: 30 });
    const lift = world.guests.failCommand({ machine: WORKER, command: 'grep', times: 'always' });
    expect((await list(world, spec)).unknown).toEqual([WORKER]);
    const unread = [expect.stringContaining(`certificates of ${WORKER} could not be checked`)];
    expect((await world.status(spec)).notes).toEqual(unread);
    expect(messagesOf(await world.plan(spec), 'warning')).toEqual(unread);
    lift();

    await world.run(await planOf(world, renewCertificates, spec));
    await expectFresh(world, spec);

    // An API that does not answer is no sign of expiry, and nothing would guard the quorum.
    const firewalled = vi
      .spyOn(KubernetesApi.prototype, 'get')
      .mockRejectedValue(new Error('refused'));
    expect(messagesOf(await planOf(world, renewCertificates, spec))).toEqual([
      expect.stringContaining(
        'control-plane nodes can safely restart, and it found no expired certificate on them',
      ),
    ]);
    firewalled.mockRestore();

    await inProxmox(world, 'homelab-cp-3').power('stop');
    expect((await list(world, spec)).unknown).toEqual(['homelab-cp-3']);
    const refused = await planOf(world, renewCertificates, spec);
    expect(messagesOf(refused)).toEqual([expect.stringContaining('the rest would lose quorum')]);

    // Once they have expired there is no quorum to lose.
    await age(world, CONTROL_PLANES.slice(0, 2), { days: 400 });
    await world.run(await planOf(world, renewCertificates, spec));
    expect((await list(world, spec)).certificates.filter(({ due }) => due)).toEqual([]);
    expect(await world.nodeNames(spec)).toContain(WORKER);
  },
);

it('recovers kubeadm on kine, which has no etcd pod', async () => {
  const world = await startWorld();
  const spec = example('kubeadm-kine', { workers: undefined });
  await world.apply(spec);
  const { machines } = await world.status(spec);
  const controlPlanes = machines.filter(({ role }) => role === 'control-plane');
  await age(
    world,
    controlPlanes.map(({ name }) => name),
    { days: 400 },
  );
  await world.run(await planOf(world, renewCertificates, spec));
  await expectFresh(world, spec);
  expect((await list(world, spec)).certificates.map(({ name }) => name)).toContain('datastore');
});

it('lists only the client configs of Talos and OKD', { timeout: 300_000 }, async () => {
  const { world, spec } = await built('talos', { version: 'v1.12.6' });
  await merge(world, spec);
  expect((await list(world, spec)).certificates).toMatchObject([
    { machine: null, name: 'kubeconfig', due: false },
    { machine: null, name: 'talosconfig', due: false },
  ]);
  expect(await planOf(world, renewCertificates, spec)).toMatchObject({ problems: [], steps: [] });

  await world.apply(smallOkd());
  await merge(world, smallOkd());
  expect((await list(world, smallOkd())).certificates).toMatchObject([{ name: 'kubeconfig' }]);
  const refused = await planOf(world, renewCertificates, smallOkd());
  expect(messagesOf(refused)).toEqual([expect.stringContaining('cannot issue another')]);
});

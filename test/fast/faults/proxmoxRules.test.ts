import { describe, expect, it } from 'vitest';
import { awaitLease } from '../../../src/machines/lease';
import { changePower } from '../../../src/proxmox/guests';
import { listRecentTasks } from '../../../src/proxmox/taskHistory';
import { quietActivity } from '../../../src/support/activity';
import { smallCluster, startWorld } from '../../support/world';
import { failureOf } from '../net/servers';
import { cannedProxmox } from '../proxmox/cannedProxmox';
import { simulated } from '../proxmox/simulated';

describe('a clone', () => {
  it.each([
    ['linked', 'a base volume on LVM-thin', 'lvmthin', true],
    ['linked', 'a base volume in a directory', 'dir', true],
    ['full', 'a disk that is no base volume', 'lvmthin', false],
    ['full', 'a base volume on plain LVM', 'lvm', true],
    ['full', 'a disk on LINSTOR', 'drbd', true],
  ])('is %s for %s', async (kind, _, type, isBase) => {
    const world = await startWorld();
    const { proxmox } = world;
    proxmox.state.addStorage({ id: 'disks', type, content: ['images'], capacityBytes: 2 ** 40 });
    const config = isBase ? { template: '1' } : {};
    proxmox.addGuest({ vmid: 9100, name: 'gold', running: false, storage: 'disks', config });
    proxmox.changeGuest(9100, { template: '1' });
    proxmox.refreshResourceList();
    const defaults = { image: { template: 9100 }, storage: 'disks' };
    const plan = await world.plan(
      smallCluster({ defaults, controlPlane: { hosts: ['pve1'] }, workers: undefined }),
    );
    expect(plan.changes.map(({ summary }) => summary).join()).toContain(`a ${kind} clone of gold`);
    await world.run(plan);
    expect(world.record('homelab-cp-1').stage).toBe('ready');
  });
});

it('polls one guest agent at a time on each host, and holds up no other read', async () => {
  const mac = '02:00:00:00:00:01';
  const card = { name: 'eth0', 'hardware-address': mac };
  const result = [{ ...card, 'ip-addresses': [{ 'ip-address': '192.0.2.60', prefix: 24 }] }];
  const polled = [];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const { client } = await cannedProxmox(async ({ path }) => {
    if (path === '/version') return { data: 'answered' };
    polled.push(path.split('/')[2]);
    await released;
    return { data: { result } };
  });
  const leases = ['pve1', 'pve1', 'pve1', 'pve2', 'pve2', 'pve3'].map((host, index) => {
    const guest = { ref: { host, type: 'qemu', vmid: 100 + index }, record: { mac, cluster: {} } };
    return awaitLease(client, guest, async () => undefined, quietActivity());
  });
  await expect.poll(() => polled.length, { timeout: 10_000 }).toBe(3);
  expect(await client.get('/version')).toBe('answered');
  expect(polled.toSorted()).toEqual(['pve1', 'pve2', 'pve3']);
  release();
  expect(await Promise.all(leases)).toHaveLength(6);
});

it('advises nesting for no k3s container, but for one that AppArmor confines', async () => {
  const world = await startWorld();
  await world.apply(smallCluster({ defaults: { type: 'lxc' }, workers: undefined }));
  expect(world.events.filter(({ type }) => type === 'warning')).toEqual([]);

  const warnings = [];
  const { vmid, host } = world.proxmox.addGuest({
    vmid: 500,
    name: 'a',
    kind: 'lxc',
    running: false,
  });
  const effect = { kind: 'warn-task', message: 'You may need to enable nesting.' };
  world.proxmox.addFault({ method: 'POST', path: /\/start$/, effect });
  const options = { onWarning: (text) => warnings.push(text) };
  await world.withSession(({ client }) =>
    changePower(client, { vmid, host, type: 'lxc' }, 'start', options),
  );
  expect(warnings).toContain(effect.message);
});

it("shows the non-ASCII text of a task's log and result", async () => {
  const { simulator, client } = await simulated({});
  const vm = { host: 'pve1', type: 'qemu', vmid: 500 };
  simulator.addGuest({ vmid: vm.vmid, name: 'web' });
  const message = 'cannot open ‘données’ ✓';
  simulator.addFault({ method: 'POST', path: /\/stop$/, effect: { kind: 'fail-task', message } });
  expect(await failureOf(changePower(client, vm, 'stop'))).toMatchObject({
    reason: message,
    evidence: `TASK ERROR: ${message}`,
  });
  expect((await listRecentTasks(client, vm))[0].result).toBe(message);
});

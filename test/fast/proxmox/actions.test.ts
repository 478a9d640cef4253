import { describe, expect, test } from 'vitest';
import { agentExec, agentReadFile, listInterfaces } from '../../../src/proxmox/agent';
import { changePower, getConfig, getStatus } from '../../../src/proxmox/guests';
import { migrateGuest } from '../../../src/proxmox/migrate';
import { createSnapshot, listSnapshots, rollBackSnapshot } from '../../../src/proxmox/snapshots';
import { listRecentTasks } from '../../../src/proxmox/taskHistory';
import { readTaskLog } from '../../../src/proxmox/tasks';
import { createToken } from '../../../src/proxmox/token';
import { webUiUrl } from '../../../src/proxmox/webUi';
import { simulated } from './simulated';

const vm = { vmid: 104, host: 'pve2', type: 'qemu' };
const container = { vmid: 102, host: 'pve3', type: 'lxc' };

/** With the token that Slipway itself makes, which shows that its privileges are enough. */
async function start(pve, features) {
  const { simulator, connect, withToken } = await simulated({ pve, backend: undefined });
  const root = connect({ kind: 'password', ...simulator.rootLogin });
  return { simulator, client: withToken((await createToken(root, features)).token) };
}

describe.each([8, 9])('on PVE %i', (pve) => {
  test.each([vm, container])('a $type guest is rolled back and migrated', async (guest) => {
    const { simulator, client } = await start(pve, ['actions']);
    const loseReply = (path) =>
      simulator.addFault({ method: 'POST', path, effect: { kind: 'drop-reply' } });
    const { cores } = await getConfig(client, guest);
    loseReply(/snapshot$/);
    await createSnapshot(client, guest, { name: 'before', description: 'é *x*', withMemory: true });
    expect(await listSnapshots(client, guest)).toMatchObject([
      { name: 'before', description: 'é *x*', isCurrent: true, hasMemory: guest === vm },
    ]);
    simulator.changeGuest(guest.vmid, { cores: '7' });
    await rollBackSnapshot(client, guest, { name: 'before', start: true });
    expect((await getConfig(client, guest)).cores).toBe(cores);

    const other =
      guest === vm ? { ...vm, vmid: 100, host: 'pve1' } : { ...container, vmid: 103, host: 'pve1' };
    loseReply(/migrate$/);
    await migrateGuest(client, other, { target: 'pve2', online: true });
    expect((await getStatus(client, { ...other, host: 'pve2' })).status).toBe('running');
    const writes = simulator.requests.filter(
      ({ method, path }) => method === 'POST' && /(snapshot|migrate)$/.test(path),
    );
    expect(writes).toHaveLength(2);
  });

  test('the agent reports addresses, reads files and runs programs', async () => {
    const { client } = await start(pve, ['addresses', 'guestFiles', 'guestPrograms', 'actions']);
    for (const [guest, address] of [
      [vm, '192.0.2.24'],
      [container, '192.0.2.22'],
    ]) {
      expect(await listInterfaces(client, guest)).toContainEqual({
        name: 'eth0',
        mac: expect.stringMatching(/^bc:24:11/),
        addresses: [{ address, prefix: 24 }],
      });
    }
    const result = await agentExec(client, vm, ['sh', '-c', 'echo é😀 | tee /tmp/x; exit 3']);
    expect(result).toEqual({ exitCode: 3, stdout: 'é😀\n', stderr: '' });
    expect(await agentReadFile(client, vm, '/tmp/x')).toBe('é😀\n');
    expect(await agentReadFile(client, vm, '/nosuch')).toBeUndefined();
    expect((await agentExec(client, vm, ['nosuch'])).exitCode).toBe(127);

    for (const guest of [vm, container]) {
      await changePower(client, guest, 'stop');
      expect(await listInterfaces(client, guest)).toBeUndefined();
    }
  });

  test('a login without the agent is told the privilege of its version', async () => {
    const { client } = await start(pve, []);
    const privilege = pve === 8 ? 'VM.Monitor' : 'VM.GuestAgent.Audit';
    await expect(listInterfaces(client, vm)).rejects.toThrow(`lacks ${privilege}`);
  });
});

test("a guest's tasks come with their results and logs", async () => {
  const { simulator, client } = await start(9, ['actions']);
  await changePower(client, container, 'stop');
  simulator.addFault({ path: /stop$/, effect: { kind: 'fail-task', message: 'no luck' } });
  await expect(changePower(client, vm, 'stop')).rejects.toThrow('no luck');
  const tasks = await listRecentTasks(client, vm);
  expect(tasks).toMatchObject([{ type: 'qmstop', state: 'failed', result: 'no luck' }]);
  expect(await readTaskLog(client, tasks[0])).toContain('TASK ERROR: no luck');
  expect(await listRecentTasks(client, { host: 'pve3' })).toMatchObject([{ state: 'ok' }]);
});

test('a snapshot name that Proxmox would refuse is not sent', async () => {
  for (const name of ['', 'a', '1st', 'two words', 'current', 'x'.repeat(41)]) {
    await expect(createSnapshot(undefined, vm, { name })).rejects.toThrow(/name/);
  }
});

test('the web UI is opened at the resource', () => {
  const client = { activeEndpoint: 'https://pve:8006' };
  const targets = [vm, { host: 'pve1', storage: 'local' }, { host: 'pve1' }, undefined];
  expect(targets.map((target) => webUiUrl(client, target))).toEqual([
    'https://pve:8006/#v1:0:=qemu%2F104',
    'https://pve:8006/#v1:0:=storage%2Fpve1%2Flocal',
    'https://pve:8006/#v1:0:=node%2Fpve1',
    'https://pve:8006/',
  ]);
});

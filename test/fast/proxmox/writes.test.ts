// The rare turns of a write: other clients, late arrivals, and what failed tasks leave.
import { describe, expect, it } from 'vitest';
import { isLockTimeout, isVmidTaken, LostReplyError } from '../../../src/proxmox/errors';
import { changePower, createVm, destroyGuest, updateConfig } from '../../../src/proxmox/guests';
import { listBridges } from '../../../src/proxmox/network';
import { enableContent, uploadFile } from '../../../src/proxmox/storage';
import { waitForTask } from '../../../src/proxmox/tasks';
import { failureOf } from '../net/servers';
import { cannedProxmox, HANG_UP, refuse, upid } from './cannedProxmox';

const vm = { host: 'pve1', type: 'qemu', vmid: 100 };
const ended = (exitstatus) => ({ data: { status: 'stopped', exitstatus } });
const logOf = (...lines) => ({ data: lines.map((t, index) => ({ n: index + 1, t })) });
const listOf = (...upids) => ({ data: upids.map((id) => ({ upid: id })) });
const taken = refuse(500, "unable to create VM 100 - VM 100 already exists on node 'pve1'");
const notFree = refuse(400, 'Parameter verification failed.', {
  errors: { vmid: 'VM 100 already exists' },
});
const LOCKED = "can't lock file '/var/lock/pve-manager/pve-storage-local-lvm' - got timeout";

/** Each key is a pattern for "METHOD path"; a list gives its replies in turn, then the last. */
function scripted(routes) {
  const all = { ...routes, 'UPID.*/status$': routes['UPID.*/status$'] ?? ended('OK') };
  return cannedProxmox((call, count) => {
    const route = Object.entries(all).find(([pattern]) => new RegExp(pattern).test(call.line));
    const replies = [route?.[1] ?? refuse(501, 'not implemented')].flat();
    const reply = replies[Math.min(count, replies.length) - 1];
    return typeof reply === 'function' ? reply(call) : reply;
  });
}

describe('a task', () => {
  it(
    'is followed through an empty log, half a line and an outage, to its warnings',
    { tags: ['e2e'] },
    async () => {
      const running = { data: { status: 'running' } };
      const outage = Array(5).fill(refuse(595, 'Connection refused'));
      const { client, calls } = await scripted({
        'UPID.*/status$': [running, running, ...outage, ended('WARNINGS: 1')],
        '/log$': [logOf('no content'), logOf('one', 'two...'), logOf('two...OK', 'WARN: odd')],
      });
      const [lines, warnings] = [[], []];
      const options = { onLog: (line) => lines.push(line), onWarning: (t) => warnings.push(t) };
      await waitForTask(client, upid('download'), options);
      expect(lines).toEqual(['one', 'two...', 'two...OK', 'WARN: odd']);
      expect(warnings).toEqual(['odd']);
      const starts = calls.filter(({ path }) => path.endsWith('/log')).map((c) => c.params.start);
      expect(starts).toEqual(['0', '0', '1']);
    },
  );

  it('has a deadline', async () => {
    const { client } = await scripted({ 'UPID.*/status$': { data: { status: 'running' } } });
    const wait = waitForTask(client, upid('qmstart', 100), { timeoutMs: 50 });
    await expect(wait).rejects.toThrow(/Gave up waiting for the task qmstart 100 on pve1/);
  });
});

describe('creating a VM', () => {
  it(
    "does not take another run's VM for its own, even under the same token",
    { tags: ['e2e'] },
    async () => {
      const { client } = await scripted({
        POST: [HANG_UP, taken],
        '/tasks$': listOf(upid('qmcreate', 100)),
        '/config$': { data: { description: 'theirs' } },
      });
      const error = await failureOf(createVm(client, 'pve1', 100, { description: 'ours' }));
      expect(isVmidTaken(error)).toBe(true);
    },
  );

  it('knows its own first attempt when that arrives late', { tags: ['e2e'] }, async () => {
    const hasArrived = () => writes().length > 1;
    const { client, writes } = await scripted({
      POST: [refuse(596, 'Connection timed out'), taken],
      '/tasks$': () => (hasArrived() ? listOf(upid('qmcreate', 100)) : listOf()),
      '/config$': () =>
        hasArrived() ? { data: { description: 'ours' } } : refuse(500, 'it does not exist'),
    });
    await createVm(client, 'pve1', 100, { description: 'ours\n' });
    expect(writes()).toHaveLength(2);
  });

  it('after a lock time-out, deletes only the disk that its own task made', async () => {
    const [first, second] = [1, 2].map((pid) => upid('qmcreate', 100, { pid }));
    const { client, writes } = await scripted({
      POST: [{ data: first }, { data: second }],
      [`${first}/status`]: ended(`unable to create VM 100 - ${LOCKED}`),
      '/log$': logOf("scsi0: successfully created disk 'lvm:vm-100-disk-1,size=3G'"),
      '/content$': { data: [{ volid: 'lvm:vm-100-disk-0' }, { volid: 'lvm:vm-100-disk-1' }] },
      nextid: { data: 100 },
      DELETE: { data: upid('imgdel', '100@lvm') },
    });
    await createVm(client, 'pve1', 100, {});
    expect(writes().map(({ line }) => line)).toEqual([
      'POST /nodes/pve1/qemu',
      'DELETE /nodes/pve1/storage/lvm/content/lvm:vm-100-disk-1',
      'POST /nodes/pve1/qemu',
    ]);
  });
});

describe('destroying a guest', () => {
  const replaced = [{ data: { digest: 'ours' } }, { data: { digest: 'theirs' } }];

  it.each([
    ['a lost reply', HANG_UP, (error) => error instanceof LostReplyError],
    ['a lock time-out', refuse(500, LOCKED), isLockTimeout],
  ])(
    'is not repeated after %s if another guest has the VMID',
    { tags: ['e2e'] },
    async (_, reply, isExpected) => {
      const routes = { DELETE: reply, '/config$': replaced, nextid: notFree, '/tasks$': listOf() };
      const { client, writes } = await scripted(routes);
      expect(isExpected(await failureOf(destroyGuest(client, vm)))).toBe(true);
      expect(writes().map(({ params }) => params)).toEqual([{ purge: '1' }]);
    },
  );

  it('does not take a guest that moved for one that is gone', async () => {
    const missing = refuse(500, "Configuration file 'nodes/pve1/100.conf' does not exist");
    const { client } = await scripted({ '/config$': missing, nextid: notFree });
    await expect(destroyGuest(client, vm)).rejects.toThrow(/does not exist/);
  });
});

describe('after a lost reply', () => {
  it(
    "its own earlier task and others' tasks prove nothing, by the server's clock",
    { tags: ['e2e'] },
    async () => {
      const [earlier, later] = [1, 2].map((pid) => upid('qmreboot', 100, { pid }));
      const others = [upid('qmreboot', 100, { user: 'slipway@pve' }), upid('qmreboot', 101)];
      const headers = { date: new Date(1e12).toUTCString() };
      const { client, calls, writes } = await scripted({
        POST: [{ data: earlier }, HANG_UP, { data: later }],
        'UPID.*/status$': { ...ended('OK'), headers },
        '/tasks$': listOf(earlier, ...others),
        '/current$': { data: { status: 'running' }, headers },
      });
      await changePower(client, vm, 'reboot');
      await changePower(client, vm, 'reboot');
      expect(writes()).toHaveLength(3);
      const { since } = calls.find(({ params }) => 'since' in params).params;
      expect(Math.abs(since - 1e9)).toBeLessThan(60);
    },
  );

  it('an older file of the same name does not pass for the upload', { tags: ['e2e'] }, async () => {
    const { client, writes } = await scripted({
      POST: [HANG_UP, { data: upid('imgcopy', '', { pid: 2 }) }],
      '/tasks$': listOf(upid('imgcopy')),
      '/log$': logOf('target node: pve1', 'target file: /var/lib/vz/template/iso/b.iso'),
      '/content$': { data: [{ volid: 'local:iso/a.iso', size: 1 }] },
    });
    const file = { host: 'pve1', storage: 'local', content: 'iso', filename: 'a.iso' };
    await uploadFile(client, { ...file, read: () => Buffer.from('x') });
    expect(writes()).toHaveLength(2);
  });

  it("a container's settings show that they were changed", async () => {
    const after = { digest: 'b', tags: 'a;b', onboot: 1, net0: 'name=eth0,hwaddr=A,bridge=vmbr0' };
    const routes = { PUT: HANG_UP, '/config$': [{ data: { digest: 'a' } }, { data: after }] };
    const { client, writes } = await scripted(routes);
    const params = { tags: 'B,a', onboot: true, net0: 'bridge=vmbr0,name=eth0', delete: 'mp0' };
    await updateConfig(client, { ...vm, type: 'lxc' }, params);
    expect(writes()).toHaveLength(1);
  });

  it('a container is not given a second new disk', { tags: ['e2e'] }, async () => {
    const after = { data: { digest: 'b', mp0: 'lvm:vm-100-disk-1,mp=/data,size=1G' } };
    const routes = { PUT: HANG_UP, '/config$': [{ data: { digest: 'a' } }, after] };
    const { client, writes } = await scripted(routes);
    const update = updateConfig(client, { ...vm, type: 'lxc' }, { mp0: 'lvm:1,mp=/data' });
    await expect(update).rejects.toThrow(LostReplyError);
    expect(writes()).toHaveLength(1);
  });
});

it('waits for high availability to start a guest', async () => {
  const states = ['stopped', 'stopped', 'running'].map((status) => ({ data: { status } }));
  const routes = { POST: { data: upid('hastart', 100) }, '/tasks$': listOf(), '/current$': states };
  const { client, calls } = await scripted(routes);
  await changePower(client, vm, 'start');
  expect(calls.filter(({ path }) => path.endsWith('/current'))).toHaveLength(3);
});

it('finds a guest that high availability moved before starting it', async () => {
  const moved = { type: 'qemu', vmid: 100, node: 'pve2', status: 'running' };
  const { client, calls } = await scripted({
    POST: { data: upid('hastart', 100) },
    '/tasks$': listOf(),
    '/current$': refuse(500, "Configuration file 'nodes/pve1/qemu-server/100.conf' does not exist"),
    '/resources$': { data: [moved] },
  });
  await changePower(client, vm, 'start');
  expect(calls.at(-1).path).toBe('/cluster/resources');
});

it('leaves out a bridge whose configuration was never applied', async () => {
  const data = [
    { iface: 'vmbr0', type: 'bridge', active: 1 },
    { iface: 'vmbr1', type: 'bridge' },
    { iface: 'lan', type: 'vnet' },
  ];
  const { client } = await scripted({ '/network$': { data } });
  expect(await listBridges(client, 'pve1')).toEqual(['lan', 'vmbr0']);
});

it('keeps a content type that someone else enables at the same moment', async () => {
  const { client, writes } = await scripted({
    GET: [{ data: { content: 'iso', digest: 'a' } }, { data: { content: 'iso,x', digest: 'b' } }],
    PUT: [
      refuse(500, 'detected modified configuration - file changed by other user?'),
      { data: 1 },
    ],
  });
  await enableContent(client, 'local', 'import');
  expect(writes().at(-1).params).toEqual({ content: 'iso,x,import', digest: 'b' });
});

it('reads the file of a queued upload only when it is sent', async () => {
  let reads = 0;
  const readsAtEachUpload = [];
  const { client } = await scripted({
    POST: () => {
      readsAtEachUpload.push(reads);
      return { data: upid('imgcopy') };
    },
  });
  const read = () => Buffer.from(`file ${++reads}`);
  const place = { host: 'pve1', storage: 'local', content: 'iso' };
  const files = Array.from({ length: 9 }, (_, n) => ({ ...place, filename: `${n}.iso`, read }));
  await Promise.all(files.map((file) => uploadFile(client, file)));
  expect(readsAtEachUpload[0], 'one for each of the three workers').toBeLessThanOrEqual(3);
  expect(reads).toBe(9);
});

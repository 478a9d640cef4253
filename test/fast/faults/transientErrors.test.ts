import { describe, expect, it } from 'vitest';
import { changePower } from '../../../src/proxmox/guests';
import { CancelledError } from '../../../src/support/errors';
import { expectWholeLife, smallCluster, startWorld } from '../../support/world';
import { cannedProxmox, refuse, upid } from '../proxmox/cannedProxmox';

describe('a call', () => {
  it.each([
    'got no worker upid - start worker failed',
    "got strange worker upid ('UPID:pve1' != 'UPID:pve1:0001') - start worker failed",
    'starting worker failed: unable to create output file',
    'unable to fork worker - Resource temporarily unavailable',
    'user name not set',
    'cluster not ready - no quorum?',
    "create user failed: cfs-lock 'file-user_cfg' error: got lock request timeout",
  ])('is sent again after "%s"', async (reason) => {
    const { client, calls } = await cannedProxmox((_, count) =>
      count === 1 ? refuse(500, reason) : { data: 'done' },
    );
    expect(await client.post('/access/users')).toBe('done');
    expect(calls).toHaveLength(2);
  });

  it('is sent again while pmxcfs restarts only if it is a read', async () => {
    const reason = 'ipcc_send_rec[1] failed: Connection refused';
    const { client, writes } = await cannedProxmox((_, count) =>
      count === 1 ? refuse(500, reason) : { data: 'done' },
    );
    expect(await client.get('/version')).toBe('done');
    await expect(client.post('/access/users')).rejects.toThrow(reason);
    expect(writes()).toHaveLength(1);
  });

  it('can be cancelled between attempts', async () => {
    const stop = new AbortController();
    const { client } = await cannedProxmox((_, count) => {
      if (count === 2) stop.abort();
      return refuse(500, 'user name not set');
    });
    await expect(client.post('/access/users', {}, stop.signal)).rejects.toThrow(CancelledError);
  });

  it('is sent again when its task fails with a transient error', async () => {
    const { client, writes } = await cannedProxmox(({ method, path }, count) => {
      if (method === 'POST') return { data: upid('qmstop', '100', { pid: count }) };
      if (path.endsWith('/log')) return { data: [] };
      const exitstatus = writes().length === 1 ? 'user name not set' : 'OK';
      return { data: { status: 'stopped', exitstatus } };
    });
    await changePower(client, { host: 'pve1', vmid: 100, type: 'qemu' }, 'stop');
    expect(writes()).toHaveLength(2);
  });
});

it.each(['no-worker', 'no-user'])(
  'builds and destroys a cluster when each kind of write first fails with %s',
  { tags: ['e2e'] },
  async (kind) => {
    const world = await startWorld();
    const writes = [
      ['POST', /\/upload$/],
      ['POST', /\/download-url$/],
      ['POST', /\/config$/],
      ['PUT', /\/resize$/],
      ['POST', /\/status\/start$/],
      ['POST', /\/status\/stop$/],
      ['DELETE', /\/content\//],
      ['DELETE', /\/qemu\/\d+$/],
    ];
    const faults = writes.map(([method, path]) =>
      world.proxmox.addFault({ method, path, times: 2, effect: { kind } }),
    );
    await expectWholeLife(world, smallCluster(), 2);
    expect(faults.filter(({ hits }) => hits === 0)).toEqual([]);
  },
);

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { guestAddresses } from '../../../../src/machines/access/addresses';
import { findClusters } from '../../../../src/operations/clusters';
import { findGuest } from '../../../../src/machines/access/guest';
import { connectHost } from '../../../../src/machines/access/hostSsh';
import { listResources } from '../../../../src/proxmox/cluster';
import { describeError } from '../../../../src/support/errors';
import { smallCluster } from '../../../support/world';
import { failureOf } from '../../net/servers';
import { NO_HOST_SSH, startGuestWorld } from './guestWorld';

test('a guest is found by VMID or by a name that is its alone', async () => {
  const { connect, proxmox } = await startGuestWorld();
  const session = connect();
  proxmox.addGuest({ vmid: 200, name: 'nas' });
  proxmox.addGuest({ vmid: 201, name: '102' });
  expect((await findGuest(session, ' Gitea ')).vmid).toBe(104);
  expect((await findGuest(session, '102')).name).toBe('pihole');
  await expect(findGuest(session, 'nas')).rejects.toThrow('101 and 200 are all named nas');
  await expect(findGuest(session, '')).rejects.toThrow(
    'cannot see a guest with the VMID or name ""',
  );
});

test("addresses are the guest's own word, and else its settings", async () => {
  const { connect, ref, proxmox } = await startGuestWorld();
  expect(await guestAddresses(connect(), ref('pihole'))).toEqual(['192.0.2.22']);
  expect(await guestAddresses(connect(), ref('unifi'))).toEqual(['192.0.2.26']);
  proxmox.changeGuest(101, { ipconfig0: 'ip=192.0.2.99/24' });
  expect(await guestAddresses(connect(), ref('nas'))).toEqual(['192.0.2.21']);

  const auditor = connect({
    PROXMOX_VE_API_TOKEN: proxmox.tokenWith({ privileges: ['VM.Audit'] }),
  });
  expect(await guestAddresses(auditor, ref('nas'))).toEqual(['192.0.2.99']);
  proxmox.changeGuest(101, { ipconfig0: 'ip=dhcp' });
  await expect(guestAddresses(auditor, ref('nas'))).rejects.toThrow('lacks VM.GuestAgent.Audit');
});

test(
  'clusters are found by their records, which a refresh does not read again',
  { tags: ['e2e'] },
  async () => {
    const { connect, apply, guest, proxmox } = await startGuestWorld({ guests: 50 });
    await apply(
      smallCluster({
        workers: { general: { hosts: ['pve3'] } },
        controlPlane: { hosts: ['pve1'] },
      }),
    );
    const { description, tags } = guest('homelab-cp-1').config;
    proxmox.addGuest({ vmid: 200, name: 'a-clone', config: { description, tags } });
    const find = async (session) => findClusters(session, await listResources(session.client));
    const session = connect();
    const before = proxmox.requests.length;

    const expected = { name: 'homelab', machineNames: ['homelab-cp-1', 'homelab-general-1'] };
    expect(await find(session)).toMatchObject([{ ...expected, distribution: 'k3s' }]);
    expect(await find(session)).toMatchObject([expected]);
    expect(proxmox.requests.length - before).toBe(2 + 3);

    await proxmox.setHostOnline('pve3', false);
    expect((await find(session))[0].machines[1].record.name).toBe('homelab-general-1');
    expect((await find(connect()))[0].machines[1].problem).toBe('its host is offline');
  },
);

describe('SSH to a host', () => {
  test.each([
    [NO_HOST_SSH, /host key is not in.*\n.*SLIPWAY_KNOWN_HOSTS/],
    [{ SLIPWAY_HOST_KEY_FILE: undefined }, /none of the SSH keys.*\n.*SLIPWAY_HOST_KEY_FILE/],
    [{ SLIPWAY_HOST_ADDRESSES: 'pve2' }, /does not name a host.*\n.*pve2=ADDRESS/],
    [{ SLIPWAY_HOST_ADDRESSES: 'pve2=a b' }, /not in the form \[user@\]host/],
  ])('with %j says what to set', async (changes, message) => {
    const { connect } = await startGuestWorld();
    expect(describeError(await failureOf(connectHost(connect(changes), 'pve2')))).toMatch(message);
  });

  test("goes to the endpoint's own name, unless another machine is there", async () => {
    const { connect, env, writeSshFile } = await startGuestWorld();
    const session = connect({ SLIPWAY_HOST_ADDRESSES: undefined });
    const ports = readFileSync(env.SLIPWAY_KNOWN_HOSTS, 'utf8').match(/(?<=\]:)\d+/g);
    writeSshFile('config', `Host 127.0.0.1\n  Port ${ports[0]}\n  User someone\n`);
    const ssh = await connectHost(session, 'pve1');
    expect((await ssh.exec('whoami', { timeoutMs: 30_000 })).stdout).toBe('root\n');
    ssh.close();
    writeSshFile('config', `Host 127.0.0.1\n  Port ${ports[1]}\n`);
    await expect(connectHost(session, 'pve1')).rejects.toThrow('a different machine, named "pve2"');
  });
});

test(
  'slipway console takes keys from a pipe, and leaves when they have been answered',
  { tags: ['e2e'] },
  async () => {
    const { env } = await startGuestWorld();
    const child = spawn(process.execPath, ['dist/cli.js', 'console', 'nas', '--json'], {
      env: { ...env, SystemRoot: process.env.SystemRoot },
    });
    const ended = Promise.all([text(child.stdout), once(child, 'close')]);
    let shown = '';
    child.stderr.on('data', (bytes) => {
      shown += bytes;
      if (shown.includes('\r\nnas\r\n')) child.stdin.end();
    });
    child.stdin.write('demo\rdemo\rhostname\r');
    const [stdout, [status]] = await ended;
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toEqual({
      vmid: 101,
      output: expect.stringContaining('\r\nnas\r\n'),
    });
  },
);

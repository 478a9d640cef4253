import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { UnreachableError } from '../../../src/net/errors';
import { ChangedCertificateError } from '../../../src/net/tls';
import { ProxmoxClient } from '../../../src/proxmox/client';
import { getVersion } from '../../../src/proxmox/cluster';
import { LostReplyError } from '../../../src/proxmox/errors';
import { peersOf } from '../../../src/proxmox/failover';
import { getPermissions } from '../../../src/proxmox/permissions';
import { privilegesFor } from '../../../src/proxmox/privileges';
import { createToken, pveumCommands } from '../../../src/proxmox/token';
import { allPrivileges } from '../../../src/simulator/access/roles';
import { failureOf } from '../net/servers';
import { simulated } from './simulated';

const eventually = (read) => expect.poll(read, { timeout: 30_000 });

// macOS has only one loopback address.
describe.skipIf(process.platform === 'darwin')('with the entry host down', () => {
  async function cluster() {
    const { simulator, client } = await simulated({ listenOnEveryHost: true });
    const peers = await client.learnPeers();
    return { simulator, client, peers };
  }

  test('stored peers take reads and writes, until the entry host is back', async () => {
    const { simulator, client: first, peers } = await cluster();
    expect(peers.map(({ name }) => name).sort()).toEqual(['pve2', 'pve3']);
    await simulator.setHostOnline('pve1', false);
    const client = new ProxmoxClient({
      endpoint: first.endpoint,
      fingerprint: simulator.env.PROXMOX_VE_FINGERPRINT,
      credentials: { kind: 'password', ...simulator.login },
      peers: JSON.parse(JSON.stringify(peers)),
    });
    onTestFinished(() => client.close());
    await Promise.all(Array.from({ length: 10 }, () => getVersion(client)));
    await client.post('/nodes/pve2/qemu/101/status/stop');
    expect(peers.map(({ endpoint }) => endpoint)).toContain(client.activeEndpoint);
    expect(await client.learnPeers()).toEqual(peers);

    await simulator.setHostOnline('pve1', true);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 61_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    await getVersion(client);
    await eventually(() => client.activeEndpoint).toBe(client.endpoint);
  });

  test('a peer with another certificate is sent nothing', { tags: ['e2e'] }, async () => {
    const { simulator, client } = await cluster();
    await simulator.setHostOnline('pve1', false);
    await Promise.all(['pve2', 'pve3'].map((host) => simulator.replaceCertificate(host)));
    const before = simulator.requests.length;
    const error = await failureOf(getVersion(client));
    expect(error).toBeInstanceOf(UnreachableError);
    expect(error.evidence).toContain('does not match the pinned fingerprint');
    expect(simulator.requests).toHaveLength(before);
  });

  test('is not what a changed certificate or a lost reply means', async () => {
    const { simulator, client } = await cluster();
    simulator.addFault({ method: 'POST', path: /stop$/, effect: { kind: 'drop-reply' } });
    await expect(client.post('/nodes/pve2/qemu/101/status/stop')).rejects.toThrow(LostReplyError);
    expect(simulator.requests.filter(({ method }) => method === 'POST')).toHaveLength(1);

    await simulator.replaceCertificate();
    const before = simulator.requests.length;
    await expect(getVersion(client)).rejects.toThrow(ChangedCertificateError);
    expect(simulator.requests).toHaveLength(before);
  });
});

test("peers have Proxmox's own port unless the endpoint is a host's own address", () => {
  const members = [
    { name: 'a', address: '192.0.2.1', isEntry: true },
    { name: 'b', address: '2001:db8::2', isEntry: false },
    { name: 'unvouched', address: '192.0.2.3', isEntry: false },
  ];
  const endpoints = (entry) =>
    peersOf(entry, members, new Map([['b', 'AB']])).map((p) => p.endpoint);
  expect(endpoints('https://pve.example.com:8443')).toEqual(['https://[2001:db8::2]:8006']);
  expect(endpoints('https://192.0.2.1:8443')).toEqual(['https://[2001:db8::2]:8443']);
});

test('an idle login renews its ticket, and never asks for a code by itself', async () => {
  const { simulator, connect } = await simulated({});
  const login = simulator.addUser('careful@pve', { totp: true });
  const askTotp = vi.fn(async () => simulator.totpCode(login.username));
  const timers = vi.spyOn(globalThis, 'setInterval');
  onTestFinished(() => timers.mockRestore());
  const client = connect({ kind: 'password', ...login, askTotp });
  await getVersion(client);
  const [renew] = timers.mock.calls.findLast(([, pause]) => pause === 15 * 60_000);
  const tickets = () => simulator.requests.filter(({ path }) => path.endsWith('/ticket'));
  async function idle(seconds, status) {
    const before = tickets().length;
    simulator.ageTickets(seconds);
    renew();
    await eventually(() => tickets().slice(before)).toMatchObject([{ status }]);
    // Lets the reply arrive, by making a longer round trip after it.
    await connect({ kind: 'password', ...simulator.login }).get('/version');
  }

  for (let hour = 0; hour < 3; hour++) await idle(3600, 200);
  await getVersion(client);
  await idle(3 * 3600, 401);
  expect(askTotp).toHaveBeenCalledTimes(1);
});

describe.each([8, 9])('a least-privilege token on PVE %i', (pve) => {
  test('holds the table, under new names each time', async () => {
    const { simulator, connect, withToken } = await simulated({ pve });
    const root = connect({ kind: 'password', ...simulator.rootLogin });
    const [full, viewer] = [await createToken(root), await createToken(root, [])];
    expect([full.id, viewer.id]).toEqual(['slipway2@pve!slipway', 'slipway3@pve!slipway']);
    for (const [{ token }, features] of [[full], [viewer, []]]) {
      const permissions = await getPermissions(withToken(token));
      const heldOn = (path) =>
        allPrivileges(pve)
          .filter((privilege) => permissions.has(privilege, path))
          .sort();
      const table = privilegesFor({ major: pve }, features);
      expect(heldOn('/nodes/pve1')).toEqual(table);
      // There it would allow every change to high availability.
      expect(heldOn('/')).toEqual(table.filter((privilege) => privilege !== 'Sys.Console'));
    }
    expect(privilegesFor({ major: pve })).not.toContain('Sys.Modify');
  });

  test('leaves nothing behind when it cannot be made', async () => {
    const { simulator, connect } = await simulated({ pve });
    const root = connect({ kind: 'password', ...simulator.rootLogin });
    const accounts = () =>
      Promise.all(['roles', 'users'].map((list) => root.get(`/access/${list}`)));
    const before = await accounts();
    const effect = { kind: 'status', status: 500, when: 'before' };
    simulator.addFault({ method: 'PUT', path: /acl$/, effect });
    await expect(createToken(root)).rejects.toThrow('No token was created');
    expect(await accounts()).toEqual(before);
  });
});

test('the manual has the pveum commands as they are made', () => {
  const manual = readFileSync('docs/connecting.md', 'utf8').replace(/\\\r?\n +/g, '');
  for (const command of pveumCommands({ major: 9 })) expect(manual).toContain(command);
});

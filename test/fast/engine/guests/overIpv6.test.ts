// Proxmox, its hosts and a jump host at an IPv6 address.
import { renameSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { connectHost } from '../../../../src/machines/access/hostSsh';
import { openConsole } from '../../../../src/machines/access/terminals';
import { directDialer, jumpDialer } from '../../../../src/net/dialer';
import { ChangedCertificateError, clientCertificateDispatcher } from '../../../../src/net/tls';
import { withoutSecrets } from '../../../../src/operations/doctor/report';
import { expectWholeLife, smallCluster } from '../../../support/world';
import { issue, listen, serveHttps, serveSsh, temporaryFile } from '../../net/servers';
import { screenOf, startGuestWorld } from './guestWorld';

const LONG = '0:0:0:0:0:0:0:1';

/** The port on ::1 that leads to this one on 127.0.0.1. */
async function onIpv6({ port }) {
  const relay = net.createServer((socket) => {
    socket.pipe(net.connect(port, '127.0.0.1').on('error', () => socket.destroy())).pipe(socket);
  });
  return (await listen(relay, '::1')).port;
}

test(
  'a cluster with a container is built and destroyed through it',
  { tags: ['e2e'] },
  async () => {
    const world = await startGuestWorld({ listenAddress: '::1' });
    expect(world.env.PROXMOX_VE_ENDPOINT).toContain('[::1]:');
    await expectWholeLife(world, smallCluster({ defaults: { type: 'lxc' } }), 2);
  },
);

test('the pin, a console and SSH to a host work, however the address is spelled', async () => {
  const { connect, ref, env } = await startGuestWorld({ listenAddress: '::1' });
  const session = connect({
    PROXMOX_VE_ENDPOINT: env.PROXMOX_VE_ENDPOINT.replace('::1', LONG),
    SLIPWAY_HOST_ADDRESSES: env.SLIPWAY_HOST_ADDRESSES.replaceAll('::1', LONG),
  });
  const { type } = await screenOf((options) => openConsole(session, ref('nas'), options));
  await type('\r', 'login: ');

  const ssh = await connectHost(session, 'pve2');
  onTestFinished(() => ssh.close());
  expect((await ssh.exec('hostname', { timeoutMs: 20_000 })).stdout).toContain('pve2');

  const { client } = connect({ PROXMOX_VE_FINGERPRINT: (await issue('other')).fingerprint });
  await expect(client.get('/version')).rejects.toThrow(ChangedCertificateError);
});

test('a certificate is checked against the address', async () => {
  const issuer = await issue('authority');
  const ask = async (name) => {
    const port = await onIpv6(await serveHttps(await issue('pve', { issuer, names: [name] })));
    const dispatcher = clientCertificateDispatcher({ dialer: directDialer, ca: issuer.cert });
    onTestFinished(() => dispatcher.destroy());
    const reply = await dispatcher.request({
      origin: `https://[::1]:${port}`,
      path: '/',
      method: 'GET',
    });
    return reply.body.text();
  };
  expect(await ask('::1')).toBe('hello');
  await expect(ask('::2')).rejects.toThrow('issued for another name or address');
});

test('a jump host is found in known_hosts, with brackets or without', async () => {
  const server = await serveSsh();
  const port = await onIpv6(server);
  const guest = await listen(net.createServer((socket) => socket.end('hi')));
  const config = temporaryFile(`Port ${port}\n`);
  const sshFolder = dirname(config);
  renameSync(config, join(sshFolder, 'config'));
  writeFileSync(join(sshFolder, 'known_hosts'), `[::1]:${port} ${server.host.publicKey}\n`);
  writeFileSync(join(sshFolder, 'id_ed25519'), server.user.privateKey);
  for (const jumpHost of [`me@[::1]:${port}`, `ssh://[${LONG}]:${port}`, 'me@::1']) {
    const dialer = jumpDialer(jumpHost, { sshFolder, agentSocket: '' });
    onTestFinished(() => dialer.close());
    expect(await text(await dialer.dial('guest.test', guest.port))).toBe('hi');
  }
});

test("the doctor's report hides IPv6 addresses, and no other text with colons", () => {
  const connection = {
    endpoint: '2001:db8::10',
    credentials: { kind: 'token', token: 'u@pve!t=xyz' },
  };
  const summary = '[2001:db8::10]:8006, [fd00::2]:22 and 2001:db8::11: at 10:20:30 in PVE::API2';
  const [finding] = withoutSecrets([{ check: 'SSH', verdict: 'failed', summary }], connection);
  expect(finding.summary).toBe(
    '<address>:8006, [<address>]:22 and <address>: at 10:20:30 in PVE::API2',
  );
});

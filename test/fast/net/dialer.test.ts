import { createHmac } from 'node:crypto';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { directDialer, jumpDialer, proxyDialer, UnreachableError } from '../../../src/net/dialer';
import { sendRequest } from '../../../src/net/http';
import { knownHostKeys } from '../../../src/net/knownHosts';
import { createDialer } from '../../../src/net/route';
import { connectSsh } from '../../../src/net/ssh';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { trustedDispatcher } from '../../../src/net/tls';
import { describeError, SlipwayError } from '../../../src/support/errors';
import {
  closedPort,
  failureOf,
  finish,
  issue,
  listen,
  serveHttps,
  serveProxy,
  serveSsh,
  temporaryFile,
} from './servers';

async function cannedProxy(...pieces) {
  const answer = (socket) =>
    socket.once('data', async () => {
      for (const piece of pieces) {
        socket.write(piece);
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
      socket.end();
    });
  return `127.0.0.1:${(await listen(net.createServer(answer))).port}`;
}

async function jumpRoute(more = {}) {
  const server = await serveSsh();
  const dialer = createDialer({
    jumpHost: `admin@127.0.0.1:${server.port}`,
    knownHostsFile: temporaryFile(`[127.0.0.1]:${server.port} ${server.host.publicKey}\n`),
    keyFile: temporaryFile(`\uFEFF${server.user.privateKey.replaceAll('\n', '\r\n')}`),
    agentSocket: '',
    ...(typeof more === 'function' ? more(server) : more),
  });
  onTestFinished(() => dialer.close());
  return { server, dialer };
}

it('names the address that refuses a direct connection', async () => {
  const port = await closedPort();
  const error = await failureOf(directDialer.dial('127.0.0.1', port));
  expect(error).toBeInstanceOf(UnreachableError);
  expect(error.message).toBe(`Cannot reach 127.0.0.1:${port}: the connection was refused.`);
});

describe('a proxy', () => {
  it.each([
    [['HTTP/1.1 200 OK\r\n\r\nSSH-2.0-x\r\n']],
    [['HTTP/1.0 200 OK\r\nVia: a\r', '\n\r', '\nSSH-', '2.0-x\r\n']],
    [['HTTP/1.1 200 OK\r\n\r\n', 'SSH-2.0-x\r\n']],
  ])('loses no byte that follows its reply: %j', async (pieces) => {
    const stream = await proxyDialer(await cannedProxy(...pieces)).dial('guest.test', 22);
    expect(await text(stream)).toBe('SSH-2.0-x\r\n');
  });

  it('is sent the login from its address, which no error repeats', async () => {
    const proxy = await serveProxy();
    const dialer = proxyDialer(proxy.url.replace('//', '//me:p%40ss@'));
    const error = await failureOf(dialer.dial('guest.test', await closedPort()));
    expect(proxy.requests[0].headers['proxy-authorization']).toBe(`Basic ${btoa('me:p@ss')}`);
    expect(error).toBeInstanceOf(UnreachableError);
    expect(describeError(error)).not.toMatch(/p(@|%40)ss/);
  });

  it('that refuses is not taken for a guest that is still booting', async () => {
    const url = await cannedProxy('HTTP/1.1 407 Login\r\n\r\n');
    const error = await failureOf(proxyDialer(url).dial('guest.test', 22));
    expect(error.constructor).toBe(SlipwayError);
    expect(error.hint).toContain('credentials');
  });

  it('that hangs up, a wrong scheme and a host with a line break all fail in words', async () => {
    const dialer = proxyDialer(await cannedProxy());
    await expect(dialer.dial('guest.test', 22)).rejects.toThrow(UnreachableError);
    await expect(dialer.dial('a\r\nX: y', 22)).rejects.toThrow(/not a host name/);
    expect(() => proxyDialer('socks5://127.0.0.1:1')).toThrow(/not an HTTP proxy/);
  });
});

describe.each([
  ['a proxy', async () => createDialer({ guestProxy: (await serveProxy()).url })],
  ['a jump host', async () => (await jumpRoute()).dialer],
  ['both', async () => (await jumpRoute({ guestProxy: (await serveProxy()).url })).dialer],
])('a route through %s', (_, makeDialer) => {
  it('carries SSH', async () => {
    const { port, host, user } = await serveSsh((channel) => finish(channel, 0, 'hello'));
    const keys = { hostKeys: [host.publicKey], privateKeys: [user.privateKey] };
    const dialer = await makeDialer();
    const session = await connectSsh({ dialer, host: 'guest.test', port, user: 'me', ...keys });
    expect((await session.exec('x', { timeoutMs: 20_000 })).stdout).toBe('hello');
    session.close();
  });

  it('carries HTTPS, also after the server closed a connection', async () => {
    const identity = await issue('guest');
    const { port } = await serveHttps(identity, (request, reply) => {
      reply.setHeader('connection', request.url.slice(1)).end('x'.repeat(500_000));
    });
    const { fingerprint } = identity;
    const dispatcher = trustedDispatcher({ dialer: await makeDialer(), fingerprint });
    for (const mode of ['keep-alive', 'close', 'keep-alive']) {
      const url = new URL(`https://guest.test:${port}/${mode}`);
      const reply = await sendRequest({ dispatcher, url, timeoutMs: 20_000, maxBytes: 1e6 });
      expect(reply.body).toHaveLength(500_000);
    }
  });

  it('reports a closed port as unreachable', async () => {
    const dialing = (await makeDialer()).dial('guest.test', await closedPort());
    await expect(dialing).rejects.toThrow(UnreachableError);
  });
});

describe('a jump host', () => {
  it('is logged in to once, and again after the connection drops', async () => {
    const { server, dialer } = await jumpRoute();
    const { port } = await listen(net.createServer((socket) => socket.end('hi')));
    const greet = async () => text(await dialer.dial('guest.test', port));
    expect(await Promise.all([greet(), greet(), greet()])).toEqual(['hi', 'hi', 'hi']);
    expect(server.sockets).toHaveLength(1);
    server.dropAll();
    expect(await vi.waitFor(greet, 20_000)).toBe('hi');
    expect(server.sockets).toHaveLength(2);
  });

  it.each([
    ['unknown', () => '', /host key is not in/],
    ['changed', (port) => `[127.0.0.1]:${port} ${generateSshKeyPair('').publicKey}`, /expected/],
  ])('whose key is %s is refused', async (_, knownHosts, message) => {
    const { server, dialer } = await jumpRoute(({ port }) => ({
      knownHostsFile: temporaryFile(knownHosts(port)),
    }));
    const error = await failureOf(dialer.dial('guest.test', 22));
    expect(error.constructor).toBe(SlipwayError);
    expect(error.message).toMatch(message);
    expect(server.logins).toEqual([]);
  });

  it.each(['', 'a b', 'host:0', 'host:70000', 'me:secret@host'])('%j is refused', (jumpHost) => {
    expect(() => jumpDialer(jumpHost)).toThrow('not in the form [user@]host[:port]');
  });
});

it('reads known_hosts as OpenSSH does', async () => {
  const salt = Buffer.alloc(20, 7);
  const hash = createHmac('sha1', salt).update('[a.test]:2222').digest('base64');
  const lines = [
    '# a.test type COMMENT',
    'b.test,A.test type PLAIN a comment',
    `|1|${salt.toString('base64')}|${hash} type HASHED`,
    '*.test,!b.test type WILD',
    '?.test type REVOKED',
    '@revoked * type REVOKED',
    '@cert-authority * type AUTHORITY',
  ];
  const file = temporaryFile(Buffer.from(`\uFEFF${lines.join('\r\n')}`, 'utf16le'));
  const keys = (host, port) => knownHostKeys([`${file}.missing`, file], host, port);
  expect(await keys('a.test', 22)).toEqual(['type PLAIN', 'type WILD']);
  expect(await keys('b.test', 22)).toEqual(['type PLAIN']);
  expect(await keys('A.test', 2222)).toEqual(['type HASHED']);
  expect(await keys('axtest', 22)).toEqual([]);
});

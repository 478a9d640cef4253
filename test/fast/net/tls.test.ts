import { execFile } from 'node:child_process';
import http from 'node:http';
import net from 'node:net';
import { promisify } from 'node:util';
import { describe, expect, it, vi } from 'vitest';
import { directDialer, proxyDialer, UnreachableError } from '../../../src/net/dialer';
import { NoReplyError } from '../../../src/net/errors';
import { normalizeFingerprint } from '../../../src/net/fingerprint';
import { sendRequest } from '../../../src/net/http';
import {
  ChangedCertificateError,
  clientCertificateDispatcher,
  probeCertificate,
  trustedDispatcher,
  UntrustedCertificateError,
} from '../../../src/net/tls';
import { CancelledError } from '../../../src/support/errors';
import { failureOf, issue, listen, serveHttps, serveProxy, temporaryFile } from './servers';

const authority = await issue('authority');
const identity = await issue('pve1', { issuer: authority, names: ['127.0.0.1', 'api.test'] });
const stranger = await issue('stranger', { names: ['127.0.0.1'] });

async function get(dispatcher, url, more = {}) {
  const request = { dispatcher, url: new URL(url), timeoutMs: 20_000, maxBytes: 1000, ...more };
  return (await sendRequest(request)).body.toString();
}

const pinned = (fingerprint, dialer = directDialer) => trustedDispatcher({ dialer, fingerprint });

describe('a pinned certificate', () => {
  it('is accepted on every new connection', async () => {
    const server = await serveHttps(identity);
    const dispatcher = pinned(identity.fingerprint);
    for (let count = 0; count < 3; count++) {
      expect(await get(dispatcher, server.url, { reset: true })).toBe('hello');
    }
    expect(server.sockets).toHaveLength(3);
    expect(Buffer.concat(server.received).toString()).toContain('GET /');
  });

  it.each([
    ['a wrong pin', stranger.fingerprint, ChangedCertificateError, /does not match the pinned/],
    ['no pin', undefined, UntrustedCertificateError, /is not trusted/],
  ])('with %s, nothing is sent', async (_, pin, type, message) => {
    const server = await serveHttps(identity);
    const error = await failureOf(get(pinned(pin), server.url, { headers: { secret: 'x' } }));
    expect(error.constructor).toBe(type);
    expect(error.message).toMatch(message);
    expect(error.fingerprint).toBe(identity.fingerprint);
    await vi.waitFor(() => expect(server.sockets[0].destroyed).toBe(true), 10_000);
    expect(server.received).toEqual([]);
  });

  it('is checked through a proxy, also for an IPv6 address', async () => {
    const [server, proxy] = [await serveHttps(identity), await serveProxy()];
    const url = `https://[2001:db8::1]:${server.port}`;
    expect(await get(pinned(identity.fingerprint, proxyDialer(proxy.url)), url)).toBe('hello');
    expect(proxy.requests[0].url).toBe(`[2001:db8::1]:${server.port}`);
    const wrong = pinned(stranger.fingerprint, proxyDialer(proxy.url));
    await expect(get(wrong, url)).rejects.toThrow(ChangedCertificateError);
  });

  it('may be spelt in any usual way', () => {
    const pin = identity.fingerprint;
    const bare = pin.replaceAll(':', '').toLowerCase();
    const spaced = ` "${pin.replaceAll(':', ' ')}"\r\n`;
    for (const spelling of [pin, bare, spaced, `sha256:${bare}`, `sha256 Fingerprint=${pin}`]) {
      expect(normalizeFingerprint(spelling)).toBe(pin);
    }
    expect(() => pinned(pin.slice(0, 59))).toThrow(/not a SHA-256 fingerprint/);
  });
});

it('trusts the authorities of the system, for the right name only', async () => {
  const good = await serveHttps(identity);
  const misnamed = await serveHttps(await issue('x', { issuer: authority, names: ['x.test'] }));
  const script = `
    const { trustedDispatcher, probeCertificate } = require('./src/net/tls.ts');
    const dispatcher = trustedDispatcher({ dialer: require('./src/net/dialer.ts').directDialer });
    const look = async (url) => [
      (await probeCertificate(url)).trustedBySystem,
      await require('undici').request(url, { dispatcher }).then((r) => r.body.text(), (e) => e.message),
    ];
    Promise.all(process.argv.slice(1).map(look)).then((all) => console.log(JSON.stringify(all)));`;
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--require', 'tsx/cjs', '-e', script, good.url, misnamed.url],
    { env: { ...process.env, NODE_EXTRA_CA_CERTS: temporaryFile(authority.cert) } },
  );
  expect(JSON.parse(stdout)).toEqual([
    [true, 'hello'],
    [false, expect.stringContaining('issued for another name')],
  ]);
});

describe('probing', () => {
  it('describes the certificate and sends no request', async () => {
    const server = await serveHttps(identity);
    const facts = await probeCertificate(server.url);
    const { fingerprint } = identity;
    expect(facts).toMatchObject({ fingerprint, subject: 'pve1', trustedBySystem: false });
    expect(Math.round((facts.expiresAt.getTime() - Date.now()) / 86_400_000)).toBe(30);
    expect(server.received).toEqual([]);
  });

  it('says when the port does not speak TLS', async () => {
    const { port } = await listen(http.createServer());
    const error = await failureOf(probeCertificate(`https://127.0.0.1:${port}`));
    expect(error).toBeInstanceOf(UnreachableError);
    expect(error.message).toContain('does not use TLS');
  });
});

describe('a client certificate', () => {
  const greet = (request, reply) => reply.end(request.socket.getPeerCertificate().subject.CN);
  const trusting = (more) =>
    clientCertificateDispatcher({ dialer: directDialer, ca: authority.cert, ...more });

  it('is shown to a server that the authority vouches for', async () => {
    const { cert, key } = await issue('admin', { issuer: authority });
    const server = await serveHttps(identity, greet, { requestCert: true, ca: authority.cert });
    expect(await get(trusting({ cert, key }), server.url)).toBe('admin');
    expect(await get(trusting({ cert, key, serverName: 'api.test' }), server.url)).toBe('admin');
  });

  it('refuses another authority, name or address, and an expired certificate', async () => {
    const proxy = await serveProxy();
    const server = await serveHttps(identity);
    const old = await issue('old', { issuer: authority, names: ['127.0.0.1'], days: -1 });
    const elsewhere = `https://192.0.2.9:${server.port}`;
    for (const [options, url, message] of [
      [{ ca: stranger.cert }, server.url, /no trusted authority/],
      [{ serverName: 'other.test' }, server.url, /another name/],
      [{ dialer: proxyDialer(proxy.url) }, elsewhere, /another name or address/],
      [{}, (await serveHttps(old)).url, /expired/],
    ]) {
      await expect(get(trusting(options), url)).rejects.toThrow(message);
    }
    expect(server.received).toEqual([]);
  });

  it('is refused in words when it is damaged', () => {
    expect(() => trusting({ cert: identity.cert, key: stranger.key })).toThrow(/Cannot use/);
  });
});

describe('a request', () => {
  it('ends at its deadline, at its size limit, and when the link breaks', async () => {
    const server = await serveHttps(identity, (request, reply) => {
      if (request.url === '/large') reply.end('x'.repeat(2000));
      if (request.url === '/broken') reply.write('half', () => reply.destroy());
    });
    const dispatcher = pinned(identity.fingerprint);
    await expect(get(dispatcher, server.url, { timeoutMs: 200 })).rejects.toThrow(/gave up/);
    await expect(get(dispatcher, `${server.url}/large`)).rejects.toThrow(/is over/);
    await expect(get(dispatcher, `${server.url}/broken`)).rejects.toThrow(NoReplyError);
  });

  it('can be cancelled during the handshake', async () => {
    const controller = new AbortController();
    const { port } = await listen(net.createServer(() => controller.abort()));
    const { signal } = controller;
    const request = get(pinned(identity.fingerprint), `https://127.0.0.1:${port}`, { signal });
    await expect(request).rejects.toThrow(CancelledError);
  });
});

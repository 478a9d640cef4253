import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { downloadText, mirrorUrl } from '../../../src/net/download';
import { downloadFile } from '../../../src/net/downloadFile';
import * as tlsSocket from '../../../src/net/tlsSocket';
import { CancelledError, describeError } from '../../../src/support/errors';
import { overrideProxy } from '../../../src/support/proxyOverrides';
import {
  closedPort,
  failureOf,
  issue,
  listen,
  serveHttps,
  serveProxy,
  temporaryFile,
} from './servers';

afterEach(() => {
  overrideProxy(() => ({}));
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

async function serveFiles() {
  const server = http.createServer(({ url, headers }, reply) => {
    const redirects = { '/moved': '/file', '/loop': '/loop', '/local': 'file:///x' };
    if (redirects[url]) return reply.writeHead(302, { location: redirects[url] }).end();
    if (url.endsWith('/missing')) return reply.writeHead(404).end();
    if (url === '/gone') return reply.writeHead(410, { location: '/file' }).end();
    if (url === '/large') return reply.end(Buffer.alloc(9 * 2 ** 20));
    reply.end(`\uFEFF${url} ${headers.authorization ?? ''}`.trimEnd());
  });
  const { port } = await listen(server);
  return { port, url: `http://127.0.0.1:${port}` };
}

function setProxy(proxy, exceptions = '') {
  for (const name of ['https_proxy', 'http_proxy', 'HTTPS_PROXY', 'HTTP_PROXY']) {
    vi.stubEnv(name, proxy);
  }
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, exceptions);
}

it('puts the host and the path after the mirror', () => {
  const url = 'https://example.com/v1%2Bk3s1/k3s?a=1';
  expect(mirrorUrl(url, 'http://m.test/x/')).toBe('http://m.test/x/example.com/v1%2Bk3s1/k3s?a=1');
  expect(mirrorUrl(url, undefined)).toBe(url);
  expect(() => mirrorUrl(url, 'm.test')).toThrow(/mirror is not an http/);
});

async function throughFile(url, options = {}) {
  const file = temporaryFile('');
  const digest = await downloadFile({ url, file, maxBytes: 8 * 2 ** 20, ...options });
  expect(digest).toBe(createHash('sha256').update(readFileSync(file)).digest('hex'));
  return new TextDecoder().decode(readFileSync(file));
}

describe.each([
  ['text', downloadText],
  ['a file', throughFile],
])('downloading %s', (_kind, get) => {
  it('follows redirects, within limits', async () => {
    const { url } = await serveFiles();
    expect(await get(`${url}/moved`)).toBe('/file');
    await expect(get(`${url}/loop`)).rejects.toThrow(/more than 10 times/);
    await expect(get(`${url}/local`)).rejects.toThrow(/not an http/);
    await expect(get(`${url}/gone`)).rejects.toThrow(/responded with 410 Gone/);
    await expect(get(`${url}/large`)).rejects.toThrow(/is over 8 MiB/);
  });

  it("uses a mirror's login and keeps it out of errors", async () => {
    const mirror = (await serveFiles()).url.replace('//', '//me:secret@');
    const text = await get('https://example.com/a', { mirror });
    expect(text).toBe(`/example.com/a Basic ${btoa('me:secret')}`);
    const error = await failureOf(get('https://example.com/missing', { mirror }));
    expect(error.message).toMatch(/example.com\/missing.*404 Not Found/);
    expect(describeError(error)).not.toContain('secret');
  });

  it('goes through HTTPS_PROXY and still checks the certificate', async () => {
    const [server, proxy] = [await serveHttps(await issue('files.test')), await serveProxy()];
    setProxy(proxy.url);
    const download = get(`https://files.test:${server.port}/a`);
    await expect(download).rejects.toThrow(/self.signed/);
    expect(proxy.requests.map((request) => request.url)).toEqual([`files.test:${server.port}`]);
    expect(server.received).toEqual([]);
  });

  it("prefers the editor's proxy settings to the variables", async () => {
    const [server, proxy] = [await serveHttps(await issue('files.test')), await serveProxy()];
    setProxy(`http://127.0.0.1:${await closedPort()}`, 'files.test');
    overrideProxy(() => ({ proxy: proxy.url, noProxy: 'other.test' }));
    await expect(get(`https://files.test:${server.port}/a`)).rejects.toThrow(/self.signed/);
    expect(proxy.requests.map((request) => request.url)).toEqual([`files.test:${server.port}`]);
  });

  it('never sends loopback through a proxy', async () => {
    setProxy(`http://127.0.0.1:${await closedPort()}`);
    expect(await get(`${(await serveFiles()).url}/a`)).toBe('/a');
  });

  it('does not take a login along to another server', async () => {
    const location = `${(await serveFiles()).url}/a`;
    const { port } = await listen(
      http.createServer((_, reply) => reply.writeHead(302, { location }).end()),
    );
    expect(await get(`http://me:secret@127.0.0.1:${port}/`)).toBe('/a');
  });

  it('explains a malformed proxy address', async () => {
    setProxy('http://');
    await expect(get('https://files.test/a')).rejects.toThrow(/HTTP_PROXY is not an address/);
  });

  it('can be cancelled halfway', async () => {
    const stop = new AbortController();
    const { port } = await listen(
      http.createServer((_, reply) => reply.write('a', () => stop.abort())),
    );
    await expect(get(`http://127.0.0.1:${port}/`, { signal: stop.signal })).rejects.toThrow(
      CancelledError,
    );
  });

  it('refuses a redirect from https to http', async () => {
    const location = `${(await serveFiles()).url}/a`;
    const identity = await issue('files.test', { names: ['127.0.0.1'] });
    const { url } = await serveHttps(identity, (_, reply) =>
      reply.writeHead(302, { location }).end(),
    );
    vi.spyOn(tlsSocket, 'systemTrust').mockReturnValue({ ca: identity.cert });
    await expect(get(url)).rejects.toThrow(/redirects to an address without TLS/);
  });
});

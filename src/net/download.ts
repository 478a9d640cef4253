/** Downloads on this computer. Honours HTTPS_PROXY and NO_PROXY, or their overrides. */
import { unescape } from 'node:querystring';
import { buffer } from 'node:stream/consumers';
import { Agent, EnvHttpProxyAgent, request, type Dispatcher } from 'undici';
import { SlipwayError, throwIfCancelled } from '../support/errors';
import { formatBytes, formatDuration, MIB } from '../support/format';
import { proxyOverrides } from '../support/proxyOverrides';
import { decodeText } from '../support/text';
import { MINUTE } from '../support/wait';
import { addressOf, isLoopback, parseUrl } from './address';
import { withDeadline } from './deadline';
import { causeInWords } from './errors';
import { systemTrust } from './tlsSocket';

const MAX_REDIRECTS = 10;
const TEXT_LIMITS = { maxBytes: 8 * MIB, timeoutMs: MINUTE };
export const SILENCE = { headersTimeout: MINUTE, bodyTimeout: MINUTE };

export interface Download {
  url: string;
  maxBytes: number;
  /** For the whole download. If absent, there is no limit as long as data keeps arriving. */
  timeoutMs?: number;
  mirror?: string;
  signal?: AbortSignal;
  /** Makes it a POST. */
  body?: string;
  /** Requests only the bytes from this offset. The server may still send the whole file. */
  offset?: number;
}

type BodyReader<T> = (chunks: AsyncIterable<Buffer>, isFromOffset: boolean) => Promise<T>;

function parseWebUrl(text: string, what: string, base?: URL): URL {
  const url = parseUrl(text.trim(), base);
  if (url && ['http:', 'https:'].includes(url.protocol)) return url;
  throw new SlipwayError(`${what} is not an http:// or https:// address.`);
}

/** `https://HOST/PATH` as `BASE/HOST/PATH`. */
export function mirrorUrl(url: string, base: string | undefined): string {
  if (!base) return url;
  const { host, pathname, search } = parseWebUrl(url, url);
  return `${parseWebUrl(base, 'The mirror').href.replace(/\/+$/, '')}/${host}${pathname}${search}`;
}

export function dispatcherFor(url: URL): Dispatcher {
  const trust = systemTrust();
  if (isLoopback(addressOf(url).host)) return new Agent({ connect: trust });
  const { proxy, noProxy } = proxyOverrides();
  const route = { httpProxy: proxy, httpsProxy: proxy, noProxy };
  try {
    return new EnvHttpProxyAgent({ ...route, connect: trust, requestTls: trust, proxyTls: trust });
  } catch {
    const setting = proxy ? 'The setting http.proxy' : 'HTTPS_PROXY or HTTP_PROXY';
    throw new SlipwayError(`${setting} is not an address like http://host:port.`);
  }
}

function headersFor(url: URL): Record<string, string> {
  const headers: Record<string, string> = { 'user-agent': 'slipway' };
  if (url.username) {
    const login = unescape(`${url.username}:${url.password}`);
    headers.authorization = `Basic ${Buffer.from(login).toString('base64')}`;
  }
  return headers;
}

class StatusError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Whether a download failed because its `offset` is at or past the end of the file. */
export function isPastEnd(error: unknown): boolean {
  return error instanceof Error && error.cause instanceof StatusError && error.cause.status === 416;
}

function redirectTarget(url: URL, reply: Dispatcher.ResponseData): URL {
  const { statusCode, statusText, headers } = reply;
  if (statusCode < 300 || statusCode > 399 || typeof headers.location !== 'string') {
    throw new StatusError(`${url.host} responded with ${statusCode} ${statusText}`, statusCode);
  }
  const next = parseWebUrl(headers.location, `the redirect from ${url.host}`, url);
  // A redirect to plain HTTP would let checksums and charts be tampered with.
  if (url.protocol === 'https:' && next.protocol !== 'https:') {
    throw new Error(`${url.host} redirects to an address without TLS`);
  }
  return next;
}

export async function* limited(
  chunks: AsyncIterable<Buffer>,
  maxBytes: number,
): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`it is over ${formatBytes(maxBytes)}`);
    yield chunk;
  }
}

async function followRedirects<T>(
  first: URL,
  { body, maxBytes, signal, offset }: Download,
  read: BodyReader<T>,
): Promise<T> {
  const method = body ? 'POST' : 'GET';
  const successes = [200, ...(body ? [201] : []), ...(offset ? [206] : [])];
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const dispatcher = dispatcherFor(url);
    try {
      const headers = { ...headersFor(url), ...(offset && { range: `bytes=${offset}-` }) };
      const reply = await request(url, { dispatcher, method, body, headers, signal, ...SILENCE });
      if (successes.includes(reply.statusCode))
        return await read(limited(reply.body, maxBytes), reply.statusCode === 206);
      await reply.body.dump();
      url = redirectTarget(url, reply);
    } finally {
      void dispatcher.destroy();
    }
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

/** Hands the body to `read` as it arrives. */
export async function download<T>(options: Download, read: BodyReader<T>): Promise<T> {
  const { url, mirror, timeoutMs, signal } = options;
  const source = parseWebUrl(mirrorUrl(url, mirror), url);
  try {
    if (timeoutMs === undefined) return await followRedirects(source, options, read);
    const timeoutError = (): Error => new Error(`gave up after ${formatDuration(timeoutMs)}`);
    return await withDeadline({ timeoutMs, timeoutError, signal }, (abandoned) =>
      followRedirects(source, { ...options, signal: abandoned }, read),
    );
  } catch (error) {
    throwIfCancelled(signal);
    const withoutLogin = `${source.origin}${source.pathname}`;
    throw new SlipwayError(`Cannot download ${withoutLogin}: ${causeInWords(error)}.`, {
      hint: mirror
        ? 'Check that the mirror is running and has this file.'
        : 'Check the address and the internet connection, or set HTTPS_PROXY or SLIPWAY_MIRROR.',
      cause: error,
    });
  }
}

/** A small text file. */
export async function downloadText(
  url: string,
  options: Pick<Download, 'mirror' | 'signal' | 'body'> = {},
): Promise<string> {
  return decodeText(
    await download({ url, ...options, ...TEXT_LIMITS }, (chunks) => buffer(chunks)),
  );
}

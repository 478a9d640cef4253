import { unescape } from 'node:querystring';
import { Agent, EnvHttpProxyAgent, type Dispatcher } from 'undici';
import { isCancellation, messageOf, SlipwayError } from '../support/errors';
import { MIB } from '../support/format';
import { decodeText } from '../support/text';
import { MINUTE } from '../support/wait';
import { addressOf, isLoopback, parseUrl } from './address';
import { sendRequest, type HttpReply } from './http';
import { systemTrust } from './tlsSocket';

const MAX_REDIRECTS = 10;
const MAX_TEXT_BYTES = 8 * MIB;

interface DownloadOptions {
  mirror?: string;
  signal?: AbortSignal;
  /** Makes it a POST. */
  body?: string;
}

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

function dispatcherFor(url: URL): Dispatcher {
  const trust = systemTrust();
  if (isLoopback(addressOf(url).host)) return new Agent({ connect: trust });
  try {
    return new EnvHttpProxyAgent({ connect: trust, requestTls: trust, proxyTls: trust });
  } catch {
    throw new SlipwayError('HTTPS_PROXY or HTTP_PROXY is not an address like http://host:port.');
  }
}

async function get(url: URL, { signal, body }: DownloadOptions): Promise<HttpReply> {
  const headers: Record<string, string> = { 'user-agent': 'slipway' };
  if (url.username) {
    const login = unescape(`${url.username}:${url.password}`);
    headers.authorization = `Basic ${Buffer.from(login).toString('base64')}`;
  }
  const dispatcher = dispatcherFor(url);
  try {
    const limits = { timeoutMs: MINUTE, maxBytes: MAX_TEXT_BYTES };
    return await sendRequest({
      dispatcher,
      url,
      method: body ? 'POST' : 'GET',
      body,
      headers,
      ...limits,
      signal,
    });
  } finally {
    void dispatcher.destroy();
  }
}

async function followRedirects(first: URL, options: DownloadOptions): Promise<Buffer> {
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { status, statusText, headers, body } = await get(url, options);
    if (status === 200 || status === 201) return body;
    if (status < 300 || status > 399 || typeof headers.location !== 'string') {
      throw new SlipwayError(`${url.host} answered ${`${status} ${statusText}`.trim()}.`);
    }
    const next = parseWebUrl(headers.location, `The redirect from ${url.host}`, url);
    // These files are checksums and versions, which are only as good as the way that they came.
    if (url.protocol === 'https:' && next.protocol !== 'https:') {
      throw new SlipwayError(`${url.host} redirects to an address without TLS.`);
    }
    url = next;
  }
  throw new SlipwayError(`It redirects more than ${MAX_REDIRECTS} times.`);
}

/** A small text file, fetched by this computer. Honours HTTPS_PROXY and NO_PROXY. */
export async function downloadText(url: string, options: DownloadOptions = {}): Promise<string> {
  const source = parseWebUrl(mirrorUrl(url, options.mirror), url);
  try {
    return decodeText(await followRedirects(source, options));
  } catch (error) {
    if (isCancellation(error)) throw error;
    const withoutLogin = `${source.origin}${source.pathname}`;
    throw new SlipwayError(`Cannot download ${withoutLogin}. ${messageOf(error)}`, {
      hint: options.mirror
        ? 'Check that the mirror is running and has this file.'
        : 'Check the address and the internet connection, or set HTTPS_PROXY or SLIPWAY_MIRROR.',
      cause: error,
    });
  }
}

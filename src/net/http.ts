import { request, type Dispatcher } from 'undici';
import { SlipwayError } from '../support/errors';
import { formatBytes, formatDuration } from '../support/format';
import { withDeadline } from './deadline';
import { causeInWords, NoReplyError } from './errors';

export interface HttpRequest {
  dispatcher: Dispatcher;
  url: URL;
  method?: Dispatcher.HttpMethod;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** Closes the connection after this request. */
  reset?: boolean;
  /** For the whole exchange, from dialing to the last byte. */
  timeoutMs: number;
  maxBytes: number;
  signal?: AbortSignal;
}

export interface HttpReply {
  status: number;
  statusText: string;
  headers: Dispatcher.ResponseData['headers'];
  body: Buffer;
}

async function exchange(options: HttpRequest, signal: AbortSignal): Promise<HttpReply> {
  const { dispatcher, url, method, headers, body, reset, maxBytes } = options;
  const reply = await request(url, { dispatcher, method, headers, body, reset, signal });
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of reply.body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) {
      throw new SlipwayError(`The reply from ${url.host} is over ${formatBytes(maxBytes)}.`, {
        hint: 'Check that the address is correct.',
      });
    }
    chunks.push(chunk);
  }
  const { statusCode: status, statusText } = reply;
  return { status, statusText, headers: reply.headers, body: Buffer.concat(chunks) };
}

/** Sends one request and reads the full reply, whatever its status. No redirects or retries. */
export async function sendRequest(options: HttpRequest): Promise<HttpReply> {
  const { url, timeoutMs, signal } = options;
  const noReply = (why: string, cause?: unknown): Error =>
    new NoReplyError(`No reply from ${url.host}: ${why}.`, {
      hint: 'Check the network between this computer and that server, then try again.',
      cause,
    });
  const timeoutError = (): Error => noReply(`gave up after ${formatDuration(timeoutMs)}`);
  try {
    return await withDeadline({ timeoutMs, timeoutError, signal }, (abandoned) =>
      exchange(options, abandoned),
    );
  } catch (error) {
    throw error instanceof SlipwayError ? error : noReply(causeInWords(error), error);
  }
}

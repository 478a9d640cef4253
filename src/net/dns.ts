/** Queries one DNS server over TCP, through the dialer. */
import { randomInt } from 'node:crypto';
import { decode, RECURSION_DESIRED, streamEncode, type Packet } from 'dns-packet';
import { SlipwayError } from '../support/errors';
import { SECOND } from '../support/wait';
import { withDeadline } from './deadline';
import type { Dialer } from './direct';

const DNS_PORT = 53;
const ANSWER_TIME = 8 * SECOND;

/** The library's types lack `rcode`. */
type Reply = Packet & { rcode?: string };

/** Each method returns an empty list if there is no such record. */
export interface NameServer {
  addressesOf(name: string): Promise<string[]>;
  namesOf(address: string): Promise<string[]>;
}

function exchange(
  dialer: Dialer,
  server: string,
  query: Packet,
  signal: AbortSignal | undefined,
): Promise<Buffer> {
  const timeoutError = (): Error =>
    new SlipwayError(`${server} does not respond to DNS queries over TCP.`);
  return withDeadline({ timeoutMs: ANSWER_TIME, timeoutError, signal }, async (abandoned) => {
    const socket = await dialer.dial(server, DNS_PORT, abandoned);
    abandoned.addEventListener('abort', () => socket.destroy());
    socket.write(streamEncode(query));
    let received = Buffer.alloc(0);
    for await (const chunk of socket as AsyncIterable<Buffer>) {
      received = Buffer.concat([received, chunk]);
      const end = received.length >= 2 ? 2 + received.readUInt16BE() : Infinity;
      if (received.length >= end) return received.subarray(2, end);
    }
    throw timeoutError();
  });
}

function parseReply(bytes: Buffer, query: Packet, server: string): Reply {
  const message = `${server} did not send a valid DNS reply to the query.`;
  let reply: Reply;
  try {
    reply = decode(bytes);
  } catch (cause) {
    throw new SlipwayError(message, { cause });
  }
  if (reply.type !== 'response' || reply.id !== query.id) throw new SlipwayError(message);
  return reply;
}

export function nameServer(dialer: Dialer, server: string, signal?: AbortSignal): NameServer {
  async function lookUp(type: 'A' | 'PTR', name: string): Promise<string[]> {
    const query: Packet = {
      type: 'query',
      id: randomInt(2 ** 16),
      flags: RECURSION_DESIRED,
      questions: [{ type, name }],
    };
    const bytes = await exchange(dialer, server, query, signal);
    const { rcode, answers = [] } = parseReply(bytes, query, server);
    if (rcode === 'NXDOMAIN') return [];
    if (rcode !== 'NOERROR')
      throw new SlipwayError(`${server} responded with the DNS error ${rcode}.`);
    // The answers also include the CNAMEs that lead to the record.
    return answers.flatMap((answer) => (answer.type === type ? [answer.data] : []));
  }

  return {
    addressesOf: (name) => lookUp('A', name),
    namesOf: (address) => lookUp('PTR', `${address.split('.').reverse().join('.')}.in-addr.arpa`),
  };
}

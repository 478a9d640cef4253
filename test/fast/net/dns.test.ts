import net from 'node:net';
import { streamDecode, streamEncode } from 'dns-packet';
import { expect, it } from 'vitest';
import { directDialer } from '../../../src/net/direct';
import { nameServer } from '../../../src/net/dns';
import { CancelledError } from '../../../src/support/errors';
import { listen } from './servers';

const RCODES = { NXDOMAIN: 3, REFUSED: 5 };

async function serveDns(respond, signal = undefined) {
  const { port } = await listen(
    net.createServer((socket) =>
      socket.once('data', (bytes) => respond(streamDecode(bytes), socket)),
    ),
  );
  const dialer = { dial: (host) => directDialer.dial(host, port) };
  return nameServer(dialer, '127.0.0.1', signal);
}

function replyWith(fields) {
  return ({ id, questions }, socket) =>
    socket.end(streamEncode({ type: 'response', id, questions, ...fields }));
}

it('gives the addresses of a name, without its aliases', async () => {
  const answers = [
    { type: 'CNAME', name: 'api.test', data: 'lb.test' },
    { type: 'A', name: 'lb.test', data: '198.51.100.5' },
  ];
  const server = await serveDns(replyWith({ answers }));
  expect(await server.addressesOf('api.test')).toEqual(['198.51.100.5']);
});

it('gives the names of an address', async () => {
  const server = await serveDns((query, socket) => {
    expect(query).toMatchObject({
      flag_rd: true,
      questions: [{ type: 'PTR', name: '5.100.51.198.in-addr.arpa' }],
    });
    replyWith({ answers: [{ ...query.questions[0], data: 'lb.test' }] })(query, socket);
  });
  expect(await server.namesOf('198.51.100.5')).toEqual(['lb.test']);
});

it.each([{ flags: RCODES.NXDOMAIN }, { answers: [] }])('finds no record in %j', async (fields) => {
  const server = await serveDns(replyWith(fields));
  expect(await server.addressesOf('api.test')).toEqual([]);
});

it.each([
  ['a refusal', replyWith({ flags: RCODES.REFUSED }), /responded with the DNS error REFUSED/],
  ['an echo', replyWith({ type: 'query' }), /did not send a valid DNS reply/],
  [
    'another ID',
    ({ id }, socket) => replyWith({})({ id: id ^ 1 }, socket),
    /did not send a valid DNS reply/,
  ],
  [
    'a broken packet',
    (_, socket) => socket.end(Buffer.from([0, 1, 0])),
    /did not send a valid DNS reply/,
  ],
  ['a closed connection', (_, socket) => socket.end(), /does not respond to DNS queries over TCP/],
])('does not take %s for a missing record', async (_case, respond, message) => {
  const server = await serveDns(respond);
  await expect(server.addressesOf('api.test')).rejects.toThrow(message);
});

it('can be cancelled', async () => {
  const stop = new AbortController();
  const server = await serveDns(() => stop.abort(), stop.signal);
  await expect(server.addressesOf('api.test')).rejects.toThrow(CancelledError);
});

/** A DNS server over TCP that serves A and PTR records. */
import type { Duplex } from 'node:stream';
import { findListener } from '../network';
import { ProgramError } from '../shell/process';
import type { Listener, System } from '../system';

const types = { address: 1, pointer: 12 };
const headerBytes = 12;

export class Zone {
  /** Addresses by name. A name that starts with `*.` matches all of its subdomains. */
  readonly addresses = new Map<string, string>();
  /** Names by address. */
  readonly reverse = new Map<string, string>();

  addHost(name: string, address: string): void {
    this.addresses.set(name, address);
    if (!this.reverse.has(address)) this.reverse.set(address, name);
  }

  lookUp(name: string): string | undefined {
    const wildcards = name.split('.').map((_, index, labels) => ['*', ...labels.slice(index)]);
    const keys = [name, ...wildcards.map((labels) => labels.join('.'))];
    return keys.map((key) => this.addresses.get(key)).find(Boolean);
  }
}

function encodeName(name: string): Buffer {
  const labels = name.split('.').map((label) => [label.length, ...Buffer.from(label)]);
  return Buffer.from([...labels.flat(), 0]);
}

function dataFor(zone: Zone, labels: string[], type: number): Buffer | undefined {
  if (type === types.pointer) {
    const name = zone.reverse.get(labels.slice(0, 4).reverse().join('.'));
    return name ? encodeName(name) : undefined;
  }
  const address = type === types.address && zone.lookUp(labels.join('.'));
  return address ? Buffer.from(address.split('.').map(Number)) : undefined;
}

function answer(zone: Zone, query: Buffer): Buffer {
  const labels: string[] = [];
  let offset = headerBytes;
  for (let length; (length = query.readUInt8(offset++)) > 0; offset += length) {
    labels.push(query.toString('latin1', offset, offset + length).toLowerCase());
  }
  const type = query.readUInt16BE(offset);
  const data = dataFor(zone, labels, type);
  const [status, count] = data ? [0, 1] : [3, 0];
  const header = Buffer.of(
    ...query.subarray(0, 2),
    0x85,
    0x80 | status,
    0,
    1,
    0,
    count,
    0,
    0,
    0,
    0,
  );
  const record =
    data && Buffer.of(0xc0, headerBytes, 0, type, 0, 1, 0, 0, 0, 0, 0, data.length, ...data);
  return Buffer.concat([header, query.subarray(headerBytes, offset + 4), record ?? Buffer.of()]);
}

function serve(zone: Zone, socket: Duplex): void {
  let received = Buffer.alloc(0);
  socket.on('error', () => socket.destroy());
  socket.on('data', (chunk: Buffer) => {
    received = Buffer.concat([received, chunk]);
    if (received.length < 2 || received.length < 2 + received.readUInt16BE()) return;
    try {
      const reply = answer(zone, received.subarray(2));
      socket.end(Buffer.of(reply.length >> 8, reply.length & 0xff, ...reply));
    } catch {
      socket.destroy();
    }
  });
}

export function nameServer(zone: Zone): Listener {
  return { zone, accept: (socket) => serve(zone, socket) };
}

/** Resolves a name through the first of the guest's name servers that responds. */
export function resolveName(system: System, name: string): string {
  const servers = system.links.flatMap((link) => link.nameservers);
  const zone = servers.map((server) => findListener(system, server, 53)?.zone).find(Boolean);
  const address = zone?.lookUp(name);
  if (address) return address;
  throw new ProgramError(`dial tcp: lookup ${name} on ${servers[0] ?? '[::1]'}:53: no such host`);
}

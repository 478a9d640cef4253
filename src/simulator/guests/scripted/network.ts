import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import type { GuestInterface } from '../backend';
import { vrrpAddressesOf } from './daemons/keepalived';
import { kubeVipAddressOf } from './nodes/addons';
import { talosAddressOf } from './nodes/membership';
import { linesOf, ProgramError } from './shell/process';
import { type Link, type Listener, runningSystems, type System, type World } from './system';

export class NetworkError extends ProgramError {
  constructor(
    readonly kind: 'name' | 'connection',
    message: string,
  ) {
    super(message);
  }
}

const loopback = {
  name: 'lo',
  mac: '00:00:00:00:00:00',
  addresses: [{ address: '127.0.0.1', prefix: 8 }],
};

function floatingAddressesOf(system: System): string[] {
  const byLeader = kubeVipAddressOf(system) ?? talosAddressOf(system);
  return [...vrrpAddressesOf(system), ...(byLeader ? [byLeader] : [])];
}

export function interfacesOf(system: System): GuestInterface[] {
  const floating = floatingAddressesOf(system).map((address) => ({ address, prefix: 32 }));
  const cards = system.links.map(({ name, mac, addresses }, index) => {
    return { name, mac, addresses: [...addresses, ...(index === 0 ? floating : [])] };
  });
  return [loopback, ...cards];
}

/** The running guest that has this address as its own. Virtual IPs are not included. */
export function ownerOf(world: World, address: string): System | undefined {
  return runningSystems(world).find((system) => system.addresses.includes(address));
}

/** The running guest that responds at an address, which may be a virtual IP. */
export function holderOf(world: World, address: string): System | undefined {
  return (
    ownerOf(world, address) ??
    runningSystems(world).find((system) => floatingAddressesOf(system).includes(address))
  );
}

function isOnLink(link: Link, address: string): boolean {
  return link.addresses.some((own) => {
    const [ours, theirs] = [ipaddr.parse(own.address), ipaddr.parse(address)];
    return ours.kind() === theirs.kind() && theirs.match(ours, own.prefix);
  });
}

/** Every simulated network has one router, whose address ends in 1. */
export function reachesGateway(link: Link): boolean {
  return link.gateway !== undefined && link.gateway.endsWith('.1') && isOnLink(link, link.gateway);
}

function hasGateway({ links }: System): boolean {
  return links.some(reachesGateway);
}

/** Internet access needs a gateway on the guest's own subnet, and a name server. */
export function isOnline(system: System): boolean {
  return hasGateway(system) && system.links.some((link) => link.nameservers.length > 0);
}

/** Looks in /etc/hosts, because the simulated name servers resolve only internet names. */
export function resolveLocally(system: System, host: string): string | undefined {
  if (isIP(host)) return host;
  return linesOf(system.files.readOptional('/etc/hosts') ?? '')
    .map((line) => line.replace(/#.*/, '').trim().split(/\s+/))
    .find(([address = '', ...names]) => isIP(address) && names.includes(host))?.[0];
}

function hasRoute(from: System, to: System, address: string): boolean {
  const direct = from.links.find((link) => isOnLink(link, address));
  if (!direct) return hasGateway(from) && hasGateway(to);
  return to.links.some(({ bridge, vlan }) => bridge === direct.bridge && vlan === direct.vlan);
}

export function listenerOn(
  system: System | undefined,
  address: string,
  port: number,
): Listener | undefined {
  const listener = system?.listeners.get(port);
  return listener?.addresses?.includes(address) === false ? undefined : listener;
}

function reach(from: System, host: string, port: number): Listener {
  const address = resolveLocally(from, host);
  const outsider = from.world.outsiders?.get(`${address ?? host}:${port}`);
  if (outsider && from.addresses.length > 0) return outsider;
  if (!address) throw new NetworkError('name', `dial tcp: lookup ${host}: no such host`);
  const isOwn = address.startsWith('127.') || from.addresses.includes(address);
  const to = isOwn ? from : holderOf(from.world, address);
  const failure = (reason: string): NetworkError =>
    new NetworkError('connection', `dial tcp ${address}:${port}: connect: ${reason}`);
  if (!to || !(isOwn || hasRoute(from, to, address))) throw failure('no route to host');
  const listener = listenerOn(to, address, port);
  if (!listener) throw failure('connection refused');
  return listener;
}

/** The listener at a host and port. Unlike `connect`, this does not follow a load balancer. */
export function findListener(from: System, host: string, port: number): Listener | undefined {
  try {
    return reach(from, host, port);
  } catch (error) {
    if (error instanceof NetworkError) return undefined;
    throw error;
  }
}

/** The server that a guest reaches at a host and port, directly or through a load balancer. */
export function connect(from: System, host: string, port: number): Listener {
  const listener = reach(from, host, port);
  const server = listener.nextServer ? listener.nextServer() : listener;
  if (!server) throw new NetworkError('connection', `read tcp ${host}:${port}: EOF`);
  return server;
}

/** A file from the internet, or from any mirror that serves it as BASE/HOST/PATH. */
export function download({ internet }: World, url: string): Buffer | undefined {
  const segments = url.split('/').slice(2);
  for (let start = 0; start < segments.length; start++) {
    const file = internet.lookUp(`https://${segments.slice(start).join('/')}`);
    if (file) return file.body;
  }
  return undefined;
}

/** Reads the facts that a new spec needs from Proxmox. It does not probe any address. */
import { addressesIn, guestHolders } from '../../engine/observe/addresses';
import { Discovery, type Reading } from '../../engine/observe/discovery';
import { hostHolders, readHostNetworks } from '../../engine/observe/hostNetworks';
import { listInterfaces } from '../../proxmox/agent';
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts, listResources, type Guest, type Resources } from '../../proxmox/cluster';
import { unlessBroken } from '../../proxmox/faults';
import { listBridgeSubnets, type BridgeSubnet } from '../../proxmox/subnets';
import { groupBy } from '../../support/collections';
import { throwIfCancelled } from '../../support/errors';
import { listInWords } from '../../support/format';
import { SECOND } from '../../support/wait';

// Proxmox takes 3 s to detect that a guest agent does not respond.
const GUEST_TIME = 4 * SECOND;
const HOST_TIME = 20 * SECOND;
const LARGEST_POOL = 2 ** 16;
const MOST_NAMED = 5;

export interface NetworkFacts {
  resources: Resources;
  /** The bridges of every online host. */
  bridges: BridgeSubnet[];
  /** Maps each address that Proxmox knows about to its holder. */
  holders: Map<string, string>;
  /** The VMIDs of running guests that have no address in their config and reported none. */
  unheard: number[];
}

/** A guest, and an address that it reports. */
type Report = [Guest, address: string];

interface Asking {
  /** After this time, no more guests on a host are queried. */
  hostTimeMs: number;
  signal: AbortSignal | undefined;
}

export function describeUnheard(vmids: number[]): string | undefined {
  if (vmids.length === 0) return undefined;
  if (vmids.length === 1) return `The address of guest ${vmids[0]} could not be read.`;
  const who =
    vmids.length > MOST_NAMED
      ? `${vmids.length} running guests`
      : `guests ${listInWords(vmids.map(String))}`;
  return `The addresses of ${who} could not be read.`;
}

function hasFixedAddress({ config }: Reading): boolean {
  return Object.entries(config).some(
    ([key, value]) => /^(ipconfig|net)\d+$/.test(key) && /\bip=\d/.test(value),
  );
}

/** One guest at a time, because an unresponsive agent blocks one of a host's three API workers. */
async function askGuestsOfHost(
  client: ProxmoxClient,
  readings: Reading[],
  { hostTimeMs, signal }: Asking,
): Promise<Report[]> {
  const givesUpAt = Date.now() + hostTimeMs;
  const reports: Report[] = [];
  // Guests with an address in their config come last, so they are the ones skipped on a timeout.
  const inOrder = readings.toSorted(
    (a, b) => Number(hasFixedAddress(a)) - Number(hasFixedAddress(b)),
  );
  for (const { guest } of inOrder) {
    if (Date.now() >= givesUpAt) break;
    const stop = AbortSignal.any([AbortSignal.timeout(GUEST_TIME), signal ?? []].flat());
    const interfaces = await listInterfaces(client, guest, stop).catch(() => undefined);
    throwIfCancelled(signal);
    for (const { address } of interfaces?.flatMap((card) => card.addresses) ?? []) {
      reports.push([guest, address]);
    }
  }
  return reports;
}

/** Finds addresses that come from DHCP or are set inside a guest. Skips unresponsive guests. */
async function askGuests(
  client: ProxmoxClient,
  readings: Reading[],
  asking: Asking,
): Promise<Report[]> {
  const able = readings.filter(({ guest, config }) => {
    return guest.status === 'running' && (guest.type === 'lxc' || config.agent !== undefined);
  });
  const byHost = [...groupBy(able, ({ guest }) => guest.host).values()];
  return (
    await Promise.all(byHost.map((ofHost) => askGuestsOfHost(client, ofHost, asking)))
  ).flat();
}

export async function readNetworkFacts(
  client: ProxmoxClient,
  signal?: AbortSignal,
  { hostTimeMs = HOST_TIME } = {},
): Promise<NetworkFacts> {
  const resources = await listResources(client, signal);
  const discovery = new Discovery(client, { name: '', machineNames: [] }, resources, signal);
  const hosts = onlineHosts(resources);
  const [bridgesByHost, networks] = await Promise.all([
    Promise.all(
      hosts.map(
        async (host) => (await unlessBroken(listBridgeSubnets(client, host, signal))) ?? [],
      ),
    ),
    readHostNetworks(client, resources, signal),
    discovery.readAll(),
  ]);

  const reports = await askGuests(client, discovery.readings, { hostTimeMs, signal });
  const holders = new Map(
    reports.map(([{ vmid, host }, address]) => [address, `guest ${vmid} on ${host}`]),
  );
  const told = new Set([
    ...reports.map(([guest]) => guest.vmid),
    ...discovery.readings.filter(hasFixedAddress).map(({ guest }) => guest.vmid),
  ]);
  const unheard = resources.guests
    .filter(({ vmid, status }) => status === 'running' && !told.has(vmid))
    .map(({ vmid }) => vmid);
  const known = [
    ...(await hostHolders(client, networks, signal)),
    ...guestHolders(discovery.readings),
  ];
  for (const { block, holder } of known) {
    for (const address of addressesIn(block, LARGEST_POOL)) holders.set(address, holder);
  }
  for (const [index, bridges] of bridgesByHost.entries()) {
    for (const { cidr, gateway } of bridges) {
      if (gateway) holders.set(gateway, 'the gateway');
      if (cidr) holders.set(cidr.replace(/\/.*/, ''), `the host ${hosts[index]}`);
    }
  }
  return { resources, bridges: bridgesByHost.flat(), holders, unheard };
}

/** What a new spec takes from Proxmox. Only Proxmox is asked: no address is probed. */
import { addressesIn, guestHolders } from '../../engine/observe/addresses';
import { Discovery, type Reading } from '../../engine/observe/discovery';
import { hostHolders, readHostNetworks } from '../../engine/observe/hostNetworks';
import { listInterfaces } from '../../proxmox/agent';
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts, listResources, type Resources } from '../../proxmox/cluster';
import { unlessBroken } from '../../proxmox/faults';
import { listBridgeSubnets, type BridgeSubnet } from '../../proxmox/subnets';
import { groupBy } from '../../support/collections';
import { throwIfCancelled } from '../../support/errors';
import { SECOND } from '../../support/wait';

// Proxmox takes 3 s to find that an agent is silent.
const GUEST_TIME = 4 * SECOND;
const HOST_TIME = 20 * SECOND;
const LARGEST_POOL = 2 ** 16;

export interface NetworkFacts {
  resources: Resources;
  /** Of every host that is online. */
  bridges: BridgeSubnet[];
  /** Who holds each address that Proxmox knows of. */
  holders: Map<string, string>;
}

function hasFixedAddress({ config }: Reading): boolean {
  return Object.entries(config).some(
    ([key, value]) => /^(ipconfig|net)\d+$/.test(key) && /\bip=\d/.test(value),
  );
}

/** One guest at a time, since a silent agent blocks one of its host's three API workers. */
async function askGuestsOfHost(
  client: ProxmoxClient,
  readings: Reading[],
  signal: AbortSignal | undefined,
): Promise<[string, string][]> {
  const givesUpAt = Date.now() + HOST_TIME;
  const holders: [string, string][] = [];
  // If time runs out, those are left whose settings already tell an address.
  const inOrder = readings.toSorted(
    (a, b) => Number(hasFixedAddress(a)) - Number(hasFixedAddress(b)),
  );
  for (const { guest } of inOrder) {
    if (Date.now() > givesUpAt) break;
    const stop = AbortSignal.any([AbortSignal.timeout(GUEST_TIME), signal ?? []].flat());
    const interfaces = await listInterfaces(client, guest, stop).catch(() => undefined);
    throwIfCancelled(signal);
    for (const { address } of interfaces?.flatMap((card) => card.addresses) ?? []) {
      holders.push([address, `guest ${guest.vmid} on ${guest.host}`]);
    }
  }
  return holders;
}

/** Finds addresses that come from DHCP, or are set inside a guest. A silent guest is left out. */
async function reportedHolders(
  client: ProxmoxClient,
  readings: Reading[],
  signal: AbortSignal | undefined,
): Promise<[string, string][]> {
  const able = readings.filter(({ guest, config }) => {
    return guest.status === 'running' && (guest.type === 'lxc' || config.agent !== undefined);
  });
  const byHost = [...groupBy(able, ({ guest }) => guest.host).values()];
  return (
    await Promise.all(byHost.map((ofHost) => askGuestsOfHost(client, ofHost, signal)))
  ).flat();
}

export async function readNetworkFacts(
  client: ProxmoxClient,
  signal?: AbortSignal,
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

  const holders = new Map(await reportedHolders(client, discovery.readings, signal));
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
  return { resources, bridges: bridgesByHost.flat(), holders };
}

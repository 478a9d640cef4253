/** Collects what is known about the addresses that a plan is about to assign. */
import type { MachineRecord } from '../../machines/record';
import type { Dialer } from '../../net/dialer';
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts, type Guest } from '../../proxmox/cluster';
import { unlessBroken } from '../../proxmox/faults';
import { getStatus } from '../../proxmox/guests';
import { overlaps } from '../../spec/addresses';
import type { ClusterSpec } from '../../spec/model';
import { allAddresses } from '../../spec/nics';
import { hasUnrecordedPools, type Claim } from '../model/addressClaims';
import { isOnLostHost } from '../model/lostHosts';
import {
  addressesIn,
  answeringHolders,
  guestHolders,
  macHolders,
  specHolders,
  type AddressHolder,
  type MacHolder,
} from './addresses';
import type { Discovery, Reading } from './discovery';
import { hostHolders, type HostNetworks } from './hostNetworks';

/** The most addresses that are probed in one pool. */
export const MAX_PROBED = 256;

export interface AddressUse {
  claims: Claim[];
  /** Excludes the cluster's own machines and claims. */
  holders: AddressHolder[];
  /** The guests that have the MAC of a claim. */
  macHolders: MacHolder[];
  /** The hosts and guests whose addresses could not be read. */
  unreadHosts: string[];
  unreadGuests: Guest[];
  /** The records of other clusters whose MetalLB pools are not known. */
  unrecordedPools: MachineRecord[];
}

function othersIn(discovery: Discovery): Reading[] {
  const ours = new Set(discovery.machines.map(({ ref }) => ref.vmid));
  return discovery.readings.filter(({ guest }) => !ours.has(guest.vmid));
}

/** The resource list lags, so this rechecks "stopped" guests that have a claimed address. */
export async function otherGuestHolders(
  client: ProxmoxClient,
  discovery: Discovery,
  claims: Claim[],
  signal: AbortSignal | undefined,
): Promise<AddressHolder[]> {
  await discovery.readAll();
  const readings = othersIn(discovery).map(async (reading) => {
    const isInDoubt = guestHolders([reading]).some(({ block, isActive }) => {
      return !isActive && claims.some((claim) => overlaps(claim.block, block));
    });
    if (!isInDoubt) return reading;
    const current = await unlessBroken(getStatus(client, reading.guest, signal));
    return { ...reading, guest: { ...reading.guest, status: current?.status ?? 'unknown' } };
  });
  return guestHolders(await Promise.all(readings));
}

async function probeClaims(
  dialer: Dialer,
  claims: Claim[],
  own: MachineRecord[],
  known: AddressHolder[],
  signal: AbortSignal | undefined,
): Promise<AddressHolder[]> {
  const explained = [
    ...own.flatMap((record) => {
      const { cluster, pendingApiAddress, addressPools = [] } = record;
      const api = cluster.balancer === 'external' ? undefined : cluster.apiAddress;
      return [...allAddresses(record), api, pendingApiAddress, ...addressPools];
    }),
    ...known.filter((one) => one.isActive && !one.mayBeService).map(({ block }) => block),
  ].filter((block) => block !== undefined);
  const blocks = [...new Set(explained)];
  const addresses = claims
    .flatMap(({ block }) => addressesIn(block, MAX_PROBED))
    .filter((address) => !blocks.some((block) => overlaps(block, address)));
  const mayBeService = own.some(hasUnrecordedPools);
  const answering = await answeringHolders(dialer, addresses, signal);
  return answering.map((holder) => ({ ...holder, mayBeService }));
}

/** Without a dialer, only the Proxmox API is queried. */
export async function observeAddressUse(
  client: ProxmoxClient,
  spec: ClusterSpec,
  known: { claims: Claim[]; discovery: Discovery; networks: HostNetworks; dialer?: Dialer },
  signal: AbortSignal | undefined,
): Promise<AddressUse> {
  const { claims, discovery, networks, dialer } = known;
  const [onHosts, onGuests] = await Promise.all([
    hostHolders(client, networks, signal),
    otherGuestHolders(client, discovery, claims, signal),
  ]);
  const own = discovery.machines.map(({ record }) => record);
  const holders = [...specHolders(spec, own.some(hasUnrecordedPools)), ...onHosts, ...onGuests];
  if (dialer) holders.push(...(await probeClaims(dialer, claims, own, holders, signal)));

  const read = new Set(discovery.readings.map(({ guest }) => guest.vmid));
  const { resources, lostHosts } = discovery;
  // The addresses of a lost host's machines are already recorded.
  const unread = resources.guests.filter(
    (guest) => !read.has(guest.vmid) && !isOnLostHost(guest, lostHosts),
  );
  return {
    claims,
    holders,
    macHolders: macHolders(
      othersIn(discovery),
      claims.flatMap(({ mac }) => mac ?? []),
    ),
    unreadHosts: onlineHosts(resources).filter((host) => !networks.has(host)),
    unreadGuests: unread.filter(({ template }) => !template),
    unrecordedPools: othersIn(discovery)
      .flatMap(({ ownership }) => (ownership.kind === 'ours' ? ownership.record : []))
      .filter(hasUnrecordedPools),
  };
}

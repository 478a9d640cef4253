/** Finds what uses an address: hosts, routers, guests, other clusters, or unknown machines. */
import pLimit from 'p-limit';
import { API_PORT } from '../../distributions/apiServer';
import { descriptors } from '../../distributions/descriptors';
import type { MachineRecord } from '../../machines/record';
import type { Dialer } from '../../net/dialer';
import { answersSsh, answersTls } from '../../net/probe';
import { parseProperties } from '../../proxmox/properties';
import { eachAddress, isIpv4, isIpv6 } from '../../spec/addresses';
import type { ClusterSpec } from '../../spec/model';
import { allAddressing, allSubnets } from '../../spec/networks';
import { allAddresses } from '../../spec/nics';
import { formatPath } from '../../spec/problems';
import { throwIfCancelled } from '../../support/errors';
import { SECOND } from '../../support/wait';
import { isBlock } from '../model/addressClaims';
import type { Reading } from './discovery';

const PROBE_TIME = 1.5 * SECOND;

export interface AddressHolder {
  /** One address, a subnet or a range. */
  block: string;
  /** Such as "guest 101 (dns) on pve1". */
  holder: string;
  /** False for a stopped guest, which may never run again. */
  isActive: boolean;
  /** The holder could be one of the cluster's own LoadBalancer Services. */
  mayBeService?: boolean;
}

/** Skips values that are not addresses, such as `dhcp`. */
export function heldBy(holder: string, ...addresses: (string | undefined)[]): AddressHolder[] {
  return addresses.flatMap((block) =>
    block && (isIpv4(block) || isIpv6(block)) ? { block, holder, isActive: true } : [],
  );
}

export function addressesIn(block: string, most: number): string[] {
  const addresses: string[] = [];
  for (const address of eachAddress(block)) if (addresses.push(address) === most) break;
  return addresses;
}

/** `mayServeDns`: the cluster has MetalLB pools that its records do not name. */
export function specHolders(spec: ClusterSpec, mayServeDns: boolean): AddressHolder[] {
  const { api, join } = spec;
  const dnsServers = allSubnets(spec).flatMap(({ path, dns }) =>
    heldBy(`a DNS server in \`${formatPath(path)}.dns\``, ...dns),
  );
  return [
    ...heldBy('the gateway', ...allAddressing(spec).map(({ gateway }) => gateway)),
    ...dnsServers.map((server) => ({ ...server, mayBeService: mayServeDns })),
    ...heldBy('your load balancer', api.external ? api.address : undefined),
    ...heldBy('the cluster that `join` names', join && new URL(join.server).hostname),
  ];
}

function labelOf({ guest, config }: Reading): string {
  return `guest ${guest.vmid} (${config.name ?? config.hostname ?? 'no name'}) on ${guest.host}`;
}

function recordHolders(record: MachineRecord, guest: string): AddressHolder[] {
  const { dhcp, cluster, pendingApiAddress, addressPools = [] } = record;
  const holder = `the MetalLB pool of the cluster ${cluster.name}`;
  return [
    ...heldBy(guest, ...allAddresses(record), dhcp?.address),
    ...heldBy(`the API of the cluster ${cluster.name}`, cluster.apiAddress, pendingApiAddress),
    ...addressPools.filter(isBlock).map((block) => ({ block, holder, isActive: true })),
  ];
}

export function guestHolders(readings: Reading[]): AddressHolder[] {
  return readings.flatMap((reading) => {
    const { guest, config, ownership } = reading;
    const label = labelOf(reading);
    const cards = Object.entries(config)
      .filter(([key]) => /^(ipconfig|net)\d+$/.test(key))
      .map(([, value]) => parseProperties(value, 'model'));
    const holders = [
      ...heldBy(
        label,
        ...cards.flatMap(({ ip, ip6 }) => [ip, ip6].map((one) => one?.split('/')[0])),
      ),
      ...('record' in ownership ? recordHolders(ownership.record, label) : []),
    ];
    if (guest.status === 'stopped' && ownership.kind !== 'ours')
      return holders.map(({ block }) => ({ block, holder: label, isActive: false }));
    const gateways = cards.flatMap(({ gw, gw6 }) => [gw, gw6]);
    return [...holders, ...heldBy(`the gateway of ${label}`, ...gateways)];
  });
}

async function probe(
  dialer: Dialer,
  address: string,
  signal: AbortSignal | undefined,
): Promise<AddressHolder[]> {
  throwIfCancelled(signal);
  const apis = [
    ...descriptors.flatMap(({ nodeApi }) => nodeApi ?? []),
    { title: 'the Kubernetes API', port: API_PORT },
  ];
  const probes = [
    { service: 'SSH', port: 22, answers: answersSsh },
    ...apis.map(({ title, port }) => ({
      service: `the port of ${title}`,
      port,
      answers: answersTls,
    })),
  ];
  const deadline = AbortSignal.timeout(PROBE_TIME);
  const replies = await Promise.all(
    probes.map(({ port, answers }) =>
      answers(dialer, address, port, AbortSignal.any(signal ? [signal, deadline] : [deadline])),
    ),
  );
  throwIfCancelled(signal);
  const answered = probes[replies.indexOf(true)];
  return answered ? heldBy(`a machine that responds on ${answered.service}`, address) : [];
}

/** Finds machines that Proxmox does not show, or whose address is set inside them. */
export async function answeringHolders(
  dialer: Dialer,
  addresses: string[],
  signal: AbortSignal | undefined,
): Promise<AddressHolder[]> {
  const limit = pLimit(64);
  const probes = addresses.map((address) => limit(() => probe(dialer, address, signal)));
  return (await Promise.all(probes)).flat();
}

export interface MacHolder extends Pick<AddressHolder, 'holder' | 'isActive'> {
  mac: string;
  /** The guest's VMID, if it is a restored copy of one of our machines. */
  copy?: number;
}

/** MACs derive from names, so this also finds our machines whose records were overwritten. */
export function macHolders(readings: Reading[], macs: string[]): MacHolder[] {
  return readings.flatMap((reading) => {
    const cards = Object.entries(reading.config).filter(([key]) => /^net\d+$/.test(key));
    const settings = cards.map(([, value]) => value.toUpperCase()).join();
    // A stopped guest that was restored from a backup may only be a spare copy.
    const isActive = reading.guest.status !== 'stopped' || reading.ownership.kind !== 'copy';
    const copy = reading.ownership.kind === 'copy' ? reading.guest.vmid : undefined;
    return macs
      .filter((mac) => settings.includes(mac))
      .map((mac) => ({ mac, holder: labelOf(reading), isActive, copy }));
  });
}

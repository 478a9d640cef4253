/** Reads a machine's additional NICs and IPv6 address from the guest when its record is lost. */
import type { GuestDetails } from '../../machines/access/guest';
import type { MachineRecord } from '../../machines/record';
import { macOf } from '../../machines/settings/nic';
import { listInterfaces } from '../../proxmox/agent';
import type { ProxmoxClient } from '../../proxmox/client';
import { parseProperties } from '../../proxmox/properties';
import {
  canonicalAddress,
  isIpv6,
  overlaps,
  withoutPrefix,
  type Family,
} from '../../spec/addresses';
import { derivedMac } from '../../spec/allocate';
import { isInSubnet } from '../../spec/assignNics';
import type { ClusterSpec, Machine } from '../../spec/model';
import {
  addressingOf,
  FAMILIES,
  familyPath,
  networkOf,
  rangesOf,
  subnetsOf,
} from '../../spec/networks';
import { formatPath } from '../../spec/problems';
import { SlipwayError } from '../../support/errors';

function slotsOf({ config }: GuestDetails): string[] {
  return Object.keys(config).filter((key) => /^net\d+$/.test(key));
}

/** A container's config lists them. Sorted shortest first, because SLAAC addresses are long. */
export async function ipv6AddressesOf(
  client: ProxmoxClient,
  spec: ClusterSpec,
  { entry }: Machine,
  guest: GuestDetails,
  signal: AbortSignal | undefined,
): Promise<string[]> {
  if (!subnetsOf(spec, entry.settings).some(({ ipv6 }) => ipv6)) return [];
  const configured = slotsOf(guest).map((slot) => parseProperties(guest.config[slot] ?? '').ip6);
  const interfaces =
    guest.ref.type === 'qemu' ? await listInterfaces(client, guest.ref, signal, isIpv6) : [];
  const reported = (interfaces ?? []).flatMap(({ addresses }) => addresses);
  return [...configured, ...reported.map(({ address }) => address)]
    .map((one = '') => withoutPrefix(one))
    .filter(isIpv6)
    .map(canonicalAddress)
    .sort((a, b) => a.length - b.length);
}

/** Returns the address with its prefix length, or undefined if the network lacks that family. */
function findAddress(
  spec: ClusterSpec,
  name: string,
  { network, family }: { network: string | undefined; family: Family },
  reported: string[],
): string | undefined {
  const range = addressingOf(networkOf(spec, { network }), family).addresses;
  if (!range) return undefined;
  const address =
    reported.find((one) => rangesOf(range).some((part) => overlaps(part, one))) ??
    reported.find((one) => isInSubnet(one, range));
  if (address) return `${address}/${range.prefix}`;
  const key = formatPath([...familyPath(network, family), 'addresses']);
  throw new SlipwayError(`${name} reports no address in the subnet of ${key}.`, {
    hint: `Check that its guest agent is running, and that ${key} has not changed. Then adopt the guest again.`,
  });
}

/** `reported` lists the guest's addresses. The next apply adds any NIC that the guest lacks. */
export function findNics(
  spec: ClusterSpec,
  { name, entry }: Machine,
  guest: GuestDetails,
  reported: string[],
): Pick<MachineRecord, 'ipv6' | 'nics'> {
  const nics = entry.settings.nics.flatMap((network) => {
    const mac = derivedMac(spec.name, `${name}/${network}`);
    const slot = slotsOf(guest).find((key) => macOf(guest.config, key) === mac);
    if (!slot) return [];
    const { bridge, vlan, mtu } = networkOf(spec, { network });
    const addresses = FAMILIES.flatMap(
      (family) => findAddress(spec, name, { network, family }, reported) ?? [],
    );
    return { network, index: Number(slot.slice('net'.length)), mac, bridge, vlan, mtu, addresses };
  });
  return {
    ipv6: findAddress(spec, name, { network: entry.settings.network, family: 'ipv6' }, reported),
    nics: nics.length > 0 ? nics.sort((a, b) => a.index - b.index) : undefined,
  };
}

import { listInterfaces, type GuestInterface } from '../../proxmox/agent';
import { isForbidden } from '../../proxmox/errors';
import type { GuestConfig, GuestRef } from '../../proxmox/guests';
import { parseProperties } from '../../proxmox/properties';
import type { Session } from './session';
import { readGuest, type GuestDetails } from './guest';

const IPV4_WITH_PREFIX = /^(\d+\.\d+\.\d+\.\d+)\/\d+$/;
const UNREACHABLE = /^(127|169\.254)\./;

export function hasAgent({ ref, config }: GuestDetails): boolean {
  const { enabled = '0' } = parseProperties(config.agent ?? '', 'enabled');
  return ref.type === 'qemu' && /^(1|on|yes|true)$/i.test(enabled);
}

function settingsLike(config: GuestConfig, pattern: RegExp): string[] {
  const keys = Object.keys(config).filter((key) => pattern.test(key));
  return keys.sort().map((key) => config[key] ?? '');
}

function configuredAddresses(config: GuestConfig): string[] {
  return settingsLike(config, /^(ipconfig|net)\d+$/).flatMap(
    (setting) => IPV4_WITH_PREFIX.exec(parseProperties(setting).ip ?? '')?.[1] ?? [],
  );
}

/** Omits Docker's and the CNI's bridges, and puts virtual IPs last. */
function reportedAddresses(interfaces: GuestInterface[], config: GuestConfig): string[] {
  const cards = settingsLike(config, /^net\d+$/)
    .join(' ')
    .toLowerCase();
  const onCards = interfaces.filter(({ mac }) => mac !== '' && cards.includes(mac));
  const hasAny = onCards.some(({ addresses }) => addresses.length > 0);
  // A bridge inside the guest may hold the address, under a MAC of its own.
  const bridges = interfaces.filter(({ name }) => /^(br|vmbr|bond)-?(\d+|ex|lan)$/.test(name));
  return (hasAny ? onCards : bridges)
    .flatMap(({ addresses }) => addresses)
    .sort((a, b) => Number(a.prefix === 32) - Number(b.prefix === 32))
    .map(({ address }) => address)
    .filter((address) => !UNREACHABLE.test(address));
}

export async function addressesOf(
  { client }: Session,
  guest: GuestDetails,
  signal?: AbortSignal,
): Promise<string[]> {
  const { address, dhcp } = guest.record ?? {};
  if (address && !dhcp) return [address];
  const configured = address ? [address] : configuredAddresses(guest.config);
  const canReport = guest.ref.type === 'lxc' || hasAgent(guest);
  if (!canReport || guest.status.status !== 'running') return configured;
  try {
    const interfaces = (await listInterfaces(client, guest.ref, signal)) ?? [];
    const reported = reportedAddresses(interfaces, guest.config);
    return reported.length > 0 ? [...new Set(reported)] : configured;
  } catch (error) {
    if (isForbidden(error) && configured.length > 0) return configured;
    throw error;
  }
}

/** IPv4, most likely first: our static address, else what the guest reports, else its config. */
export async function guestAddresses(
  session: Session,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<string[]> {
  return addressesOf(session, await readGuest(session, guest, signal), signal);
}

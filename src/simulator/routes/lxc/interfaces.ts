import { isIPv6 } from 'node:net';
import type { GuestInterface } from '../../guests/backend';
import { isCardKey, parseCard } from '../../model/devices';
import { isRunning, type Guest } from '../../model/guest';
import type { Call } from '../route';

const loopback = {
  name: 'lo',
  mac: '00:00:00:00:00:00',
  addresses: [{ address: '127.0.0.1', prefix: 8 }],
};

function configuredInterfaces({ config }: Guest): GuestInterface[] {
  return Object.keys(config)
    .filter(isCardKey)
    .map((key) => {
      const { mac = '', options } = parseCard(config[key] ?? '');
      const [address = '', prefix] = (options.ip ?? '').split('/');
      const addresses = prefix ? [{ address, prefix: Number(prefix) }] : [];
      return { name: options.name ?? 'eth0', mac, addresses };
    });
}

function rowOf({ name, mac, addresses }: GuestInterface): object {
  const familyOf = (address: string): string => (isIPv6(address) ? 'inet6' : 'inet');
  // If a family has several addresses, `inet` or `inet6` shows only the last.
  const lastOfFamily = addresses.map(
    ({ address, prefix }) => [familyOf(address), `${address}/${prefix}`] as const,
  );
  return {
    name,
    hwaddr: mac.toLowerCase(),
    'hardware-address': mac.toLowerCase(),
    ...Object.fromEntries(lastOfFamily),
    'ip-addresses': addresses.map(({ address, prefix }) => ({
      'ip-address': address,
      'ip-address-type': familyOf(address),
      prefix,
    })),
  };
}

export async function containerInterfaces(guest: Guest, call: Call): Promise<object[] | null> {
  if (!isRunning(guest)) return null;
  const found = (await call.hypervisor.containerInterfaces(guest)) ?? configuredInterfaces(guest);
  return [loopback, ...found.filter(({ name }) => name !== 'lo')].map(rowOf);
}

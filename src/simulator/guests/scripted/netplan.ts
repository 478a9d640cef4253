import { z } from 'zod';
import { machineClientId, withLease } from './dhcp';
import { parseFile } from './documents';
import { ProgramError } from './shell/process';
import type { Link, System } from './system';

const folder = '/etc/netplan';
export const netplanFile = `${folder}/50-cloud-init.yaml`;

const address = z.union([z.ipv4(), z.ipv6()]);
const ethernetSchema = z.strictObject({
  match: z.strictObject({ macaddress: z.string() }).optional(),
  'set-name': z.string().optional(),
  'accept-ra': z.boolean().optional(),
  dhcp4: z.boolean().optional(),
  'dhcp-identifier': z.enum(['duid', 'mac']).optional(),
  'dhcp4-overrides': z
    .strictObject({ 'use-dns': z.boolean().optional(), 'use-mtu': z.boolean().optional() })
    .optional(),
  addresses: z.array(z.union([z.cidrv4(), z.cidrv6()])).default([]),
  routes: z.array(z.strictObject({ to: z.string(), via: address })).default([]),
  nameservers: z
    .strictObject({
      addresses: z.array(address).default([]),
      search: z.array(z.string()).optional(),
    })
    .optional(),
  mtu: z.number().optional(),
});
const networkSchema = z.strictObject({
  version: z.literal(2),
  ethernets: z.record(z.string(), ethernetSchema),
});

const fileSchema = z.strictObject({ network: networkSchema });

/** cloud-init nests the seed's network config under a top-level `network` key. */
export function writeNetplan({ files }: System, networkConfig: string): void {
  files.put(netplanFile, `network:\n${networkConfig.replace(/^(?=.)/gm, '  ')}`);
}

/** Throws for a file that netplan would refuse. */
export function readNetplan({ files }: System): Ethernets {
  const paths = files.list(folder).filter((path) => path.endsWith('.yaml'));
  const parsed = paths.map(
    (path) => parseFile(fileSchema, files.read(path).toString(), path).network,
  );
  return Object.fromEntries(parsed.flatMap(({ ethernets }) => Object.entries(ethernets)));
}

type Ethernets = z.infer<typeof networkSchema>['ethernets'];

function readEthernets(system: System): Ethernets {
  try {
    return readNetplan(system);
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    system.console.print(`netplan: Error in network definition: ${error.message}\n`);
    return {};
  }
}

/** Brings up the NICs. A NIC that matches no netplan entry gets no address. */
export function applyNetplan(system: System): void {
  const ethernets = Object.entries(readEthernets(system));
  system.links = system.guest.hardware.cards.map((card, index): Link => {
    const mac = card.mac.toLowerCase();
    const kernelName = `ens${18 + index}`;
    const [, settings] =
      ethernets.find(([id, { match }]) => (match ? match.macaddress === mac : id === kernelName)) ??
      [];
    const link = {
      ...card,
      mac,
      name: settings?.['set-name'] ?? kernelName,
      addresses: (settings?.addresses ?? []).map((cidr) => {
        const [address = '', prefix] = cidr.split('/');
        return { address, prefix: Number(prefix) };
      }),
      gateway: settings?.routes.find(({ to }) => ['default', '0.0.0.0/0'].includes(to))?.via,
      nameservers: settings?.nameservers?.addresses ?? [],
      searchDomains: settings?.nameservers?.search ?? [],
    };
    if (!settings?.dhcp4) return link;
    const isByMac = settings['dhcp-identifier'] === 'mac';
    return withLease(link, system, isByMac ? mac : machineClientId(system, index));
  });
}

/** Changes the name servers or the search domain of a running Debian machine. */
import { isMap, parseDocument } from 'yaml';
import { z } from 'zod';
import type { ClusterSpec } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { NETWORK_INTERFACE } from '../networkInterface';
import { nameserversOf } from '../noCloud';
import type { GuestFile, Shell } from '../shell';
import { readOptional } from './managedFiles';
import type { Parameters } from './setting';

type Network = ClusterSpec['network'];

const NETPLAN = '/etc/netplan/50-cloud-init.yaml';
const CARD = ['network', 'ethernets', NETWORK_INTERFACE];
const RESOLV_CONF = '/etc/resolv.conf';
/** A container's owner can create this file to stop Proxmox from writing resolv.conf. */
export const KEEPS_RESOLV_CONF = '/etc/.pve-ignore.resolv.conf';
const [SECTION_START, SECTION_END] = ['# --- BEGIN PVE ---', '# --- END PVE ---'];

/** Renames a draft into place, so that a broken connection cannot leave a partial file. */
async function replaceFile(shell: Shell, file: GuestFile): Promise<void> {
  const draft = `${file.path}.slipway`;
  await shell.writeFile({ ...file, path: draft });
  await shell.run(['mv', draft, file.path]);
}

const nameserversSchema = z.object({
  addresses: z.array(z.string()).default([]),
  search: z.array(z.string()).default([]),
});

export async function readVmDns(shell: Shell): Promise<Pick<Network, 'dns' | 'domain'>> {
  const found = parseDocument(await readOptional(shell, NETPLAN)).getIn([...CARD, 'nameservers']);
  const { addresses, search } = nameserversSchema.parse(isMap(found) ? found.toJSON() : {});
  return { dns: addresses, domain: search[0] };
}

/** Avoids `netplan apply`, which would drop a virtual IP and the CNI's routes from the NIC. */
export async function updateVmDns(
  shell: Shell,
  network: Network,
  changesDomain: boolean,
): Promise<void> {
  const document = parseDocument(await readOptional(shell, NETPLAN));
  if (document.errors.length > 0 || !document.hasIn(CARD)) {
    throw new SlipwayError(
      `${NETPLAN} on ${shell.machine} does not configure ${NETWORK_INTERFACE}, so Slipway cannot change its DNS settings.`,
      { hint: 'Replace the machine, or revert `network.dns` and `network.domain` in the spec.' },
    );
  }
  const nameservers = nameserversOf(network);
  if (nameservers) document.setIn([...CARD, 'nameservers'], nameservers);
  else document.deleteIn([...CARD, 'nameservers']);
  await replaceFile(shell, { path: NETPLAN, content: document.toString(), mode: '0600' });
  await shell.run(['netplan', 'generate']);

  const hint =
    'Changing DNS settings needs systemd-resolved. Start that service or replace the machine, then apply again.';
  if (network.dns.length > 0)
    await shell.run(['resolvectl', 'dns', NETWORK_INTERFACE, ...network.dns], { hint });
  if (changesDomain)
    await shell.run(['resolvectl', 'domain', NETWORK_INTERFACE, network.domain ?? ''], { hint });
}

/** Proxmox writes these into a container's resolv.conf, but only when it starts. */
export function containerDnsParams({ dns, domain }: Network, changesDomain: boolean): Parameters {
  return {
    nameserver: dns.join(' ') || undefined,
    searchdomain: domain,
    delete: changesDomain && !domain ? 'searchdomain' : undefined,
  };
}

/**
 * Rewrites only Proxmox's section of resolv.conf. If the spec sets no value, the value inherited
 * from the host stays. A domain that was removed from the spec is deleted.
 */
export async function updateContainerDns(
  shell: Shell,
  { dns, domain }: Network,
  changesDomain: boolean,
): Promise<void> {
  const lines = (await shell.readFile(RESOLV_CONF)).trimEnd().split('\n');
  const [start, end] = [lines.indexOf(SECTION_START), lines.indexOf(SECTION_END)];
  const hasSection = start >= 0 && end > start;
  const former = hasSection ? lines.slice(start, end) : lines;
  const kept = (key: string): string[] => former.filter((line) => line.startsWith(`${key} `));
  const search = changesDomain ? [] : kept('search');
  const section = [
    SECTION_START,
    ...(domain ? [`search ${domain}`] : search),
    ...(dns.length > 0 ? dns.map((address) => `nameserver ${address}`) : kept('nameserver')),
    SECTION_END,
  ];
  const all = hasSection ? lines.toSpliced(start, end - start + 1, ...section) : section;
  await replaceFile(shell, { path: RESOLV_CONF, content: `${all.join('\n')}\n`, mode: '0644' });
}

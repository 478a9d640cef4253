import { isIpv4, overlaps, prefixOf, subnetOf, withoutPrefix } from '../spec/addresses';
import type { ClusterSpec, Machine, Mirrors } from '../spec/model';
import { cidrsOf, directSubnets } from '../spec/networks';
import { nodeAddresses } from '../spec/nics';
import { updateFiles } from './settings/managedFiles';
import type { GuestFile, Shell } from './shell';

/** Names under this domain exist only in the machines' own hosts files. */
export const INTERNAL_DOMAIN = 'slipway.internal';

// Used in place of the machine's own subnet when DHCP assigns its address.
const PRIVATE_NETWORKS = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'];

/** The environment that sends downloads, but no cluster traffic, through `mirrors.httpProxy`. */
export function proxyVariables(spec: ClusterSpec, machine: Machine): Record<string, string> {
  const proxy = spec.mirrors.httpProxy;
  if (!proxy) return {};
  const { address, prefix, ipv6 } = machine;
  const own = nodeAddresses(machine);
  const direct = [
    'localhost',
    '127.0.0.1',
    ...(address && prefix ? [subnetOf(address, prefix)] : PRIVATE_NETWORKS),
    ...(ipv6 ? ['::1', subnetOf(withoutPrefix(ipv6), prefixOf(ipv6))] : []),
    ...directSubnets(spec).filter((subnet) => !own.some((one) => overlaps(subnet, one))),
    ...cidrsOf(spec.network, 'podCidr'),
    ...cidrsOf(spec.network, 'serviceCidr'),
    '.svc',
    '.cluster.local',
    `.${INTERNAL_DOMAIN}`,
    ...spec.mirrors.noProxy,
  ];
  return { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: direct.join(',') };
}

function covers(entry: string, host: string): boolean {
  if (entry.includes('/')) return isIpv4(host) && overlaps(entry, host);
  return host === entry || host.endsWith(entry.startsWith('.') ? entry : `.${entry}`);
}

/** apt's config cannot match domains or subnets, so match the spec's mirrors against them here. */
function directHosts({ noProxy, apt, aptSecurity, downloads }: Mirrors): string[] {
  const hosts = [apt, aptSecurity, downloads].flatMap((url) => (url ? new URL(url).hostname : []));
  const matched = hosts.filter((host) => noProxy.some((entry) => covers(entry, host)));
  // Skip IPv6 addresses: no mirror has one, and the colons would split apt's config key.
  const named = noProxy.filter((entry) => !/^\.|[/:]/.test(entry));
  return [...new Set([...named, ...matched])];
}

/** For a file in apt.conf.d. Empty without a proxy. */
export function aptProxySettings(mirrors: Mirrors): string {
  const proxies = { http: mirrors.aptProxy ?? mirrors.httpProxy, https: mirrors.httpProxy };
  const lines = Object.entries(proxies).flatMap(([scheme, proxy]) => {
    if (!proxy) return [];
    const key = `Acquire::${scheme}::Proxy`;
    return [
      `${key} "${proxy}";\n`,
      ...directHosts(mirrors).map((host) => `${key}::${host} "DIRECT";\n`),
    ];
  });
  return lines.join('');
}

function dropInPath(service: string): string {
  return `/etc/systemd/system/${service}.service.d/slipway-proxy.conf`;
}

/** A drop-in that gives a systemd service the proxy variables. */
export function proxyDropIn(service: string, spec: ClusterSpec, machine: Machine): GuestFile[] {
  const lines = Object.entries(proxyVariables(spec, machine)).map(([name, value]) => {
    return `Environment="${name}=${value.replaceAll('%', '%%')}"`;
  });
  if (lines.length === 0) return [];
  const content = ['[Service]', ...lines, ''].join('\n');
  return [{ path: dropInPath(service), content, mode: '0644' }];
}

/** Sets or removes the service's proxy to match the spec. Takes effect at its next start. */
export async function updateProxy(
  shell: Shell,
  service: string,
  spec: ClusterSpec,
  machine: Machine,
): Promise<void> {
  const wanted = proxyDropIn(service, spec, machine);
  await updateFiles(shell, { wanted, earlierPaths: [dropInPath(service)] });
  await shell.run(['systemctl', 'daemon-reload']);
}

import { addressToInteger } from './addresses';
import { resolveAddons, resolveVolumes } from './addons';
import {
  DEFAULT_BRIDGE,
  DEFAULT_IPV6_CIDRS,
  DEFAULT_S3_REGION,
  DEFAULT_USER,
  DEFAULT_VOLUME_VMID,
} from './defaults';
import { resolveMirrors } from './mirrors';
import type {
  AddressRange,
  BackupSettings,
  ClusterSpec,
  Network,
  S3Settings,
  Subnet,
} from './model';
import { expandPool, type WrittenPool } from './pools';
import type { ClusterFile } from './read';
import { sectionOf, type AllRules, type PodNetworkRules, type SpecRules } from './rules';
import { toSecret } from './secrets';
import { present, toRecord } from './settings';
import { normaliseVersion } from './versions';

/**
 * Fills in the defaults. An invalid required value gets a placeholder, so that the rest can be
 * checked. Callers of the parser never receive such a spec, because the file then has an error.
 */
export function resolveSpec(
  file: ClusterFile,
  pools: WrittenPool[],
  rules: SpecRules,
  all: AllRules,
): ClusterSpec {
  const sections = all.map((one) => [one.name, one.resolve(sectionOf(file, one) ?? {})] as const);
  const servesDhcp = rules.servesDhcp?.(sectionOf(file, rules) ?? {});
  const { proxmox, api, ssh } = file;
  const token = toSecret(file.join?.token);
  return {
    ...Object.fromEntries(sections),
    name: file.name ?? 'cluster',
    distribution: rules.name,
    version: file.version && normaliseVersion(rules.versions, file.version),
    protect: file.protect ?? false,
    proxmox: { ...proxmox, volumeVmid: proxmox?.volumeVmid ?? DEFAULT_VOLUME_VMID },
    network: resolveNetwork(rules.podNetwork, file.network, servesDhcp),
    networks: toRecord(file.networks, (one) => resolveSubnet(one, file.network?.bridge)),
    api: {
      address: api?.address,
      hostname: api?.hostname,
      external: api?.external ?? false,
      routerId: api?.routerId,
    },
    join: file.join?.server && token ? { server: file.join.server, token } : undefined,
    pools: pools.map((pool) => expandPool(pool, rules, file)),
    datastoreUrl: toSecret(file.datastore?.url),
    datastorePassword: toSecret(file.datastore?.postgres?.password),
    ssh: {
      user: ssh?.user ?? DEFAULT_USER,
      authorizedKeys: present(ssh?.authorizedKeys),
      password: toSecret(ssh?.password),
    },
    addons: resolveAddons(file.addons),
    volumes: resolveVolumes(file.volumes),
    backup: resolveBackup(file.backup),
    mirrors: resolveMirrors(file.mirrors),
    rollout: { maxUnavailable: file.rollout?.maxUnavailable ?? { count: 1 } },
  } as ClusterSpec;
}

type WrittenSubnet = Pick<ClusterFile['network'] & {}, keyof Subnet>;

function byAddress(a: string, b: string): number {
  return Number(addressToInteger(a) - addressToInteger(b));
}

function resolveRange(written: WrittenSubnet['addresses']): AddressRange | undefined {
  const parts = present([written].flat()).toSorted((a, b) => byAddress(a.first, b.first));
  const prefix = parts.find((part) => part.prefix)?.prefix;
  const [first, last] = [
    parts[0]?.first,
    parts
      .map((part) => part.last)
      .toSorted(byAddress)
      .at(-1),
  ];
  if (!prefix || !first || !last) return undefined;
  const listed = parts.length > 1 && { parts: parts.map((part) => `${part.first}-${part.last}`) };
  return { first, last, prefix, ...listed };
}

function resolveSubnet(written: WrittenSubnet, bridge = DEFAULT_BRIDGE): Subnet {
  const { ipv6 } = written;
  return {
    bridge: written.bridge ?? bridge,
    vlan: written.vlan,
    mtu: written.mtu,
    gateway: written.gateway,
    addresses: resolveRange(written.addresses),
    dns: [...new Set(present(written.dns?.length ? written.dns : [written.gateway]))],
    ...(ipv6 && { ipv6: { addresses: resolveRange(ipv6.addresses), gateway: ipv6.gateway } }),
  };
}

function resolveNetwork(
  podNetwork: PodNetworkRules,
  network: ClusterFile['network'] = {},
  servesDhcp = false,
): Network {
  const { ipv6, ...subnet } = resolveSubnet(network);
  const { podCidr = DEFAULT_IPV6_CIDRS.podCidr, serviceCidr = DEFAULT_IPV6_CIDRS.serviceCidr } =
    network.ipv6 ?? {};
  return {
    ...subnet,
    ...(ipv6 && { ipv6: { ...ipv6, podCidr, serviceCidr } }),
    domain: network.domain,
    // Load balancers that serve DHCP cannot get their own addresses from it.
    dhcp: (network.dhcp ?? false) && !servesDhcp,
    podCidr: network.podCidr ?? podNetwork.podCidr,
    serviceCidr: network.serviceCidr ?? podNetwork.serviceCidr,
    cni: podNetwork.isBuiltIn ? undefined : (network.cni ?? 'flannel'),
    kubeProxy: network.kubeProxy ?? true,
  };
}

type WrittenBackup = NonNullable<ClusterFile['backup']>;

function resolveS3(s3: WrittenBackup['s3'] = {}): S3Settings | undefined {
  const { endpoint, bucket, prefix = '', region = DEFAULT_S3_REGION } = s3;
  const accessKey = toSecret(s3.accessKey);
  const secretKey = toSecret(s3.secretKey);
  if (!endpoint || !bucket || !accessKey || !secretKey) return undefined;
  return { endpoint, bucket, prefix, region, accessKey, secretKey };
}

function resolveBackup({ encryptTo, keep, schedule, s3 }: WrittenBackup = {}): BackupSettings {
  return { encryptTo: [...new Set(present(encryptTo))], keep, schedule, s3: resolveS3(s3) };
}

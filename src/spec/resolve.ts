import { DEFAULT_BRIDGE, DEFAULT_S3_REGION, DEFAULT_USER, DEFAULT_VOLUME_VMID } from './defaults';
import type {
  Addons,
  BackupSettings,
  ClusterSpec,
  Mirrors,
  Network,
  S3Settings,
  SecretReference,
} from './model';
import { expandPool, type WrittenPool } from './pools';
import type { ClusterFile } from './read';
import { sectionOf, type AllRules, type PodNetworkRules, type SpecRules } from './rules';
import { present } from './settings';
import { normaliseVersion } from './versions';

/**
 * Fills in the defaults. A required value that could not be read gets a placeholder, so that the
 * rest can be checked. That spec is never handed out, since the file then has an error.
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
    proxmox: { ...proxmox, volumeVmid: proxmox?.volumeVmid ?? DEFAULT_VOLUME_VMID },
    network: resolveNetwork(rules.podNetwork, file.network, servesDhcp),
    api: {
      address: api?.address,
      hostname: api?.hostname,
      external: api?.external ?? false,
      routerId: api?.routerId,
    },
    join: file.join?.server && token ? { server: file.join.server, token } : undefined,
    pools: pools.map((pool) => expandPool(pool, rules, file)),
    datastoreUrl: toSecret(file.datastore?.url),
    ssh: {
      user: ssh?.user ?? DEFAULT_USER,
      authorizedKeys: present(ssh?.authorizedKeys),
      password: toSecret(ssh?.password),
    },
    addons: resolveAddons(file.addons),
    volumes: toRecord(file.volumes, ({ size = 0, ...place }) => ({ ...place, sizeGiB: size })),
    backup: resolveBackup(file.backup),
    mirrors: resolveMirrors(file.mirrors),
    rollout: { maxUnavailable: file.rollout?.maxUnavailable ?? { count: 1 } },
  } as ClusterSpec;
}

export function toSecret({ env, file }: { env?: string; file?: string } = {}):
  SecretReference | undefined {
  if (env) return { env };
  return file ? { file } : undefined;
}

export function toRecord<From, To>(
  map: Map<string, From> | undefined,
  convert: (item: From) => To,
): Record<string, To> {
  return Object.fromEntries([...(map ?? [])].map(([key, item]) => [key, convert(item)]));
}

function resolveNetwork(
  podNetwork: PodNetworkRules,
  network: ClusterFile['network'] = {},
  servesDhcp = false,
): Network {
  return {
    ...network,
    bridge: network.bridge ?? DEFAULT_BRIDGE,
    dns: [...new Set(present(network.dns?.length ? network.dns : [network.gateway]))],
    // Balancers that serve DHCP cannot ask it for their own addresses.
    dhcp: (network.dhcp ?? false) && !servesDhcp,
    podCidr: network.podCidr ?? podNetwork.podCidr,
    serviceCidr: network.serviceCidr ?? podNetwork.serviceCidr,
    cni: podNetwork.isBuiltIn ? undefined : (network.cni ?? 'flannel'),
    kubeProxy: network.kubeProxy ?? true,
  };
}

function resolveAddons({ metallb, proxmoxCsi, ...rest }: ClusterFile['addons'] = {}): Addons {
  return {
    metallb: metallb && { addresses: present(metallb.addresses) },
    proxmoxCsi: proxmoxCsi && { ...proxmoxCsi, token: toSecret(proxmoxCsi.token) },
    charts: toRecord(rest.charts, ({ chart = '', values = {}, ...source }) => ({
      ...source,
      chart,
      values,
    })),
    manifests: present(rest.manifests),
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

function resolveMirrors(mirrors: ClusterFile['mirrors'] = {}): Mirrors {
  return {
    ...mirrors,
    caCertificates: present(mirrors.caCertificates).flat(),
    registries: Object.fromEntries(mirrors.registries ?? []),
  };
}

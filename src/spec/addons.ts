/** The add-ons and volumes of a spec, after parsing. */
import type { RawConfig, SecretReference } from './model';
import type { ClusterFile } from './read';
import { toSecret } from './secrets';
import { present, toRecord } from './settings';

export interface Ordering {
  /** Names of other add-ons. */
  after: string[];
  /** If omitted, an add-on that was handed over stays handed over. */
  once?: boolean;
}

export interface LocalFile {
  location: string;
  isEncrypted: boolean;
}

export interface ValuesFile extends LocalFile {
  /** Set for an unencrypted file, once it has been read. */
  content?: RawConfig;
}

export interface ReleaseSettings extends Ordering {
  version?: string;
  values: RawConfig;
  valuesFiles: ValuesFile[];
}

export interface Chart extends ReleaseSettings {
  repo?: string;
  chart: string;
  namespace?: string;
  wait: boolean;
}

/** A manifest's `location` may also be a URL. */
export interface Manifest extends LocalFile, Ordering {
  name?: string;
}

export interface KubernetesSecret extends Ordering {
  name?: string;
  namespace: string;
  type: string;
  labels: Record<string, string>;
  data: Record<string, SecretReference>;
}

export interface MetallbSettings extends ReleaseSettings {
  /** Empty when the user defines their own address pools. */
  addresses: string[];
}

export interface CsiSettings extends ReleaseSettings {
  endpoint?: string;
  token?: SecretReference;
  backup?: boolean;
}

export interface Addons {
  cilium?: ReleaseSettings;
  kubeVip?: { version?: string };
  metallb?: MetallbSettings;
  proxmoxCsi?: CsiSettings;
  secrets: Record<string, KubernetesSecret>;
  charts: Record<string, Chart>;
  manifests: Manifest[];
}

export interface Volume {
  host?: string;
  sizeGiB: number;
  storage?: string;
}

type Written = NonNullable<ClusterFile['addons']>;
type WrittenManifest = NonNullable<Written['manifests']>[number];
type WrittenSecret = NonNullable<Written['secrets']> extends Map<string, infer One> ? One : never;

function resolveRelease(written: Written['cilium'] = {}): ReleaseSettings {
  const { version, values = {}, once } = written;
  const valuesFiles = present(written.valuesFiles).map((file) =>
    typeof file === 'string'
      ? { location: file, isEncrypted: false }
      : { location: file.sops ?? '', isEncrypted: true },
  );
  return { version, values, valuesFiles, once, after: present(written.after) };
}

/** A release tag starts with `v`, but the chart version does not. */
function resolveBuiltIn(written: Written['cilium'] = {}): ReleaseSettings {
  return { ...resolveRelease(written), version: written.version?.replace(/^v/, '') };
}

/** An invalid entry keeps its index, so that problems point at the right lines. */
function resolveManifest(written: WrittenManifest = ''): Manifest {
  if (typeof written === 'string') return { location: written, isEncrypted: false, after: [] };
  const { name, path, url, sops, once, after } = written;
  const location = sops ?? path ?? url ?? '';
  return { name, location, isEncrypted: sops !== undefined, once, after: present(after) };
}

function resolveSecret(written: WrittenSecret): KubernetesSecret {
  const { name, namespace = 'default', type = 'Opaque', once } = written;
  const data: KubernetesSecret['data'] = toRecord(
    written.data,
    (source) => toSecret(source) ?? { env: '' },
  );
  const labels = Object.fromEntries(written.labels ?? []);
  return { name, namespace, type, labels, data, once, after: present(written.after) };
}

export function resolveAddons(written: Written = {}): Addons {
  const { cilium, kubeVip, metallb, proxmoxCsi } = written;
  return {
    cilium: cilium && resolveBuiltIn(cilium),
    kubeVip: kubeVip && { version: kubeVip.version?.replace(/^v?/, 'v') },
    metallb: metallb && { ...resolveBuiltIn(metallb), addresses: present(metallb.addresses) },
    proxmoxCsi: proxmoxCsi && {
      ...proxmoxCsi,
      ...resolveBuiltIn(proxmoxCsi),
      token: toSecret(proxmoxCsi.token),
    },
    secrets: toRecord(written.secrets, resolveSecret),
    charts: toRecord(written.charts, (chart) => ({
      ...chart,
      ...resolveRelease(chart),
      chart: chart.chart ?? '',
      wait: chart.wait ?? false,
    })),
    manifests: (written.manifests ?? []).map(resolveManifest),
  };
}

export function resolveVolumes(volumes: ClusterFile['volumes']): Record<string, Volume> {
  return toRecord(volumes, ({ size = 0, ...place }) => ({ ...place, sizeGiB: size }));
}

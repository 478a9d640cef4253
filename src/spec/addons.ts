/** The add-ons and volumes of a spec, after parsing. */
import type { RawConfig, SecretReference } from './model';
import type { ClusterFile } from './read';
import { toSecret } from './secrets';
import { present, toRecord } from './settings';

export interface Chart {
  repo?: string;
  chart: string;
  version?: string;
  namespace?: string;
  values: RawConfig;
}

export interface Addons {
  metallb?: { addresses: string[] };
  proxmoxCsi?: { endpoint?: string; token?: SecretReference; backup?: boolean };
  charts: Record<string, Chart>;
  manifests: string[];
}

export interface Volume {
  host?: string;
  sizeGiB: number;
  storage?: string;
}

export function resolveAddons({
  metallb,
  proxmoxCsi,
  ...rest
}: ClusterFile['addons'] = {}): Addons {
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

export function resolveVolumes(volumes: ClusterFile['volumes']): Record<string, Volume> {
  return toRecord(volumes, ({ size = 0, ...place }) => ({ ...place, sizeGiB: size }));
}

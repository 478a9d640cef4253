/** kubeadm stores a config with its defaults filled in, and with values formatted by Go. */
import { addressToNumber, numberToAddress } from '../../spec/addresses';
import type { RawConfig } from '../../spec/model';
import { isRawMap } from '../../spec/settings';
import { sumOf } from '../../support/collections';

export const PRINT_DEFAULTS = [
  ...['kubeadm', 'config', 'print', 'init-defaults'],
  '--component-configs=KubeletConfiguration,KubeProxyConfiguration',
];

/** kubeadm sets these for the node on which it writes the kubelet's file. */
const NODE_VALUES: RawConfig = {
  resolvConf: '/run/systemd/resolve/resolv.conf',
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
};

const SECONDS_IN: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 0.001 };
const DURATION_PART = /([\d.]+)(ms|[hms])/g;

function mapOf(value: unknown): RawConfig {
  return isRawMap(value) ? value : {};
}

/** Unlike in `mergeConfig`, a list replaces the default list. */
function overlay(under: RawConfig, over: RawConfig): RawConfig {
  const entries = Object.entries(over).map(([key, value]): [string, unknown] => {
    return [key, isRawMap(value) ? overlay(mapOf(under[key]), value) : value];
  });
  return { ...under, ...Object.fromEntries(entries) };
}

/** The cluster's DNS server has the tenth address of the service CIDR. */
function dnsAddress(serviceSubnet: string): string {
  return numberToAddress(addressToNumber(serviceSubnet.replace(/\/.*/, '')) + 10);
}

export function withDefaults(
  documents: RawConfig[],
  defaults: RawConfig[],
): Record<'cluster' | 'kubelet' | 'proxy', RawConfig> {
  const filled = (kind: string, derived: RawConfig): RawConfig => {
    const [given, usual] = [documents, defaults].map((list) =>
      list.find((one) => one.kind === kind),
    );
    return overlay(overlay(mapOf(usual), derived), mapOf(given));
  };
  const cluster = filled('ClusterConfiguration', {});
  const { external } = mapOf(cluster.etcd);
  const { podSubnet, serviceSubnet, dnsDomain } = mapOf(cluster.networking);
  return {
    cluster: external ? { ...cluster, etcd: { external } } : cluster,
    kubelet: filled('KubeletConfiguration', {
      authentication: { x509: { clientCAFile: `${String(cluster.certificatesDir)}/ca.crt` } },
      clusterDNS: [dnsAddress(String(serviceSubnet))],
      clusterDomain: dnsDomain,
    }),
    proxy: filled('KubeProxyConfiguration', { clusterCIDR: podSubnet }),
  };
}

function secondsOf(value: unknown): number | undefined {
  if (typeof value !== 'string' || !value || value.replace(DURATION_PART, '')) return undefined;
  const parts = [...value.matchAll(DURATION_PART)];
  return sumOf(parts, ([, count, unit = '']) => Number(count) * (SECONDS_IN[unit] ?? 0));
}

function isStoredAs(key: string, wanted: unknown, has: unknown): boolean {
  // A version change is handled separately, and Go omits most zero values.
  if (key === 'kubernetesVersion' || (has === undefined && !wanted)) return true;
  if (!wanted && has === NODE_VALUES[key]) return true;
  return secondsOf(has) !== undefined && secondsOf(has) === secondsOf(wanted);
}

/** Returns `wanted`, with the value from `has` wherever kubeadm would store it in that form. */
export function asStored(wanted: RawConfig, has: unknown): RawConfig {
  const stored = mapOf(has);
  const entries = Object.keys({ ...stored, ...wanted }).map((key): [string, unknown] => {
    const value = wanted[key];
    if (isRawMap(value)) return [key, asStored(value, stored[key])];
    return [key, isStoredAs(key, value, stored[key]) ? stored[key] : value];
  });
  return Object.fromEntries(entries);
}

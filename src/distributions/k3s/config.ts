import type { AddressedMachine } from '../../machines/system';
import type { ClusterSpec, RawConfig, Role, Taint } from '../../spec/model';
import { cidrsOf } from '../../spec/networks';
import { nodeAddresses } from '../../spec/nics';
import { mergeConfig, toYaml } from '../../support/config';
import type { Cluster, JoinCredentials } from '../distribution';
import { apiName, apiUrl, certificateNames } from '../endpoint';
import { K3S_AGENT_KEYS } from './flags';

/** Both a k3s config key and the name of the feature that turns it on by default. */
export const SECRETS_ENCRYPTION = 'secrets-encryption';

/** Detects the features in the text of a server's `config.yaml`. */
export function featuresIn(config: string): string[] {
  return config.includes(`${SECRETS_ENCRYPTION}: true`) ? [SECRETS_ENCRYPTION] : [];
}

export function rawSettings({ k3s, addons }: ClusterSpec, role: Role): RawConfig {
  // MetalLB and k3s's own ServiceLB would both claim every LoadBalancer service.
  if (role === 'control-plane')
    return mergeConfig(addons.metallb ? { disable: ['servicelb'] } : {}, k3s.config);
  // A trailing plus sign makes k3s add to a list.
  const shared = Object.entries(k3s.config).filter(([key]) =>
    K3S_AGENT_KEYS.has(key.replace(/\+$/, '')),
  );
  return mergeConfig(Object.fromEntries(shared), k3s.agentConfig);
}

function taintText({ key, value, effect }: Taint): string {
  return value ? `${key}=${value}:${effect}` : `${key}:${effect}`;
}

function serverSettings({ network }: ClusterSpec): RawConfig {
  // Masquerade, because routers have no route back to a pod's IPv6 address.
  const withFlannel = network.ipv6 && { 'flannel-ipv6-masq': true };
  const withoutFlannel = { 'flannel-backend': 'none', 'disable-network-policy': true };
  return {
    'cluster-cidr': cidrsOf(network, 'podCidr').join(),
    'service-cidr': cidrsOf(network, 'serviceCidr').join(),
    ...(network.cni === 'flannel' ? withFlannel : withoutFlannel),
    ...(network.kubeProxy ? {} : { 'disable-kube-proxy': true }),
  };
}

function configText(spec: ClusterSpec, machine: AddressedMachine, membership: RawConfig): string {
  const { taints } = machine.entry.settings;
  const ours = {
    ...membership,
    'node-name': machine.name,
    // Otherwise the kubelet may pick the API's virtual IP as its own address.
    'node-ip': nodeAddresses(machine).join(),
    ...(taints.length > 0 ? { 'node-taint': taints.map(taintText) } : {}),
    ...(machine.role === 'control-plane' ? serverSettings(spec) : {}),
  };
  return toYaml(mergeConfig(ours, rawSettings(spec, machine.role)));
}

function serverConfig(
  cluster: Cluster,
  machine: AddressedMachine,
  membership: Partial<JoinCredentials>,
): string {
  const { datastore } = cluster;
  return configText(cluster.spec, machine, {
    ...membership,
    'cluster-init': membership.server || datastore ? undefined : true,
    'datastore-endpoint': datastore?.url,
    'tls-san': certificateNames(cluster),
    [SECRETS_ENCRYPTION]: cluster.features?.includes(SECRETS_ENCRYPTION) || undefined,
  });
}

/** The text of `config.yaml`. Without a token, the machine starts a new cluster. */
export function k3sConfig(cluster: Cluster, machine: AddressedMachine, token?: string): string {
  const joining = token ? { server: apiUrl(apiName(cluster)), token } : {};
  if (machine.role !== 'control-plane') return configText(cluster.spec, machine, joining);
  return serverConfig(cluster, machine, joining);
}

/** For the server that starts from a backup. The token decrypts the keys in the datastore. */
export function restoringConfig(
  cluster: Cluster,
  machine: AddressedMachine,
  token: string,
  overrides: RawConfig = {},
): string {
  const { spec } = cluster;
  const k3s = { ...spec.k3s, config: { ...spec.k3s.config, ...overrides } };
  return serverConfig({ ...cluster, spec: { ...spec, k3s } }, machine, { token });
}

/** Slipway has no access to an external cluster's API, so the kubelet must request the labels. */
export function externalK3sConfig(
  spec: ClusterSpec,
  machine: AddressedMachine,
  joining: JoinCredentials & { [SECRETS_ENCRYPTION]?: boolean },
): string {
  const labels = Object.entries(machine.entry.settings.labels).map(
    ([key, value]) => `${key}=${value}`,
  );
  return configText(spec, machine, {
    ...joining,
    ...(labels.length > 0 ? { 'node-label': labels } : {}),
  });
}

/** A takeover uploads the spec's configs. This finds what that would break or silently remove. */
import { compare, minor, valid } from 'semver';
import type { ClusterCidrs, Network, Problem, RawConfig } from '../../spec/model';
import { error } from '../../spec/problems';
import { differences, type Detail } from '../../support/differences';
import { listInWords } from '../../support/format';
import { compareCidrs } from '../foreignCidrs';
import { documentsIn } from '../nodeConfigs';
import type { TakeoverJob } from '../takeover';
import { initConfig } from './config';
import { CLUSTER_CONFIG, KUBELET_CONFIG, PROXY_CONFIG, readEntry } from './configMaps';
import { asStored, PRINT_DEFAULTS, withDefaults } from './storedConfig';

const SECTIONS = [
  { key: 'clusterConfiguration', part: 'cluster', at: CLUSTER_CONFIG },
  { key: 'kubeletConfiguration', part: 'kubelet', at: KUBELET_CONFIG },
  { key: 'kubeProxyConfiguration', part: 'proxy', at: PROXY_CONFIG },
] as const;

/** A takeover replaces these keys, or they are derived from another key. */
const REPLACED =
  /^(apiVersion|clusterName|controlPlaneEndpoint|apiServer\.certSANs|proxy\.disabled|clusterCIDR)$/;

/** Changing one of these would make nodes lose their data or their connection to each other. */
const FIXED = /^(networking\.|certificatesDir$|etcd\.(external\.|local\.dataDir$)|clusterDNS$)/;

const NETWORK_KEYS: Record<string, keyof ClusterCidrs> = {
  'networking.podSubnet': 'podCidr',
  'networking.serviceSubnet': 'serviceCidr',
};

function isUnset(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

function checkVersion({ kubernetesVersion: stored }: RawConfig, version: string): Problem[] {
  if (typeof stored !== 'string' || !valid(stored)) return [];
  if (minor(stored) === minor(version) && compare(stored, version) <= 0) return [];
  const message = `The cluster runs ${stored}, and the spec has ${version}. Set \`version\` to ${stored}, and upgrade after the takeover.`;
  return [error(['version'], message)];
}

function refuseFixed(network: Network, section: string, { key, from }: Detail): Problem[] {
  const ownKey = NETWORK_KEYS[key];
  // A CNI with its own IPAM needs no pod subnet, and ignores one that is set.
  if (ownKey && isUnset(from)) return [];
  if (ownKey) return compareCidrs(network, ownKey, { name: key, value: String(from) });
  const path = ['kubeadm', section, ...key.split('.')];
  const remedy = isUnset(from) ? 'Remove it' : `Set it to ${JSON.stringify(from)}`;
  const message = `The cluster has a different value for \`${path.join('.')}\`, which cannot change. ${remedy}.`;
  return [error(path, message)];
}

function checkSection(
  network: Network,
  { key: section, at }: (typeof SECTIONS)[number],
  { has, wanted, written }: Record<'has' | 'wanted' | 'written', RawConfig>,
): Problem[] {
  const differing = differences(has, asStored(wanted, has)).filter(
    ({ key, from, to }) => !REPLACED.test(key) && !(isUnset(from) && isUnset(to)),
  );
  const asked = differences(undefined, written).map(({ key }) => key);
  const dropped = differing
    .filter(({ key, from }) => !FIXED.test(key) && !asked.includes(key) && !isUnset(from))
    .map(({ key }) => `\`${key}\``);
  // Only the keys are listed, because their values may be secrets.
  const message = `The cluster has custom settings that the spec would reset: ${listInWords(dropped)}. Copy them from the ConfigMap ${at.name} to \`kubeadm.${section}\`, or set different values there.`;
  return [
    ...differing
      .filter(({ key }) => FIXED.test(key))
      .flatMap((one) => refuseFixed(network, section, one)),
    ...(dropped.length > 0 ? [error(['kubeadm', section], message)] : []),
  ];
}

function checkKubeProxy(has: boolean, wanted: boolean): Problem[] {
  if (has === wanted) return [];
  const message = `The cluster runs ${has ? 'with' : 'without'} kube-proxy. Set \`network.kubeProxy\` to ${has}.`;
  return [error(['network', 'kubeProxy'], message)];
}

export async function compareSettings(job: TakeoverJob): Promise<Problem[]> {
  const { cluster, node } = job;
  const defaults = documentsIn(await node.shell.run(PRINT_DEFAULTS));
  const whole = withDefaults(documentsIn(initConfig(cluster, node.machine)), defaults);
  const { network } = cluster.spec;
  const { kubeProxy } = network;
  const problems: Problem[] = [];
  for (const section of SECTIONS) {
    const [has] = documentsIn((await readEntry(job, section.at)) ?? '');
    if (section.part === 'proxy') problems.push(...checkKubeProxy(has !== undefined, kubeProxy));
    if (!has || (section.part === 'proxy' && !kubeProxy)) continue;
    const written = cluster.spec.kubeadm[section.key];
    problems.push(
      ...checkVersion(has, cluster.version),
      ...checkSection(network, section, { has, wanted: whole[section.part], written }),
    );
  }
  return problems;
}

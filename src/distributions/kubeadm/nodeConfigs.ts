/** The configs that `kubeadm init phase upload-config` and `kubeadm upgrade` rewrite. */
import { z } from 'zod';
import type { RawConfig } from '../../spec/model';
import { documentsIn, type ConfigSource, type NodeConfig, type NodeConfigs } from '../nodeConfigs';
import { initConfig } from './config';
import { COMPONENTS, MANIFESTS } from './staticPods';
import { asStored, PRINT_DEFAULTS, withDefaults } from './storedConfig';

const KUBELET_FILE = '/var/lib/kubelet/config.yaml';
const KUBELET = 'kubeadm.kubeletConfiguration';
const PROXY = 'kubeadm.kubeProxyConfiguration';
const CLUSTER = 'kubeadm.clusterConfiguration';

const CONFIG_MAPS = [
  { name: 'kubeadm-config', entry: 'ClusterConfiguration', key: CLUSTER },
  { name: 'kubelet-config', entry: 'kubelet', key: KUBELET },
  { name: 'kube-proxy', entry: 'config.conf', key: PROXY },
];

const configMapSchema = z.object({ data: z.record(z.string(), z.string()).default({}) });

function parsed(text: string): RawConfig | string {
  return documentsIn(text)[0] ?? text;
}

async function readConfigMaps({ node, api, activity }: ConfigSource): Promise<NodeConfig[]> {
  const client = await api();
  const inUse = CONFIG_MAPS.filter(({ key }) => key !== PROXY || node.record.cluster.kubeProxy);
  const reads = inUse.map(async ({ name, entry, key }) => {
    const path = `/api/v1/namespaces/kube-system/configmaps/${name}`;
    const { data } = configMapSchema.parse(await client.get(path, activity.signal));
    return { name: `ConfigMap ${name}`, key, content: parsed(data[entry] ?? ''), isShared: true };
  });
  return Promise.all(reads);
}

async function readManifests({ node: { shell, record } }: ConfigSource): Promise<NodeConfig[]> {
  const configs: NodeConfig[] = [];
  for (const component of COMPONENTS) {
    if (component === 'etcd' && record.cluster.datastore) continue;
    const name = `${MANIFESTS}/${component}.yaml`;
    const { exitCode, stdout } = await shell.attempt(['cat', name]);
    if (exitCode === 0) configs.push({ name, content: parsed(stdout) });
  }
  return configs;
}

export const kubeadmConfigs: NodeConfigs = {
  async read(source) {
    const { shell, machine } = source.node;
    const content = parsed(await shell.readFile(KUBELET_FILE));
    const configs: NodeConfig[] = [{ name: KUBELET_FILE, key: KUBELET, content }];
    if (machine.role === 'control-plane')
      configs.push(...(await readManifests(source)), ...(await readConfigMaps(source)));
    return configs.map((config) => ({ ...config, followsUpgrades: true }));
  },

  async wanted(cluster, has, { node: { shell, machine } }) {
    const defaults = documentsIn(await shell.run(PRINT_DEFAULTS));
    const whole = withDefaults(documentsIn(initConfig(cluster, machine)), defaults);
    const byKey = new Map<string | undefined, RawConfig>([
      [CLUSTER, whole.cluster],
      [KUBELET, whole.kubelet],
      [PROXY, whole.proxy],
    ]);
    const entries = has.map(({ name, key, content }) => {
      const wanted = byKey.get(key);
      return [name, wanted && asStored(wanted, content)] as const;
    });
    return Object.fromEntries(entries);
  },
};

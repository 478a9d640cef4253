import { MASKED } from '../../machines/system';
import { documentsIn, type NodeConfigs } from '../nodeConfigs';
import { k3sConfig, SECRETS_ENCRYPTION } from './config';
import { CONFIG } from './service';

/** Every key that config.ts may add to the raw settings. */
const OWN_KEYS = [
  ...['server', 'token', 'cluster-init', 'datastore-endpoint', 'tls-san', SECRETS_ENCRYPTION],
  ...['node-name', 'node-ip', 'node-taint', 'cluster-cidr', 'service-cidr'],
  ...['flannel-backend', 'flannel-ipv6-masq', 'disable-network-policy', 'disable-kube-proxy'],
];

export const k3sConfigs: NodeConfigs = {
  async read({ node: { shell, machine } }) {
    const text = await shell.readFile(CONFIG);
    const key = machine.role === 'control-plane' ? 'k3s.config' : 'k3s.agentConfig';
    const content = documentsIn(text)[0] ?? text;
    // A new datastore password is written separately from the other keys.
    return [
      { name: CONFIG, key, content, volatileKeys: ['datastore-endpoint'], ownKeys: OWN_KEYS },
    ];
  },

  async wanted(cluster, [has], { node }) {
    // A node keeps the token that it joined with.
    const hasJoined = typeof has?.content === 'object' && has.content.server !== undefined;
    const text = k3sConfig(cluster, node.machine, hasJoined ? MASKED : undefined);
    return { [CONFIG]: documentsIn(text)[0] };
  },
};

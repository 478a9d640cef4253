import { MASKED } from '../../machines/system';
import { documentsIn, type NodeConfigs } from '../nodeConfigs';
import { k3sConfig } from './config';
import { CONFIG } from './service';

export const k3sConfigs: NodeConfigs = {
  async read({ node: { shell, machine } }) {
    const text = await shell.readFile(CONFIG);
    const key = machine.role === 'control-plane' ? 'k3s.config' : 'k3s.agentConfig';
    const content = documentsIn(text)[0] ?? text;
    // A new password is written apart from the other keys.
    return [{ name: CONFIG, key, content, volatileKeys: ['datastore-endpoint'] }];
  },

  async wanted(cluster, [has], { node }) {
    // A node keeps the token that it joined with.
    const hasJoined = typeof has?.content === 'object' && has.content.server !== undefined;
    const text = k3sConfig(cluster, node.machine, hasJoined ? MASKED : undefined);
    return { [CONFIG]: documentsIn(text)[0] };
  },
};

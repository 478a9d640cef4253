import { startUnit } from '../../machines/systemd';
import type { Activity } from '../../support/activity';
import type { ClusterNode } from '../distribution';
import { serviceName } from './descriptor';

export const CONFIG = '/etc/rancher/k3s/config.yaml';
export const SERVER_FOLDER = '/var/lib/rancher/k3s/server';
export const TOKEN = `${SERVER_FOLDER}/token`;

export function concealToken(token: string, activity: Activity): void {
  activity.conceal(token);
  // k3s may print the password without the CA's hash in front of it.
  activity.conceal(token.slice(token.lastIndexOf(':') + 1));
}

export async function startWith(
  node: ClusterNode,
  config: string,
  activity: Activity,
): Promise<void> {
  await node.shell.writeFile({ path: CONFIG, content: config, mode: '0600' });
  const { role } = node.machine;
  // Servers start one at a time.
  await startUnit(node.shell, serviceName(role), activity, {
    isOnCriticalPath: role === 'control-plane',
  });
}

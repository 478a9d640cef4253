import { parseArgs } from 'node:util';
import { parseAllDocuments } from 'yaml';
import type { KubernetesObject } from '../../guests/kubeApi/resources';
import { KubeClient } from '../kubeClient';
import type { Invocation } from '../standIn';
import { contentOf, historyOf } from './history';

export async function uninstall({ args, env }: Invocation): Promise<string> {
  const text = { type: 'string' } as const;
  const { positionals, values } = parseArgs({
    args,
    allowPositionals: true,
    options: { namespace: text, timeout: text, wait: { type: 'boolean' } },
  });
  const [name, ...rest] = positionals;
  if (!name || rest.length > 0) throw new Error('only one release at a time is simulated');
  const client = await KubeClient.open(env.KUBECONFIG);
  const history = await historyOf(client, { name, namespace: values.namespace ?? 'default' });
  const [last] = history
    .flatMap((one) => contentOf(one) ?? [])
    .sort((a, b) => b.version - a.version);
  if (!last) throw new Error(`uninstall: Release not loaded: ${name}: release: not found`);
  const objects = parseAllDocuments(last.manifest).map((one) => one.toJS() as KubernetesObject);
  for (const object of [...objects.reverse(), ...history]) await client.delete(object);
  return `release "${name}" uninstalled\n`;
}

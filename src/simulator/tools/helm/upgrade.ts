import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { parse } from 'yaml';
import { z } from 'zod';
import type { KubernetesObject } from '../../guests/kubeApi/resources';
import { KubeClient } from '../kubeClient';
import type { Invocation } from '../standIn';
import { render, type Release } from './charts';
import { contentOf, historyOf, revisionRecord } from './history';
import { locateChart } from './repositories';

/** A file beside the launcher, with one line of JSON for each install or upgrade of a release. */
export const releaseLog = 'releases.jsonl';

const flagsSchema = z.object({
  install: z.literal(true),
  namespace: z.string().regex(/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/),
  'create-namespace': z.boolean().optional(),
  // Without this flag, helm reuses the previous values when it is given none.
  'reset-values': z.literal(true),
  values: z.literal('-'),
  version: z.string().optional(),
  timeout: z.string().regex(/^(\d+[hms])+$/),
  wait: z.boolean().optional(),
  'server-side': z.enum(['true', 'false', 'auto']).optional(),
});

function readCommandLine(args: string[]): [string, string, z.infer<typeof flagsSchema>] {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
  const { positionals, values } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      install: flag,
      namespace: text,
      'create-namespace': flag,
      'reset-values': flag,
      values: text,
      version: text,
      timeout: text,
      wait: flag,
      'server-side': text,
    },
  });
  const [name, chart, ...rest] = positionals;
  if (!name || !chart || rest.length > 0) throw new Error('"helm upgrade" requires 2 arguments');
  if (!/^[a-z\d]([a-z\d.-]{0,51}[a-z\d])?$/.test(name)) throw new Error('release name is invalid');
  const { data, error } = flagsSchema.safeParse(values);
  if (!data) throw new Error(`invalid flags: ${z.prettifyError(error)}`);
  return [name, chart, data];
}

async function deploy(
  client: KubeClient,
  release: Release,
  objects: KubernetesObject[],
): Promise<number> {
  const history = await historyOf(client, release);
  const labels = history.map(({ metadata }) => metadata.labels);
  if (labels.some((record) => record?.status?.startsWith('pending'))) {
    throw new Error('UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress');
  }
  const revision = 1 + Math.max(0, ...labels.map((record) => Number(record?.version)));
  const firstDeployed = contentOf(history[0])?.info.first_deployed ?? new Date().toISOString();
  const mark = (status: string): Promise<void> =>
    client.apply(revisionRecord(release, { revision, status, objects, firstDeployed }));
  await mark(revision === 1 ? 'pending-install' : 'pending-upgrade');
  try {
    for (const object of objects) await client.apply(object);
  } catch (error) {
    await mark('failed');
    throw error;
  }
  await mark('deployed');
  return revision;
}

export async function upgrade(invocation: Invocation): Promise<string> {
  const { args, env, input, folder } = invocation;
  const [name, reference, flags] = readCommandLine(args);
  const override = Object.keys(env).find((variable) => variable.startsWith('HELM_KUBE'));
  if (override) throw new Error(`${override} would win over the kubeconfig`);
  const values = z.record(z.string(), z.unknown()).safeParse(parse(input, { version: '1.1' })).data;
  if (!values) throw new Error('failed to parse -: the values are not a map');

  const { namespace } = flags;
  const chart = await locateChart(reference, flags.version, invocation);
  const release = { name, namespace, chart, values };
  const objects = render(release);
  const client = await KubeClient.open(env.KUBECONFIG);
  const namespaces = await client.list('/api/v1/namespaces');
  if (
    flags['create-namespace'] &&
    !namespaces.some(({ metadata }) => metadata.name === namespace)
  ) {
    await client.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  }
  const revision = await deploy(client, release, objects);
  await appendFile(join(folder, releaseLog), `${JSON.stringify({ ...release, revision })}\n`);
  return `NAME: ${name}\nNAMESPACE: ${namespace}\nSTATUS: deployed\nREVISION: ${revision}\n`;
}

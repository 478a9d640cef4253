/** Where a chart comes from. Nothing is downloaded: every repository has every chart. */
import { existsSync } from 'node:fs';
import { readFile, stat, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { parse, stringify } from 'yaml';
import { z } from 'zod';
import type { Invocation } from '../standIn';

export interface Chart {
  name: string;
  version?: string;
  /** A repository's URL, an `oci://` address or a path. */
  from: string;
}

const repositoriesSchema = z.object({
  repositories: z.array(z.object({ name: z.string(), url: z.string() })),
});

const chartFileSchema = z.object({
  apiVersion: z.enum(['v1', 'v2']),
  name: z.string(),
  version: z.string(),
});

function privatePaths({ env }: Invocation): { config: string; cache: string } {
  const { HELM_REPOSITORY_CONFIG: config, HELM_REPOSITORY_CACHE: cache } = env;
  if (config && cache) return { config, cache };
  throw new Error("this stand-in leaves the user's own repositories alone");
}

export async function addRepository(invocation: Invocation): Promise<string> {
  const { positionals, values } = parseArgs({
    args: invocation.args,
    allowPositionals: true,
    options: { username: { type: 'string' }, 'password-stdin': { type: 'boolean' } },
  });
  const [name, url = '', ...rest] = positionals;
  if (!/^https?:\/\/[^@/]+(\/|$)/.test(url) || rest.length > 0) {
    throw new Error('"helm repo add" takes a name, and an HTTP address without a login');
  }
  if (values.username && !values['password-stdin']) throw new Error('cannot ask for a password');
  const { config, cache } = privatePaths(invocation);
  await writeFile(config, stringify({ repositories: [{ name, url }] }));
  await writeFile(join(cache, `${name}-index.yaml`), stringify({ apiVersion: 'v1', entries: {} }));
  return `"${name}" has been added to your repositories\n`;
}

const PULLED = '.pulled.tgz';

/** Writes a placeholder archive that contains only the chart's name, version and source. */
export async function pull({ args }: Invocation): Promise<string> {
  const text = { type: 'string' } as const;
  const { positionals, values } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      destination: text,
      version: text,
      'registry-config': text,
      'ca-file': text,
      'plain-http': { type: 'boolean' },
    },
  });
  const [from = '', ...rest] = positionals;
  if (!from.startsWith('oci://') || rest.length > 0 || !values.destination)
    throw new Error('"helm pull" is simulated only for one oci:// chart and a destination');
  const chart: Chart = { name: basename(from), version: values.version, from };
  await writeFile(join(values.destination, chart.name + PULLED), JSON.stringify(chart));
  return `Pulled: ${from}\n`;
}

async function localChart(from: string): Promise<Chart> {
  if (from.endsWith(PULLED)) return JSON.parse(await readFile(from, 'utf8')) as Chart;
  if ((await stat(from)).isFile()) return { name: basename(from, '.tgz'), from };
  const { data, error } = chartFileSchema.safeParse(
    parse(await readFile(join(from, 'Chart.yaml'), 'utf8')),
  );
  if (!data) throw new Error(`validation: Chart.yaml: ${z.prettifyError(error)}`);
  return { name: data.name, version: data.version, from };
}

export async function locateChart(
  reference: string,
  version: string | undefined,
  invocation: Invocation,
): Promise<Chart> {
  if (reference.startsWith('oci://'))
    return { name: basename(reference), version, from: reference };
  const path = resolve(invocation.cwd, reference);
  if (existsSync(path)) return localChart(path);
  const [alias, name] = reference.split('/');
  const text = await readFile(privatePaths(invocation).config, 'utf8').catch(() => '');
  const known = repositoriesSchema.safeParse(parse(text)).data?.repositories;
  const repository = known?.find((candidate) => candidate.name === alias);
  if (!repository || !name) throw new Error(`repo ${alias} not found`);
  return { name, version, from: repository.url };
}

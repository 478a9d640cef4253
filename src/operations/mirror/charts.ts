/** Finds a chart's archive as helm would, and runs helm to render the chart's objects. */
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { maxSatisfying } from 'semver';
import { parse, parseAllDocuments } from 'yaml';
import { z } from 'zod';
import type { Release } from '../../addons/helm/release';
import type { ChartSource } from '../../addons/helm/source';
import type { NeededFile, Needs } from '../../machines/needs';
import { MASKED } from '../../machines/system';
import { replaceSecrets } from '../../spec/secrets';
import { toYaml } from '../../support/config';
import { SlipwayError } from '../../support/errors';
import { decodeText } from '../../support/text';
import { MINUTE } from '../../support/wait';
import { HELM } from '../../tools/helm';

const indexSchema = z.object({ entries: z.record(z.string(), z.unknown()) });
const versionsSchema = z.array(
  z.object({
    version: z.string(),
    urls: z.array(z.string()).default([]),
    digest: z.string().optional(),
  }),
);

type RepositoryChart = Extract<ChartSource, { kind: 'repository' }>;

function versionsIn(index: string, chart: string): z.infer<typeof versionsSchema> {
  try {
    // Parse every value as a string, so that a version such as 1.10 does not become a number.
    const { entries } = indexSchema.parse(parse(index, { schema: 'failsafe', uniqueKeys: false }));
    return versionsSchema.parse(entries[chart]);
  } catch {
    return [];
  }
}

async function findInRepository(source: RepositoryChart, needs: Needs): Promise<NeededFile> {
  const { repo, chart, version = '*' } = source;
  const url = `${repo}/index.yaml`;
  const versions = versionsIn(
    decodeText(await needs.read({ url, purpose: 'index of charts' })),
    chart,
  );
  const names = versions.map((entry) => entry.version);
  const chosen = names.includes(version)
    ? version
    : maxSatisfying(names, version.replaceAll(',', ' '));
  const { urls: [location] = [], digest = '' } =
    versions.find((entry) => entry.version === chosen) ?? {};
  const archive = location && URL.parse(location, url)?.href;
  if (!archive?.startsWith('http')) {
    throw new SlipwayError(
      `${url} lists no archive of the chart ${chart} for version ${version}.`,
      {
        hint: archive
          ? `The chart is at ${archive}. Use that URL as the chart in the spec.`
          : "Check the chart's name and version.",
      },
    );
  }
  const value = /[\da-f]{64}$/.exec(digest)?.[0];
  return {
    url: archive,
    purpose: 'chart',
    checksum: value ? { algorithm: 'sha256', value } : undefined,
  };
}

/** Returns undefined for a local or OCI chart, which has no archive to download. */
export async function addChartFiles(
  source: ChartSource,
  needs: Needs,
): Promise<Buffer | undefined> {
  if (source.kind === 'oci')
    needs.addImage(
      [source.url.replace('oci://', ''), source.version].filter(Boolean).join(':'),
      'chart',
    );
  if (source.kind === 'archive') return needs.read({ url: source.url, purpose: 'chart' });
  if (source.kind === 'repository') return needs.read(await findInRepository(source, needs));
  return undefined;
}

function chartArguments(source: ChartSource): string[] {
  if (source.kind === 'local') return [source.path];
  if (source.kind !== 'oci') return ['./chart.tgz'];
  return [source.url, ...(source.version ? [`--version=${source.version}`] : [])];
}

/** Contacts no cluster, and reads no secret. */
export async function renderChart(
  { name, namespace, source, values }: Release,
  archive: Buffer | undefined,
  kubernetesVersion: string | undefined,
  { toolbox, activity }: Needs,
): Promise<unknown[]> {
  const cwd = await mkdtemp(join(tmpdir(), 'slipway-helm-'));
  try {
    if (archive) await writeFile(join(cwd, 'chart.tgz'), archive);
    const args = [
      'template',
      name,
      ...chartArguments(source),
      `--namespace=${namespace}`,
      '--values=-',
      '--skip-tests',
    ];
    if (kubernetesVersion) args.push(`--kube-version=${kubernetesVersion}`);
    const input = toYaml(replaceSecrets(values, [], () => MASKED));
    const options = { cwd, input, env: { HELM_DEBUG: undefined }, timeoutMs: 5 * MINUTE };
    const text = await toolbox.run(HELM, args, options, activity);
    return parseAllDocuments(text, { uniqueKeys: false }).map(
      (document) => document.toJS() as unknown,
    );
  } finally {
    await rm(cwd, { recursive: true, force: true, maxRetries: 3 });
  }
}

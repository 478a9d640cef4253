import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unescape } from 'node:querystring';
import { mirrorUrl } from '../../net/download';
import { downloadFile } from '../../net/downloadFile';
import type { Activity } from '../../support/activity';
import { MIB } from '../../support/format';
import { pullChart, type RegistryAccess } from './registry';
import type { Workspace } from './workspace';

export type ChartSource =
  | { kind: 'repository'; repo: string; chart: string; version?: string }
  | { kind: 'oci'; url: string; version?: string }
  | { kind: 'archive'; url: string }
  | { kind: 'local'; path: string };

const ALIAS = 'slipway';
const ARCHIVE_URL = /https?:\/\/[\w.-]+(:\d+)?\/[^\s"']*\.tgz/g;

/** An index may keep its archives on another host, as MetalLB's does. */
async function pointIndexAtMirror(folder: string, mirror: URL): Promise<void> {
  const file = join(folder, `${ALIAS}-index.yaml`);
  const base = mirror.origin + mirror.pathname;
  const index = (await readFile(file, 'utf8')).replace(ARCHIVE_URL, (url) =>
    url.startsWith(base) ? url : mirrorUrl(url, base),
  );
  await writeFile(file, index);
}

async function addRepository(
  { folder, helm }: Workspace,
  repo: string,
  mirror: string | undefined,
): Promise<void> {
  const { origin, pathname, username, password } = new URL(mirrorUrl(repo, mirror));
  const login = username ? [`--username=${unescape(username)}`, '--password-stdin'] : [];
  await helm(['repo', 'add', ALIAS, origin + pathname, ...login], unescape(password));
  if (mirror) await pointIndexAtMirror(folder, new URL(mirror));
}

/** Makes the chart available, and returns the arguments that name it to helm. */
export async function prepareChart(
  source: ChartSource,
  workspace: Workspace,
  mirror: string | undefined,
  activity: Activity,
  registry?: RegistryAccess,
): Promise<string[]> {
  const { signal } = activity;
  if (source.kind === 'local') return [source.path];
  if (source.kind === 'archive') {
    const file = join(workspace.folder, 'chart.tgz');
    await downloadFile({ url: source.url, file, maxBytes: 100 * MIB, mirror, signal });
    return [file];
  }
  const version = source.version ? [`--version=${source.version}`] : [];
  if (source.kind === 'oci') {
    const archive = registry && (await pullChart(source, registry, workspace, activity));
    return archive ? [archive] : [source.url, ...version];
  }
  await addRepository(workspace, source.repo, mirror);
  return [`${ALIAS}/${source.chart}`, ...version];
}

/** An entry of `addons.charts`. */
import { createHash } from 'node:crypto';
import { isUtf8 } from 'node:buffer';
import { join, posix } from 'node:path';
import type { Chart } from '../spec/addons';
import { digestOf } from '../support/config';
import { SlipwayError } from '../support/errors';
import { DECRYPT_FIRST, isSopsFile } from '../support/sops';
import { decodeText } from '../support/text';
import { maskUrls } from '../support/urls';
import { resolveLocal } from '../support/userFiles';
import type { Addon } from './addon';
import type { ChartSource } from './helm/source';
import { helmAddon, versionOf } from './helmAddon';
import { readLocal } from './localFiles';
import { encryptedLayers, writtenValues } from './values';

const GZIP = Buffer.from([0x1f, 0x8b]);

function sourceOf({ repo, chart, version }: Chart, specFolder: string): ChartSource {
  if (repo && chart.includes('://')) {
    throw new SlipwayError('This chart has both a full URL and a `repo`.', {
      hint: "Remove `repo`, or give only the chart's name.",
    });
  }
  if (repo?.startsWith('oci://')) return { kind: 'oci', url: `${repo}/${chart}`, version };
  if (repo) return { kind: 'repository', repo, chart, version };
  if (chart.startsWith('oci://')) return { kind: 'oci', url: chart, version };
  if (chart.includes('://')) return { kind: 'archive', url: chart };
  return { kind: 'local', path: resolveLocal(specFolder, chart) };
}

/** Normalizes line endings, which Git changes on Windows. */
function fingerprint(content: Buffer): string {
  const plain = isUtf8(content) ? content.toString().replaceAll('\r\n', '\n') : content;
  return createHash('sha256').update(plain).digest('hex');
}

/** A SopsSecret is allowed, since an operator decrypts it. helm reads no other files by itself. */
function refuseEncrypted(path: string, files: Map<string, Buffer>): void {
  for (const [name, content] of files) {
    if (!/(^|\/)(values\.yaml$|templates\/)/.test(name)) continue;
    const text = decodeText(content);
    if (!isSopsFile(text) || text.includes('SopsSecret')) continue;
    throw new SlipwayError(`${join(path, name)} is encrypted with SOPS.`, { hint: DECRYPT_FIRST });
  }
}

async function localFingerprints(path: string): Promise<[string, string][]> {
  // Skip hidden files, which Git, editors and file managers change on their own.
  const wants = (name: string): boolean => /^[^.]|^\.helmignore$/.test(posix.basename(name));
  const hint =
    "Without `repo`, `chart` is the path of a chart's folder or .tgz, relative to the spec's folder.";
  const files = await readLocal(path, wants).catch((error: SlipwayError) => {
    throw new SlipwayError(error.message, { hint });
  });
  if (!files.has('Chart.yaml') && !files.get('')?.subarray(0, 2).equals(GZIP)) {
    const lack = files.has('') ? 'is not a packaged chart' : 'has no Chart.yaml';
    throw new SlipwayError(`${path} ${lack}.`, { hint });
  }
  refuseEncrypted(path, files);
  return [...files].map(([name, content]) => [name, fingerprint(content)]);
}

export async function readChart(name: string, chart: Chart, specFolder: string): Promise<Addon> {
  const { namespace = 'default', wait } = chart;
  const source = sourceOf(chart, specFolder);
  const origin = source.kind === 'local' ? await localFingerprints(source.path) : source;
  const version = versionOf(source);
  const words = ['The chart', maskUrls(chart.chart), version, chart.repo && `from ${chart.repo}`];
  const path = ['addons', 'charts', name];
  const values = writtenValues(chart);
  return {
    ...helmAddon({ name, namespace, source, values: {}, wait, settings: chart, path }),
    name: `chart-${name}`,
    summary: `${words.filter(Boolean).join(' ')}, as the release ${name} in the namespace ${namespace}`,
    digest: digestOf({ origin, namespace, values, encrypted: encryptedLayers(chart) }),
  };
}

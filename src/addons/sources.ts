/** What the add-ons of a spec read from the user's computer. */
import type { ClusterSpec, SpecPath } from '../spec/model';
import { secretsIn, type NamedSecret } from '../spec/secrets';
import { resolveLocal } from '../support/userFiles';
import { linkTargets } from './localFiles';
import { isUrl, MANIFEST_FILE } from './manifest';

export function addonSecrets({ addons }: ClusterSpec): NamedSecret[] {
  const reference = addons.proxmoxCsi?.token;
  const token = reference ? [{ path: ['addons', 'proxmoxCsi', 'token'], reference }] : [];
  return [...token, ...secretsIn(addons, ['addons'])];
}

export async function addonSources(
  { addons }: ClusterSpec,
  specFolder: string,
): Promise<[SpecPath, string][]> {
  const rows: [SpecPath, string][] = [];
  async function add(
    path: SpecPath,
    written: string,
    wants: (name: string) => boolean,
  ): Promise<void> {
    if (isUrl(written)) return;
    const targets = await linkTargets(resolveLocal(specFolder, written), wants);
    for (const target of targets) rows.push([path, target]);
  }
  for (const [name, { repo, chart }] of Object.entries(addons.charts)) {
    // Helm reads hidden files too.
    if (!repo) await add(['addons', 'charts', name], chart, () => true);
  }
  for (const [index, { location: written }] of addons.manifests.entries()) {
    await add(['addons', 'manifests', index], written, (name) => MANIFEST_FILE.test(name));
  }
  return rows;
}

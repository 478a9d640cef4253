/** What the add-ons of a spec read from the user's computer. */
import type { ClusterSpec, SpecPath } from '../spec/model';
import { secretsIn, type NamedSecret } from '../spec/secrets';
import { resolveLocal } from '../support/userFiles';
import { tokenSecrets } from './csi/plugin';
import { linkTargets } from './localFiles';
import { isUrl, MANIFEST_FILE, manifestSecrets } from './manifest';
import { dataSecrets } from './secret';
import { releasesOf, withValuesFiles } from './specAddons';
import { valueSecrets } from './values';

export function addonSecrets({ addons }: ClusterSpec): NamedSecret[] {
  return [
    ...tokenSecrets(addons.proxmoxCsi),
    ...Object.entries(addons.secrets).flatMap(([key, secret]) => dataSecrets(key, secret)),
    ...releasesOf(addons).flatMap(([path, settings]) => valueSecrets({ path, settings })),
    ...addons.manifests.flatMap((entry, index) =>
      manifestSecrets(entry, ['addons', 'manifests', index]),
    ),
  ];
}

/** Also lists the secrets that values files refer to, since `addonSecrets` reads no files. */
export async function addonSources(
  spec: ClusterSpec,
  specFolder: string,
): Promise<[SpecPath, string][]> {
  const { addons } = (await withValuesFiles(spec, specFolder)).spec;
  const rows: [SpecPath, string][] = [];
  async function add(
    path: SpecPath,
    written: string,
    wants: (name: string) => boolean = () => false,
  ): Promise<void> {
    const targets = await linkTargets(resolveLocal(specFolder, written), wants);
    for (const target of targets) rows.push([path, target]);
  }
  for (const [name, { repo, chart }] of Object.entries(addons.charts)) {
    // Helm reads hidden files too.
    if (!repo && !isUrl(chart)) await add(['addons', 'charts', name], chart, () => true);
  }
  for (const [parent, { valuesFiles }] of releasesOf(addons)) {
    for (const [index, { location, content }] of valuesFiles.entries()) {
      const file = [...parent, 'valuesFiles', index];
      if (content) await add(file, location);
      for (const { path, reference } of secretsIn(content, file)) {
        if ('env' in reference) rows.push([path, `the environment variable ${reference.env}`]);
        else await add(path, 'sops' in reference ? reference.sops : reference.file);
      }
    }
  }
  for (const [index, { location, isEncrypted }] of addons.manifests.entries()) {
    if (isEncrypted || isUrl(location)) continue;
    await add(['addons', 'manifests', index], location, (name) => MANIFEST_FILE.test(name));
  }
  return rows;
}

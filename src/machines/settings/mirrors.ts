/** Gives a running Debian machine the spec's proxies and certificate authorities. */
import type { ClusterSpec, Machine } from '../../spec/model';
import {
  APT_PROXY_FILE,
  CA_FOLDER,
  mirrorFiles,
  mirrorScript,
  type AptRepository,
} from '../preparation';
import { runScript } from '../prepareOverSsh';
import type { Shell } from '../shell';
import { listFolder, updateFiles } from './managedFiles';

export async function listAuthorities(shell: Shell): Promise<string[]> {
  const names = (await listFolder(shell, CA_FOLDER)).filter((name) =>
    /^slipway-\d+\.crt$/.test(name),
  );
  return names
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((name) => `${CA_FOLDER}/${name}`);
}

/** Pass `repositories` to add them again after `mirrors.downloads` has changed. */
export async function updateMirrors(
  shell: Shell,
  spec: ClusterSpec,
  machine: Machine,
  repositories: AptRepository[],
): Promise<void> {
  const authorities = await listAuthorities(shell);
  await updateFiles(shell, {
    wanted: mirrorFiles(spec.mirrors),
    earlierPaths: [APT_PROXY_FILE, ...authorities],
  });
  await runScript(shell, 'mirrors', mirrorScript(spec, machine, repositories));
}

import { existsSync } from 'node:fs';
import { type Entry, KINDS } from './document';
import { type LockOptions, withLocks } from './lock';
import { isOwnedBy } from './marker';
import { type Environment, kubectlPaths, listSeparateFiles, separatePaths } from './paths';
import { deleteWithBackups } from './storage';
import { KubeconfigView } from './view';

export interface RemoveOptions extends LockOptions {
  name: string;
  /** Without an owner, only entries that were merged as `name` and have no owner are removed. */
  owner?: string;
  env: Environment;
}

/** Removes the owner's entries, whatever they are named. Resolves to the first changed file. */
export async function removeKubeconfig(
  options: RemoveOptions,
): Promise<{ file: string } | undefined> {
  const { files } = kubectlPaths(options.env);
  const separate = await listSeparateFiles(options.env);
  const changed = await removeFrom(files, separate, options);
  for (const file of separate) {
    if (files.includes(file) || !(await mayHoldEntries(file, options))) continue;
    changed.push(...(await removeFrom([file], separate, options)));
  }
  return changed[0] === undefined ? undefined : { file: changed[0] };
}

/** Keeps another cluster's damaged or locked file from stopping this removal. */
async function mayHoldEntries(file: string, { name, owner, env }: RemoveOptions): Promise<boolean> {
  if (file === separatePaths(name, env).target) return true;
  const view = await KubeconfigView.load([file]).catch(() => undefined);
  return KINDS.some((kind) => view?.all(kind).some((entry) => isOwnedBy(entry, owner)));
}

async function removeFrom(
  files: string[],
  deletable: string[],
  options: RemoveOptions,
): Promise<string[]> {
  if (!files.some((file) => existsSync(file))) return [];
  return withLocks(files, options, async () => {
    const view = await KubeconfigView.load(files);
    removeEntries(view, options);
    const changed = [...(await view.save()).keys()];
    for (const file of changed) {
      const isEmpty = KINDS.every((kind) => view.document(file).entries(kind).length === 0);
      if (isEmpty && deletable.includes(file)) await deleteWithBackups(file);
    }
    return changed;
  });
}

function removeEntries(view: KubeconfigView, { name, owner }: RemoveOptions): void {
  const isOurs = (entry: Entry): boolean =>
    isOwnedBy(entry, owner) && (owner !== undefined || entry.name === name);

  const contexts = view.all('context').filter((context) => {
    if (!isOurs(context)) return false;
    const cluster = view.find('cluster', context.settings.cluster);
    const wasPointedElsewhere = cluster !== undefined && !isOurs(cluster);
    return !wasPointedElsewhere;
  });
  for (const context of contexts) context.document.remove('context', context.name);

  for (const entry of [...view.all('cluster'), ...view.all('user')]) {
    if (isOurs(entry) && view.contextsUsing(entry).length === 0) {
      entry.document.remove(entry.kind, entry.name);
    }
  }
  for (const document of view.documents) {
    const current = document.currentContext;
    const wasRemoved = contexts.some((context) => context.name === current);
    if (wasRemoved && !view.find('context', current)) document.setCurrentContext('');
  }
}

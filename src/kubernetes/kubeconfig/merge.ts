import { isDeepStrictEqual } from 'node:util';
import { SlipwayError } from '../../support/errors';
import type { ClusterAccess } from './access';
import { findConflict, findOwnedName } from './conflicts';
import { type Entry, KINDS } from './document';
import { findEdits, type Edit } from './edits';
import { type LockOptions, withLocks } from './lock';
import { markerOf } from './marker';
import {
  type Environment,
  kubectlPaths,
  type KubeconfigPaths,
  listSeparateFiles,
  separatePaths,
} from './paths';
import { refreshEntries } from './refresh';
import { resolveServer } from './server';
import { makeFolderFor } from './storage';
import { prepareUndo, type UndoResult } from './undo';
import { KubeconfigView } from './view';

export { removeKubeconfig } from './remove';
export { switchContext } from './switch';

export interface InspectOptions {
  /** The name of the cluster, the user and the context. */
  name: string;
  /** Identifies the cluster across rebuilds. */
  owner?: string;
  env: Environment;
  /** Use a file for this cluster alone, in `slipway.d` beside the usual kubeconfig. */
  separateFile?: boolean;
  /** If given, an entry with the same certificate authority is also treated as this cluster's. */
  access?: ClusterAccess;
}

export interface MergeOptions extends InspectOptions, LockOptions {
  access: ClusterAccess;
  /** Replaces the address in `access`: a URL, a host, or a host and port. */
  server?: string;
  switchContext?: boolean;
  /** Servers that Slipway may have written before. Used for an entry that has no digest. */
  formerServers?: string[];
  /** Called before the user's own values are replaced. Without it, they are kept. */
  mayReplace?: (edits: Edit[]) => Promise<boolean>;
}

export interface MergeResult {
  /** The file that holds the context. */
  file: string;
  context: string;
  /** The server that the cluster's entry now has. */
  server: string;
  outcome: 'added' | 'updated' | 'unchanged';
  /** A copy of the file from before the merge, if the file changed. */
  backup?: string;
  /** Whether the context is now the current one. */
  current: boolean;
  /** Set if the cluster has a separate file, which kubectl does not read by default. */
  separateFile?: boolean;
  /** The user's own values that were left in place, if any. */
  keptEdits?: Edit[];
  /** Reverts the merge, and any later switch to its context. Keeps edits made since. */
  undo: () => Promise<UndoResult>;
}

export class NameTakenError extends SlipwayError {
  static override readonly code = 'context-name-taken';

  constructor({ kind, name, document }: Entry) {
    super(`The ${kind} "${name}" in ${document.source} belongs to another cluster.`, {
      hint:
        'Merge under another name (--name on the command line), or, if that cluster no longer exists, ' +
        `remove its entry with "kubectl config delete-${kind}". Nothing was changed.`,
    });
  }
}

function editsIn(view: KubeconfigView, options: MergeOptions, access: ClusterAccess): Edit[] {
  const cluster = view.find('cluster', options.name);
  const marker = markerOf(cluster);
  const lacksDigest = marker !== undefined && marker.digests.server === undefined;
  const isFormer = lacksDigest && options.formerServers?.includes(String(cluster?.settings.server));
  // A server that is passed to this merge overrides the user's earlier edit.
  const takesServer = isFormer || options.server !== undefined;
  return findEdits(view, options.name, access).filter(
    ({ key }) => key !== 'server' || !takesServer,
  );
}

/** Prompts without holding the lock, which would block kubectl's writes until the user answers. */
async function replaceableEdits(options: MergeOptions, access: ClusterAccess): Promise<Edit[]> {
  if (!options.mayReplace) return [];
  const view = await KubeconfigView.load(pathsFor(options).files);
  const edits = findConflict(view, { ...options, access }) ? [] : editsIn(view, options, access);
  return edits.length > 0 && (await options.mayReplace(edits)) ? edits : [];
}

export async function mergeKubeconfig(options: MergeOptions): Promise<MergeResult> {
  const { name, owner } = options;
  const access = {
    ...options.access,
    server: resolveServer(options.access.server, options.server),
  };
  const { files, target } = pathsFor(options);
  const replaceable = await replaceableEdits(options, access);
  await makeFolderFor(target);

  return withLocks(files, options, async () => {
    const view = await KubeconfigView.load(files);
    const conflict = findConflict(view, { name, owner, access });
    if (conflict) throw new NameTakenError(conflict);

    const formerContext = view.currentContext;
    const existed = hasName(view, name);
    const keptEdits = editsIn(view, options, access).filter(
      (edit) => !replaceable.some((agreed) => isDeepStrictEqual(agreed, edit)),
    );
    const context = refreshEntries(view, view.document(target), { name, owner, access, keptEdits });
    const refreshed = view.documents.some((document) => document.changed);
    const shouldSwitch = options.switchContext || view.currentContext === undefined;
    if (shouldSwitch && view.currentContext !== context) {
      view.document(target).setCurrentContext(context);
    }

    const undo = prepareUndo(view, formerContext);
    const backups = await view.save();
    const file = view.find('context', context)?.document.source ?? target;
    const outcomeIfChanged = existed ? 'updated' : 'added';
    return {
      file,
      context,
      server: String(view.find('cluster', name)?.settings.server),
      outcome: refreshed ? outcomeIfChanged : 'unchanged',
      backup: backups.get(file),
      current: view.currentContext === context,
      separateFile: options.separateFile,
      keptEdits: keptEdits.length > 0 ? keptEdits : undefined,
      undo,
    };
  });
}

/** Reports which cluster the name belongs to, without changing anything. */
export async function inspectKubeconfig(
  options: InspectOptions,
): Promise<'absent' | 'ours' | 'foreign'> {
  const view = await KubeconfigView.load(pathsFor(options).files);
  if (!hasName(view, options.name)) return 'absent';
  return findConflict(view, options) ? 'foreign' : 'ours';
}

/** Where the owner's cluster was merged before, which may be another name or a separate file. */
export async function locateEntry(
  options: InspectOptions & { owner: string },
): Promise<Pick<InspectOptions, 'name' | 'separateFile'>> {
  const { name, separateFile, env } = options;
  if (!separateFile) {
    const view = await KubeconfigView.load(kubectlPaths(env).files);
    const owned = findOwnedName(view, options);
    if (owned !== undefined || !findConflict(view, options)) return { name: owned ?? name };
  }
  const names: string[] = [];
  for (const file of await listSeparateFiles(env)) {
    // Another cluster's damaged file must not block this cluster.
    const view = await KubeconfigView.load([file]).catch(() => undefined);
    const owned = view && findOwnedName(view, options);
    if (owned !== undefined && separatePaths(owned, env).target === file) names.push(owned);
  }
  const [first] = names;
  if (first === undefined) return { name, separateFile };
  return { name: names.includes(name) ? name : first, separateFile: true };
}

function hasName(view: KubeconfigView, name: string): boolean {
  return KINDS.some((kind) => view.find(kind, name));
}

function pathsFor({ name, env, separateFile }: InspectOptions): KubeconfigPaths {
  if (name.trim() === '' || /\p{C}/u.test(name)) {
    throw new SlipwayError(`${JSON.stringify(name)} is not a valid context name.`, {
      hint: 'Choose a name with only printable characters, such as "homelab".',
    });
  }
  return separateFile ? separatePaths(name, env) : kubectlPaths(env);
}

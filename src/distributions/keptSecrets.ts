/** Secrets that a Proxmox login cannot read from a cluster are kept in `SLIPWAY_HOME`. */
import { mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { GuestHandle, Workstation } from '../machines/system';
import type { ClusterSpec } from '../spec/model';
import type { NamedSecret } from '../spec/secrets';
import { quietActivity, type Activity } from '../support/activity';
import { codeOf, isCancellation, SlipwayError } from '../support/errors';
import { decodeText, isGarbled } from '../support/text';

export interface SecretsStore {
  path(home: string, cluster: string, id: string): string;
  /** What the machines' records call these secrets. Undefined for any other text. */
  idOf(text: string): string | undefined;
  /** Where a spec keeps them, in place of `SLIPWAY_HOME`. */
  inSpec?(spec: ClusterSpec): NamedSecret | undefined;
  /** A sentence on how to get them back with no exported copy. */
  recoveryHint?: string;
  /** Reads them from a running control plane, with the user's config for the maker's client. */
  recover?(
    controlPlane: GuestHandle,
    clientConfig: string | undefined,
    activity: Activity,
  ): Promise<string>;
}

export async function keepSecrets(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, text, { mode: 0o600 });
}

export async function readKeptSecrets(
  path: string,
  cluster: string,
  recoveryHint = '',
): Promise<string> {
  try {
    return decodeText(await readFile(path));
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    throw new SlipwayError(
      `The secrets of ${cluster} are not at ${path}, and new ones would not fit its machines.`,
      {
        hint: [
          'Export them on the computer that made it, then use ',
          { action: 'import-secrets' },
          ` on this one. ${recoveryHint}`.trimEnd(),
        ],
      },
    );
  }
}

/** Fails unless the kept file holds the very secrets that the machines' records name. */
async function readFromHome(
  store: SecretsStore,
  home: string,
  cluster: string,
  id: string,
): Promise<string> {
  const path = store.path(home, cluster, id);
  const text = await readKeptSecrets(path, cluster, store.recoveryHint);
  if (store.idOf(text) === id && !isGarbled(text)) return text;
  const state = text.trim() === '' ? 'empty' : 'damaged';
  throw new SlipwayError(`${path}, which holds the secrets of ${cluster}, is ${state}.`, {
    hint: [
      'Bring back an exported copy with ',
      { action: 'import-secrets' },
      `. ${store.recoveryHint ?? ''}`.trimEnd(),
    ],
  });
}

/** From the spec if it has them, and otherwise from `SLIPWAY_HOME`. */
export async function readClusterSecrets(
  store: SecretsStore,
  { home, specSecrets }: Pick<Workstation, 'home' | 'specSecrets'>,
  { cluster, id }: { cluster: string; id: string },
  activity = quietActivity(),
): Promise<string> {
  const readFromSpec = specSecrets?.get(cluster);
  if (!readFromSpec) return readFromHome(store, home, cluster, id);
  let text: string;
  try {
    text = await readFromSpec(activity);
  } catch (error) {
    if (isCancellation(error)) throw error;
    // A copy that was imported does as well.
    return readFromHome(store, home, cluster, id).catch(() => Promise.reject(error as Error));
  }
  if (store.idOf(text) === id) return text;
  throw new SlipwayError(`The spec gives other secrets than those that ${cluster} was made with.`, {
    hint: [
      "A cluster cannot change them. Put the old ones back, or remove the spec's key and use the file that ",
      { action: 'export-secrets' },
      ' writes.',
    ],
  });
}

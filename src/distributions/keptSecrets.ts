/** Secrets that cannot be read from a cluster through Proxmox are stored in `SLIPWAY_HOME`. */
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
  /** The ID of these secrets in the machines' records. Undefined for any other text. */
  idOf(text: string): string | undefined;
  /** The spec's reference to the secrets, which is used instead of `SLIPWAY_HOME`. */
  inSpec?(spec: ClusterSpec): NamedSecret | undefined;
  /** A sentence on how to recover the secrets without an exported copy. */
  recoveryHint?: string;
  /** Reads the secrets from a running control plane, with the user's upstream client config. */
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
      `The secrets of ${cluster} were not found at ${path}. New secrets would not work with its existing machines.`,
      {
        hint: [
          'Export them on the computer that created the cluster, then use ',
          { action: 'import-secrets' },
          ` on this computer. ${recoveryHint}`.trimEnd(),
        ],
      },
    );
  }
}

/** Fails unless the stored file holds the secrets that the machines' records refer to. */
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
      'Import an exported copy with ',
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
    // An imported copy works too.
    return readFromHome(store, home, cluster, id).catch(() => Promise.reject(error as Error));
  }
  if (store.idOf(text) === id) return text;
  throw new SlipwayError(
    `The secrets in the spec differ from those that ${cluster} was created with.`,
    {
      hint: [
        "A cluster's secrets cannot change. Revert to the original secrets, or remove them from the spec and use the file that ",
        { action: 'export-secrets' },
        ' writes.',
      ],
    },
  );
}

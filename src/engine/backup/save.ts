/** Takes a backup: writes it locally, uploads and verifies it, and only then prunes. */
import { basename } from 'node:path';
import type { Session } from '../../machines/access/session';
import { identityOf } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import {
  describeInLine,
  detailsOf,
  messageOf,
  SlipwayError,
  throwIfCancelled,
} from '../../support/errors';
import { backUpCluster, type Backup } from './backup';
import { sha256Of } from './chunks';
import { parseName } from './names';
import {
  bucketStore,
  localStore,
  newestFirst,
  readFileChunks,
  type BucketStore,
  type SpecInFolder,
  type Store,
} from './stores';

export { NoBackupSourceError } from './gather';

export interface SavedBackup extends Backup {
  /** Its s3:// address. */
  uploadedTo?: string;
  /** The paths and addresses of the older backups that were deleted. */
  pruned: string[];
}

export interface SaveRequest extends SpecInFolder {
  /** Such as `before-restore`. A labelled backup stays on this computer, and prunes nothing. */
  label?: string;
  /** Otherwise a failed upload is only a warning, so that a bucket never blocks a run. */
  mustUpload?: boolean;
  /** Control planes to try last. They may be cut off from the others, with an outdated snapshot. */
  askedLast?: string[];
}

async function upload(bucket: BucketStore, backup: Backup, activity: Activity): Promise<void> {
  const { file, sizeBytes, sha256 } = backup;
  const { signal } = activity;
  const name = basename(file);
  const location = bucket.locationOf(name);
  if (!backup.encrypted) {
    throw new SlipwayError('Slipway does not upload unencrypted backups.', {
      hint: 'Set `backup.encryptTo`.',
    });
  }
  activity.status(`Uploading ${location}`);
  await bucket.write(name, { chunks: readFileChunks(file, signal), sizeBytes, sha256 }, signal);
  activity.status(`Verifying ${location}`);
  if ((await sha256Of(bucket.read(name, signal))) === sha256) return;

  // If the damaged copy stayed, it would be the latest backup.
  const fate = await bucket.delete(name, signal).then(
    () => 'It was deleted.',
    () => 'Delete it.',
  );
  throw new SlipwayError(
    `${location} failed verification: its contents differ from what was uploaded. ${fate}`,
    {
      code: 'bucket-refused',
      hint: "Check the S3 server's disks and log, and any proxy in front of it.",
    },
  );
}

/** The new backup is always among those kept, whatever the timestamps of the others say. */
async function prune(
  store: Store,
  { spec }: SpecInFolder,
  newName: string,
  activity: Activity,
): Promise<string[]> {
  const { keep } = spec.backup;
  const id = parseName(spec.name, newName)?.id;
  const pruned: string[] = [];
  if (keep === undefined || id === undefined) return pruned;
  try {
    const stored = await store.list(activity.signal);
    const others = stored.filter((old) => old.id === id && !old.label && old.name !== newName);
    for (const { name, location } of newestFirst(others).slice(keep - 1)) {
      activity.status(`Deleting ${location}`);
      await store.delete(name, activity.signal);
      pruned.push(location);
    }
  } catch (error) {
    throwIfCancelled(activity.signal);
    activity.warn(
      `The backup is saved, but pruning the older backups failed. ${describeInLine(error)}`,
    );
  }
  return pruned;
}

/** Rejects with `NoBackupSourceError` if the cluster could not provide a backup. */
export async function saveBackup(
  session: Session,
  request: SaveRequest,
  activity: Activity,
): Promise<SavedBackup> {
  const { spec, label, askedLast } = request;
  const { home, env } = session.settings;
  const backup = await backUpCluster(session, identityOf(spec), activity, { label, askedLast });
  if (label) return { ...backup, pruned: [] };

  let bucket: BucketStore | undefined;
  try {
    bucket = await bucketStore(env, request, activity);
    if (bucket) await upload(bucket, backup, activity);
  } catch (error) {
    throwIfCancelled(activity.signal);
    const failure = new SlipwayError(
      `The backup is in ${backup.file}, but its upload failed, and nothing was pruned. ${messageOf(error)}`,
      detailsOf(error),
    );
    if (request.mustUpload) throw failure;
    activity.warn(describeInLine(failure));
    return { ...backup, pruned: [] };
  }

  const name = basename(backup.file);
  const saved = { ...backup, uploadedTo: bucket?.locationOf(name) };
  if (backup.mayBeStale) return { ...saved, pruned: [] };
  const pruned = [
    ...(bucket ? await prune(bucket, request, name, activity) : []),
    ...(await prune(localStore(home, spec.name), request, name, activity)),
  ];
  return { ...saved, pruned };
}

/** Finds the newest backup's age. It never fails a status, and delays it by seconds at most. */
import { backupMethodOf } from '../../distributions/backups';
import { judgeBackups, type BackupStatus } from '../../engine/backup/freshness';
import { collectKeys, runningIn } from '../../engine/backup/gather';
import { listStoredBackups, type BackupList } from '../../engine/backup/list';
import { shortId } from '../../engine/backup/names';
import {
  bucketStore,
  localStore,
  newestFirst,
  type SpecInFolder,
  type Store,
  type StoredBackup,
} from '../../engine/backup/stores';
import { withLinks } from '../../engine/connections/guestLinks';
import type { ObservedMachine } from '../../engine/model/machines';
import type { Session } from '../../machines/access/session';
import type { MachineRecord } from '../../machines/record';
import { withDeadline } from '../../net/deadline';
import type { Activity } from '../../support/activity';
import {
  asSlipwayError,
  describeInLine,
  isCancellation,
  throwIfCancelled,
} from '../../support/errors';
import { formatDuration, formatUtc } from '../../support/format';
import { DeadlineError, SECOND } from '../../support/wait';

export type { BackupStatus };

const BUCKET = { who: 'The bucket', timeoutMs: 5 * SECOND };
// The rest of the status also logs in to that node, so this wait adds little.
const CONTROL_PLANE = { who: 'The control plane', timeoutMs: 15 * SECOND };

const UNKNOWN_OWNER =
  'Slipway could not query a control-plane node, so it cannot tell whether the newest backup is from this cluster or from an earlier cluster with the same name.';

export interface BackupQuestion {
  name: string;
  machines: ObservedMachine[];
  /** Without a spec, only the backups on this computer are found. */
  specFile?: SpecInFolder;
  maxAgeMs: number;
}

interface OpenedBucket {
  store: Promise<Store | undefined>;
  readAt: number;
}

const openedBuckets = new WeakMap<Session, Map<string, OpenedBucket>>();
const knownIds = new WeakMap<Session, Map<string, { id: string; readAt: number }>>();

function within<T>(
  { who, timeoutMs }: typeof BUCKET,
  activity: Activity,
  work: (activity: Activity) => Promise<T>,
): Promise<T> {
  const timeoutError = (): Error =>
    new DeadlineError(`${who} did not respond within ${formatDuration(timeoutMs)}.`, {
      hint: '`slipway backup SPEC --list` waits longer.',
    });
  const deadline = { timeoutMs, timeoutError, signal: activity.signal };
  return withDeadline(deadline, (signal) => work({ ...activity, signal }));
}

/** Failures are cached too, because reading the keys may run sops, which may ask for a PIN. */
function recentBucket(
  session: Session,
  specFile: SpecInFolder,
  maxAgeMs: number,
  activity: Activity,
): Promise<Store | undefined> {
  const memory = openedBuckets.get(session) ?? new Map<string, OpenedBucket>();
  openedBuckets.set(session, memory);
  const key = JSON.stringify([specFile.specFolder, specFile.spec.name, specFile.spec.backup.s3]);
  const known = memory.get(key);
  if (known && Date.now() - known.readAt < maxAgeMs) return known.store;
  const store = within(BUCKET, activity, (it) => bucketStore(session.settings.env, specFile, it));
  memory.set(key, { store, readAt: Date.now() });
  store.catch((error: unknown) => isCancellation(error) && memory.delete(key));
  return store;
}

async function list(
  session: Session,
  { name, specFile, maxAgeMs }: BackupQuestion,
  activity: Activity,
): Promise<BackupList> {
  const { settings } = session;
  const listLocal = async (): Promise<StoredBackup[]> =>
    newestFirst(await localStore(settings.home, name).list(activity.signal));
  try {
    if (!specFile) return { backups: await listLocal() };
    const open = (): Promise<Store | undefined> =>
      recentBucket(session, specFile, maxAgeMs, activity);
    return await within(BUCKET, activity, (it) => listStoredBackups(settings, specFile, it, open));
  } catch (error) {
    throwIfCancelled(activity.signal);
    return { backups: await listLocal().catch(() => []), bucketError: asSlipwayError(error) };
  }
}

async function idOn(session: Session, record: MachineRecord, activity: Activity): Promise<string> {
  const method = backupMethodOf(record.cluster.distribution);
  const keys = await withLinks(session, (links) =>
    collectKeys(method.readKeys(links.guest(record, activity), activity)),
  );
  return shortId(await method.identityOf(keys));
}

/** The cluster's ID distinguishes its backups from those of an earlier cluster of that name. */
async function readId(
  session: Session,
  { machines, maxAgeMs }: BackupQuestion,
  activity: Activity,
): Promise<string | undefined> {
  const secretsId = machines.find(({ record }) => record.secretsId)?.record.secretsId;
  if (secretsId) return shortId(secretsId);
  const controlPlanes = runningIn(machines, 'control-plane');
  const key = controlPlanes.map(({ mac }) => mac).join();
  const memory = knownIds.get(session) ?? new Map<string, { id: string; readAt: number }>();
  knownIds.set(session, memory);
  const known = memory.get(key);
  if (known && Date.now() - known.readAt < maxAgeMs) return known.id;

  for (const record of controlPlanes) {
    const id = await idOn(session, record, activity).catch(() => throwIfCancelled(activity.signal));
    if (!id) continue;
    memory.set(key, { id, readAt: Date.now() });
    return id;
  }
  return undefined;
}

function firstTimerAt(machines: ObservedMachine[]): Date | undefined {
  const [first] = machines.flatMap(({ record }) => record.backupTimer?.since ?? []).sort();
  return first === undefined ? undefined : new Date(first);
}

function describeMissed({ dueAt = '' }: BackupStatus): string {
  return [
    `The backup that was due at ${formatUtc(new Date(dueAt))} UTC is not in the bucket.`,
    'If the schedule is new, apply the spec. Otherwise, check `journalctl -u slipway-backup` on the control-plane nodes.',
    'To take a backup now, use Back Up Cluster or `slipway backup`.',
  ].join('\n');
}

/** There is no note for a spec without `backup`, or for a cluster that no longer exists. */
export async function readBackups(
  session: Session,
  question: BackupQuestion,
  activity: Activity,
): Promise<{ backup?: BackupStatus; notes: string[] }> {
  const { backups, bucketError } = await list(session, question, activity);
  const settings = question.specFile?.spec.backup;
  const isWanted = settings && (settings.encryptTo.length > 0 || settings.keep !== undefined);
  if (!isWanted && backups.length === 0) return { notes: [] };

  // Ignore a failure: the rest of the status explains why a control plane does not respond.
  const id = backups.some((backup) => backup.id)
    ? await within(CONTROL_PLANE, activity, (it) => readId(session, question, it)).catch(
        () => undefined,
      )
    : undefined;
  const isGone = question.machines.length === 0;
  const schedule = isGone ? undefined : settings?.schedule;
  const scheduledSince = firstTimerAt(question.machines);
  const known = { backups, isWhole: !bucketError, id, isGone, schedule, scheduledSince };
  const backup = judgeBackups(known, new Date());
  if (bucketError) {
    const note = `The age of the newest backup is unknown.\n${describeInLine(bucketError)}`;
    return { backup, notes: [note] };
  }
  if (backup.state === 'unknown') return { backup, notes: isWanted ? [UNKNOWN_OWNER] : [] };
  if (!isWanted && !backup.newest) return { notes: [] };
  return { backup, notes: backup.state === 'missed' ? [describeMissed(backup)] : [] };
}

/** Whether a cluster's backups keep up with its schedule. No I/O. */
import { lastDueBefore } from '../../spec/cron';
import { MINUTE, SECOND } from '../../support/wait';
import type { StoredBackup } from './stores';

/** For taking and uploading a backup, and for clocks that differ. */
const ALLOWANCE_MS = 30 * MINUTE;

export interface BackupStatus {
  /** `unknown`: a place could not be listed, or the newest may be of an earlier cluster. */
  state: 'on-time' | 'missed' | 'unscheduled' | 'unknown';
  newest?: Pick<StoredBackup, 'name' | 'place'> & { takenAt: string; ageSeconds: number };
  /** The last time of the schedule whose backup should be in the bucket by now. */
  dueAt?: string;
}

export interface KnownBackups {
  /** Newest first. */
  backups: StoredBackup[];
  isWhole: boolean;
  /** Of the running cluster, if it could be read. */
  id?: string;
  /** Then every backup of its name is an earlier cluster's. */
  isGone?: boolean;
  schedule?: string;
  /** When the first control plane got its timer. No backup was due before that. */
  scheduledSince?: Date;
}

export function judgeBackups(known: KnownBackups, now: Date): BackupStatus {
  const { isWhole, id, schedule } = known;
  // One that a wrong clock dated into the future would pass for fresh until then.
  const counted = known.backups
    .filter((backup) => !backup.label && (!id || !backup.id || backup.id === id))
    .filter(({ takenAt }) => takenAt.getTime() <= now.getTime() + ALLOWANCE_MS);
  const uploaded = counted.find(({ place }) => place === 'bucket');
  const first = counted[0]?.name === uploaded?.name ? uploaded : counted[0];
  const newest = first && {
    name: first.name,
    place: first.place,
    takenAt: first.takenAt.toISOString(),
    ageSeconds: Math.max(0, Math.floor((now.getTime() - first.takenAt.getTime()) / SECOND)),
  };
  if (!isWhole) return { state: 'unknown', newest };
  const isOwn = known.isGone || id || !first?.id;
  if (!schedule) return { state: isOwn ? 'unscheduled' : 'unknown', newest };
  const due = lastDueBefore(schedule, new Date(now.getTime() - ALLOWANCE_MS));
  if (known.scheduledSince && due < known.scheduledSince)
    return { state: isOwn ? 'on-time' : 'unknown', newest };
  const dueAt = due.toISOString();
  if (!uploaded || uploaded.takenAt < due) return { state: 'missed', newest, dueAt };
  return { state: id || !uploaded.id ? 'on-time' : 'unknown', newest, dueAt };
}

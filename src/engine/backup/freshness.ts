/** Whether a cluster's backups keep up with its schedule. No I/O. */
import { lastDueBefore } from '../../spec/cron';
import { MINUTE, SECOND } from '../../support/wait';
import type { StoredBackup } from './stores';

/** Allows for the time to take and upload a backup, and for clock skew. */
const ALLOWANCE_MS = 30 * MINUTE;

export interface BackupStatus {
  /** `unknown`: a listing failed, or the newest backup may be an earlier cluster's. */
  state: 'on-time' | 'missed' | 'unscheduled' | 'unknown';
  newest?: Pick<StoredBackup, 'name' | 'place'> & { takenAt: string; ageSeconds: number };
  /** The latest scheduled time whose backup should be in the bucket by now. */
  dueAt?: string;
}

export interface KnownBackups {
  /** Newest first. */
  backups: StoredBackup[];
  isWhole: boolean;
  /** The running cluster's ID, if it could be read. */
  id?: string;
  /** The cluster no longer exists, so every backup with its name is an earlier cluster's. */
  isGone?: boolean;
  schedule?: string;
  /** When the first control plane got its timer. No backup was due before that. */
  scheduledSince?: Date;
}

export function judgeBackups(known: KnownBackups, now: Date): BackupStatus {
  const { isWhole, id, schedule } = known;
  // A backup that a wrong clock dated in the future would look fresh until that date.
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

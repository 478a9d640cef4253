/** `<cluster>-<time>-<id>[-<label>].tar.gz[.age]`, on this computer and in the bucket. */

const ID_LENGTH = 8;
// The first release wrote no ID, and numbered backups that were taken in the same second.
const AFTER_CLUSTER =
  /^(?<time>\d{8}T\d{6}Z)(?:-(?<id>[\da-f]{8})(?:-(?<label>[a-z][a-z-]*))?|-\d{1,3})?\.tar\.gz(?<age>\.age)?$/;

export interface BackupName {
  takenAt: Date;
  /** Distinguishes the cluster from an earlier one with the same name. */
  id?: string;
  /** Why it was taken, such as `before-restore`. */
  label?: string;
  encrypted: boolean;
}

export function shortId(identity: string): string {
  return identity.slice(0, ID_LENGTH);
}

function compactTime(time: Date): string {
  return time.toISOString().replace(/[-:]|\.\d+/g, '');
}

export function formatName(cluster: string, parts: BackupName): string {
  const { takenAt, id, label, encrypted } = parts;
  const stem = [cluster, compactTime(takenAt), id, label].filter(Boolean).join('-');
  return `${stem}.tar.gz${encrypted ? '.age' : ''}`;
}

/** Undefined for any other file, including backups of a cluster whose name has the same prefix. */
export function parseName(cluster: string, name: string): BackupName | undefined {
  if (!name.startsWith(`${cluster}-`)) return undefined;
  const parts = AFTER_CLUSTER.exec(name.slice(cluster.length + 1))?.groups;
  if (!parts?.time) return undefined;
  const takenAt = new Date(parts.time.replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  if (Number.isNaN(takenAt.getTime())) return undefined;
  return { takenAt, id: parts.id, label: parts.label, encrypted: parts.age !== undefined };
}

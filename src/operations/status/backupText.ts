import { formatAge } from '../../support/format';
import type { BackupStatus } from './backups';

const PLACES = { local: 'on this computer', bucket: 'in the bucket' };

export function describeNewestBackup({ state, newest }: BackupStatus): string {
  if (!newest) return `Newest backup: ${state === 'unknown' ? 'unknown' : 'none'}`;
  const age = `${formatAge(newest.ageSeconds)} old, ${PLACES[newest.place]}`;
  return `${state === 'unknown' ? 'Newest known backup' : 'Newest backup'}: ${age}`;
}

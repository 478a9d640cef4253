import { SlipwayError } from '../support/errors';
import type { BackupMethod } from './backupMethod';
import { distributionCalled } from './registry';

export function canBackUp(name: string): boolean {
  return 'readEtcd' in distributionCalled(name).backup;
}

export function backupMethodOf(name: string): BackupMethod {
  const { title, backup } = distributionCalled(name);
  if ('readEtcd' in backup) return backup;
  throw new SlipwayError(`Slipway does not back up ${title}, which has a procedure of its own.`, {
    hint: backup.ownProcedure,
  });
}

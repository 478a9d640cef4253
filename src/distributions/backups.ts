import type { BackupMethod } from './backupMethod';
import { distributionCalled } from './registry';

export function backupMethodOf(name: string): BackupMethod {
  return distributionCalled(name).backup;
}

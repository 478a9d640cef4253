import type { Environment } from '../../machines/access/settings';
import { matchesDigest } from '../../machines/backupTimer/settings';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { readBucketKeys } from '../connections/bucketKeys';
import { canBeReadTwice } from '../connections/userFiles';
import type { ObservedMachine } from '../model/machines';

/**
 * The control planes whose timers have other keys for the bucket than the spec's secrets now hold.
 * A plan may be made where the secrets are not, and then finds none.
 */
export async function findOutdatedBucketKeys(
  { backup: { schedule, s3 } }: ClusterSpec,
  machines: ObservedMachine[],
  where: { env: Environment; specFolder: string },
  activity: Activity,
): Promise<string[]> {
  if (!schedule || !s3) return [];
  for (const reference of [s3.accessKey, s3.secretKey]) {
    if (!(await canBeReadTwice(reference, where.specFolder))) return [];
  }
  const keys = await readBucketKeys(s3, where, activity).catch(() => undefined);
  const outdated: string[] = [];
  for (const { record } of machines) {
    const digest = record.backupTimer?.keys;
    if (keys && digest && !(await matchesDigest(keys, digest))) outdated.push(record.name);
  }
  return outdated;
}

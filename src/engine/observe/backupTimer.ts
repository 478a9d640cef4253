import { keysText } from '../../machines/backupTimer/settings';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { matchesDigest } from '../../support/saltedDigest';
import type { SecretReader } from '../../tools/secretReader';
import { readBucketKeys } from '../connections/bucketKeys';
import type { ObservedMachine } from '../model/machines';

/**
 * The control planes whose timers have other keys for the bucket than the spec's secrets now hold.
 * A plan may be made where the secrets are not, and then finds none.
 */
export async function findOutdatedBucketKeys(
  { backup: { schedule, s3 } }: ClusterSpec,
  machines: ObservedMachine[],
  reader: SecretReader,
  activity: Activity,
): Promise<string[]> {
  if (!schedule || !s3) return [];
  for (const key of ['accessKey', 'secretKey'] as const) {
    const named = { path: ['backup', 's3', key], reference: s3[key] };
    if (typeof (await reader.peek(named, activity)) !== 'string') return [];
  }
  const keys = await readBucketKeys(s3, reader, activity).catch(() => undefined);
  const outdated: string[] = [];
  for (const { record } of machines) {
    const digest = record.backupTimer?.keys;
    if (keys && digest && !(await matchesDigest(keysText(keys), digest)))
      outdated.push(record.name);
  }
  return outdated;
}

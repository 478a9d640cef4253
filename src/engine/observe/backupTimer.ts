import { keysText } from '../../machines/backupTimer/settings';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { matchesDigest } from '../../support/saltedDigest';
import type { SecretReader } from '../../tools/secretReader';
import { readBucketKeys } from '../connections/bucketKeys';
import type { ObservedMachine } from '../model/machines';
import { notCompared } from './secrets';

/** Finds the control planes whose timers have bucket keys that differ from the spec's secrets. */
export async function findOutdatedBucketKeys(
  { backup: { schedule, s3 } }: ClusterSpec,
  machines: ObservedMachine[],
  reader: SecretReader,
  activity: Activity,
): Promise<{ outdated: string[]; problems: Problem[] }> {
  const outdated: string[] = [];
  if (!schedule || !s3 || !machines.some(({ record }) => record.backupTimer?.keys))
    return { outdated, problems: [] };
  for (const key of ['accessKey', 'secretKey'] as const) {
    const path = ['backup', 's3', key];
    const found = await reader.peek({ path, reference: s3[key] }, activity);
    if (typeof found !== 'string') return { outdated, problems: [notCompared(path, found)] };
  }
  // Malformed keys are treated as changed, so that the run reports what is wrong with them.
  const keys = await readBucketKeys(s3, reader, activity).catch(() => undefined);
  for (const { record } of machines) {
    const digest = record.backupTimer?.keys;
    if (digest && !(keys && (await matchesDigest(keysText(keys), digest))))
      outdated.push(record.name);
  }
  return { outdated, problems: [] };
}

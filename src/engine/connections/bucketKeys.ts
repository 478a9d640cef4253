import type { BucketKeys } from '../../machines/backupTimer/settings';
import type { S3Settings } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { SecretReader } from '../../tools/secretReader';

export async function readBucketKeys(
  s3: S3Settings,
  reader: SecretReader,
  activity: Activity,
): Promise<BucketKeys> {
  const read = async (key: keyof BucketKeys): Promise<string> => {
    const named = { path: ['backup', 's3', key], reference: s3[key] };
    const secret = (await reader.read(named, activity)).trim();
    activity.conceal(secret);
    if (/^\P{Cc}+$/u.test(secret)) return secret;
    throw new SlipwayError(`\`backup.s3.${key}\` is blank, or has more than one line.`, {
      hint: 'Make sure that the secret contains only the key, on one line.',
    });
  };
  return { accessKey: await read('accessKey'), secretKey: await read('secretKey') };
}

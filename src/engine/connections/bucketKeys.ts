import type { Environment } from '../../machines/access/settings';
import type { BucketKeys } from '../../machines/backupTimer/settings';
import type { S3Settings } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { readSecret } from './userFiles';

export async function readBucketKeys(
  s3: S3Settings,
  where: { env: Environment; specFolder: string },
  activity: Activity,
): Promise<BucketKeys> {
  const read = async (key: keyof BucketKeys): Promise<string> => {
    const secret = (await readSecret(`backup.s3.${key}`, s3[key], where)).trim();
    activity.conceal(secret);
    if (/^\P{Cc}+$/u.test(secret)) return secret;
    throw new SlipwayError(`\`backup.s3.${key}\` is blank, or has more than one line.`, {
      hint: 'Give that key alone.',
    });
  };
  return { accessKey: await read('accessKey'), secretKey: await read('secretKey') };
}

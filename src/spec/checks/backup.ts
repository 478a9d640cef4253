import type { Problem } from '../model';
import { error, warning } from '../problems';
import type { CheckContext } from './context';

const SCHEDULE = ['backup', 'schedule'];

export function* checkBackup({ file, rules, failures }: CheckContext): Generator<Problem> {
  const { encryptTo, schedule, s3 } = file.backup ?? {};
  if (s3 && !encryptTo?.length && !failures.touch(['backup', 'encryptTo'])) {
    const message =
      'backup.s3 needs backup.encryptTo, since a backup holds every Secret of the cluster. Add a public key from age-keygen.';
    yield error(['backup', 's3'], message);
  }
  if (!schedule) return;

  if (rules.nodes.ownSystem) {
    const message = `backup.schedule needs a timer on the control planes, which Slipway cannot install on ${rules.name}. Remove it, and run "slipway backup" from cron or CI.`;
    yield error(SCHEDULE, message);
  } else if (file.join) {
    const message =
      'backup.schedule cannot be used with join, since the cluster was made elsewhere. Remove it, and back the cluster up there.';
    yield error(SCHEDULE, message);
  } else if (!s3 && !failures.touch(['backup', 's3'])) {
    yield error(SCHEDULE, 'backup.schedule needs backup.s3, the bucket to upload to. Add it.');
  } else if (file.datastore?.url) {
    const message =
      "With datastore.url, scheduled backups hold only the cluster's keys. Back the database up yourself.";
    yield warning(SCHEDULE, message);
  }
}

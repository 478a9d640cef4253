import type { Problem } from '../model';
import { error, warning } from '../problems';
import type { CheckContext } from './context';

const SCHEDULE = ['backup', 'schedule'];

export function* checkBackup({ file, rules, failures }: CheckContext): Generator<Problem> {
  const { encryptTo, schedule, s3 } = file.backup ?? {};
  if (s3 && !encryptTo?.length && !failures.touch(['backup', 'encryptTo'])) {
    const message =
      'backup.s3 needs backup.encryptTo, because a backup contains every Secret in the cluster. Add a public key from age-keygen.';
    yield error(['backup', 's3'], message);
  }
  if (!schedule) return;

  if (rules.nodes.ownSystem) {
    const message = `backup.schedule needs a timer on the control planes, which Slipway cannot install on ${rules.name}. Remove it, and run "slipway backup" from cron or CI.`;
    yield error(SCHEDULE, message);
  } else if (file.join) {
    const message =
      'backup.schedule cannot be used with join, because the cluster was created elsewhere. Remove backup.schedule, and back up the cluster where it is managed.';
    yield error(SCHEDULE, message);
  } else if (!s3 && !failures.touch(['backup', 's3'])) {
    yield error(SCHEDULE, 'backup.schedule needs backup.s3, the bucket to upload to. Add it.');
  } else if (file.datastore?.url) {
    const message =
      "With datastore.url, scheduled backups contain only the cluster's keys. Back up the database yourself.";
    yield warning(SCHEDULE, message);
  }
}

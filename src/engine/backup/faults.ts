/** What can be wrong with an archive. `name` is what the user called it. */
import { SlipwayError } from '../../support/errors';

const TRY_ANOTHER =
  'Copy it again from where it is kept, or use another. `slipway backup SPEC --list` shows them.';

export function damaged(name: string, why: string): SlipwayError {
  return new SlipwayError(`${name} is damaged: ${why}.`, {
    code: 'backup-damaged',
    hint: TRY_ANOTHER,
  });
}

export function cutShort(name: string): SlipwayError {
  return new SlipwayError(`${name} is cut short: its end is missing.`, {
    code: 'backup-damaged',
    hint: TRY_ANOTHER,
  });
}

export function notABackup(name: string, why: string): SlipwayError {
  return new SlipwayError(`${name} is not a backup by Slipway: ${why}.`, {
    code: 'not-a-backup',
    hint: 'Name a .tar.gz or .tar.gz.age file that `slipway backup` or the schedule wrote.',
  });
}

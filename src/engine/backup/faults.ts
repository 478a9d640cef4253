/** The errors for a bad archive. `name` is how the user referred to it. */
import { SlipwayError } from '../../support/errors';

const TRY_ANOTHER =
  'Copy the backup again from its source, or use another backup. `slipway backup SPEC --list` lists the backups.';

export function damaged(name: string, why: string): SlipwayError {
  return new SlipwayError(`${name} is damaged: ${why}.`, {
    code: 'backup-damaged',
    hint: TRY_ANOTHER,
  });
}

export function cutShort(name: string): SlipwayError {
  return new SlipwayError(`${name} is truncated: its end is missing.`, {
    code: 'backup-damaged',
    hint: TRY_ANOTHER,
  });
}

export function notABackup(name: string, why: string): SlipwayError {
  return new SlipwayError(`${name} is not a Slipway backup: ${why}.`, {
    code: 'not-a-backup',
    hint: 'Specify a .tar.gz or .tar.gz.age file from `slipway backup` or from a scheduled backup.',
  });
}

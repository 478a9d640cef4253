/** Old and new values of settings that are stored as digests. An old value must match one. */
import { parseKeyLine, type AuthorizedKey } from '../../machines/authorizedKeys';
import { FIRST_BOOT_SETTINGS } from '../../machines/digests';
import type { Clues } from '../../machines/givenSettings';
import { CHANGED_SECRET, maskedDifferences } from '../../machines/maskedDifferences';
import { MASKED } from '../../machines/system';
import type { ClusterSpec } from '../../spec/model';
import { digestOf } from '../../support/config';
import { UNKNOWN, type Detail } from '../../support/differences';
import { wantedSettings } from './desiredRecord';
import { settingsGivenTo, type SystemSetting } from './firstBootSettings';
import type { ClusterScope, MatchedMachine } from './machines';

/** The value that has this digest: one of the clues, an empty one, or `wanted` without one entry. */
export function provenValue(
  digest: string | undefined,
  wanted: unknown,
  clues: unknown[] = [],
): unknown {
  if (digest === undefined) return undefined;
  const list: unknown[] = Array.isArray(wanted) ? wanted : [];
  const shorter = list.map((_, index) => list.toSpliced(index, 1));
  const guesses = [...clues, [], {}, ...shorter];
  return guesses.find((guess) => guess !== undefined && digestOf(guess) === digest) ?? UNKNOWN;
}

export function systemDetails(
  {
    cluster: { spec },
    distribution: { lifecycle },
  }: Pick<ClusterScope, 'cluster' | 'distribution'>,
  desired: MatchedMachine,
  name: SystemSetting,
  clues: Clues = {},
): Detail[] {
  // Some settings are described by a phrase that contains their key.
  const key = /`(.*?)`/.exec(FIRST_BOOT_SETTINGS[name])?.[1] ?? name;
  const digest = settingsGivenTo(spec, desired, lifecycle)[name];
  const wanted = wantedSettings(spec, lifecycle, desired.machine)[name];
  if (name !== 'password')
    return maskedDifferences(provenValue(digest, wanted, clues[name]), wanted, key);
  if (digest === undefined) return [{ key, to: MASKED }];
  return [{ key, from: MASKED, to: wanted === undefined ? undefined : CHANGED_SECRET }];
}

export function keyNames(keys: AuthorizedKey[]): string[] {
  return keys.map(({ fingerprint, comment }) => `${fingerprint} ${comment}`.trim());
}

export function sshKeysDetail({ ssh }: ClusterSpec, from: unknown): Detail {
  const to = keyNames(ssh.authorizedKeys.flatMap((line) => parseKeyLine(line) ?? []));
  return { key: 'ssh.authorizedKeys', from, to };
}

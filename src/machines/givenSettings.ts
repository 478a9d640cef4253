/** Works out from its record which first-boot settings a machine has. */
import { isDeepStrictEqual } from 'node:util';
import { isRawMap } from '../spec/settings';
import { digestOf } from '../support/config';
import {
  digestOfEach,
  FIRST_BOOT_SETTINGS,
  firstBootDigest,
  LATER_SETTINGS,
  type FirstBootInput,
  type FirstBootSetting,
} from './digests';
import type { MachineRecord } from './record';

/** In place of a digest: the record does not show which value the machine has. */
export const UNKNOWN = 'unknown';
/** In place of a digest: a change has begun, so the setting is applied regardless of the spec. */
export const BEGUN = 'begun';

/** By setting, the digest of its value. */
export type GivenSettings = Record<string, string>;

/** By setting, the candidate values that the machine's own files suggest. */
export type Clues = Partial<Record<FirstBootSetting, unknown[]>>;

export const SETTING_NAMES = Object.keys(FIRST_BOOT_SETTINGS) as FirstBootSetting[];

// A plan waits for this search, once for each pool.
const MOST_GUESSES = 5000;
const originals = new Map<string, GivenSettings | undefined>();

/** Every list that results from removing one contiguous range of entries. */
function shorterLists<T>(list: T[]): T[][] {
  return list.flatMap((_, start) =>
    list.slice(start).map((_, more) => list.toSpliced(start, more + 1)),
  );
}

function earlierValues(name: FirstBootSetting, input: FirstBootInput): unknown[] {
  const value = input[name];
  if (name === 'joining' || name === 'user' || value === undefined) return [];
  if (name === 'cloudInit') return [{}];
  if (name === 'registries' && isRawMap(value))
    return shorterLists(Object.entries(value)).map((entries) => Object.fromEntries(entries));
  if (!Array.isArray(value)) return [undefined];
  return [...shorterLists(value), ...(name === 'dns' ? [[input.gateway]] : [])];
}

/** The candidate earlier inputs that differ from `input` in exactly `edits` settings. */
function* earlierInputs(
  input: FirstBootInput,
  choices: [FirstBootSetting, unknown[]][],
  edits: number,
): Generator<FirstBootInput> {
  if (edits === 0) {
    yield input;
    return;
  }
  for (const [index, [name, values]] of choices.entries()) {
    for (const value of values)
      yield* earlierInputs({ ...input, [name]: value }, choices.slice(index + 1), edits - 1);
  }
}

/** Reverts possible edits to the spec until a guess matches the stored digest. */
function findOriginal(
  digest: string,
  input: FirstBootInput,
  clues: Clues,
): GivenSettings | undefined {
  const choices = SETTING_NAMES.flatMap((name): [FirstBootSetting, unknown[]][] => {
    const values = clues[name] ?? earlierValues(name, input);
    const others = values.filter((value) => !isDeepStrictEqual(value, input[name]));
    return others.length > 0 ? [[name, others]] : [];
  });
  let guesses = 0;
  for (let edits = 0; edits <= choices.length; edits++) {
    for (const guess of earlierInputs(input, choices, edits)) {
      if (firstBootDigest(guess) === digest) return digestOfEach(guess);
      if (++guesses >= MOST_GUESSES) return undefined;
    }
  }
  return undefined;
}

function originalOf(
  digest: string,
  wanted: FirstBootInput,
  clues: Clues,
): GivenSettings | undefined {
  const search = digestOf([digest, wanted, clues]);
  if (!originals.has(search)) originals.set(search, findOriginal(digest, wanted, clues));
  return originals.get(search);
}

/** The first release stored one digest for all settings, so this infers each one from the spec. */
export function givenSettings(
  { digests }: MachineRecord,
  wanted: FirstBootInput,
  clues: Clues = {},
): GivenSettings {
  const early = SETTING_NAMES.filter((name) => !LATER_SETTINGS.includes(name));
  const stored =
    digests.firstBootSettings ?? Object.fromEntries(early.map((name) => [name, UNKNOWN]));
  if (!Object.values(stored).includes(UNKNOWN)) return stored;

  const leftOut = Object.fromEntries(LATER_SETTINGS.map((name) => [name, undefined]));
  const original = originalOf(digests.firstBoot, { ...wanted, ...leftOut }, clues);
  if (!original) return stored;
  const known = Object.entries(stored).flatMap(([name, digest]) => {
    const found = digest === UNKNOWN ? original[name] : digest;
    return found === undefined ? [] : [[name, found] as const];
  });
  return Object.fromEntries(known);
}

/** The record's digests after applying `changed`. An undefined value removes that digest. */
export function withSettings(
  record: MachineRecord,
  wanted: FirstBootInput,
  clues: Clues | undefined,
  changed: Record<string, string | undefined>,
): MachineRecord['digests'] {
  const entries = Object.entries({ ...givenSettings(record, wanted, clues), ...changed });
  const firstBootSettings = Object.fromEntries(
    entries.flatMap(([name, digest]) => (digest === undefined ? [] : [[name, digest]])),
  );
  const hasAll = digestOf(firstBootSettings) === digestOf(digestOfEach(wanted));
  // Keep the old digest until all settings match, because it may still identify unknown ones.
  const firstBoot = hasAll ? firstBootDigest(wanted) : record.digests.firstBoot;
  return { ...record.digests, firstBoot, firstBootSettings };
}

/** The login user's `authorized_keys`, on a machine whose keys Slipway manages. */
import { isDeepStrictEqual } from 'node:util';
import { hasCode, SlipwayError } from '../support/errors';
import { fingerprintOf } from '../net/sshKeys';
import type { Shell } from './shell';

// Ends the comment of each key that came from the spec.
const MARK = ' slipway-spec';
/** Begins the comment of the key in each `SLIPWAY_HOME`. */
export const OWN_COMMENT = 'slipway';

const OPTIONS = /(?:[^\s"]|"(?:\\"|[^"])*")+/.source;
const KEY_TYPE = /(?:ssh|ecdsa|sk)-[\w@.-]+/.source;
const KEY_LINE = new RegExp(`^(${OPTIONS}\\s+)??${KEY_TYPE}\\s+([A-Za-z0-9+/]+=*)(?:\\s+(.*))?$`);

export interface AuthorizedKey {
  line: string;
  /** As `ssh-keygen -l` prints it. */
  fingerprint: string;
  comment: string;
  /** `slipway`: the key in any computer's `SLIPWAY_HOME`. */
  source: 'slipway' | 'spec' | 'other';
  /** Options such as `command=` or `from=` may prevent the key from opening a shell. */
  hasOptions: boolean;
}

/** Identifies a machine's `authorized_keys` file: its user, and a root shell by any route. */
export interface KeyFile {
  shell: Shell;
  user: string;
}

export function markedKeys(keys: readonly string[]): string[] {
  return keys.map((key) => key.trim() + MARK);
}

function sourceOf(line: string, comment: string, hasOptions: boolean): AuthorizedKey['source'] {
  if (line.endsWith(MARK)) return 'spec';
  return !hasOptions && comment.split(' ')[0] === OWN_COMMENT ? 'slipway' : 'other';
}

/** Undefined for a line that holds no key. */
export function parseKeyLine(text: string): AuthorizedKey | undefined {
  const line = text.trim();
  const unmarked = line.endsWith(MARK) ? line.slice(0, -MARK.length) : line;
  const [, options, blob, comment = ''] = KEY_LINE.exec(unmarked) ?? [];
  if (!blob || line.startsWith('#')) return undefined;
  const hasOptions = options !== undefined;
  const source = sourceOf(line, comment, hasOptions);
  return { line, fingerprint: fingerprintOf(blob), comment, source, hasOptions };
}

function pathOf({ user }: KeyFile): string {
  return `${user === 'root' ? '/root' : `/home/${user}`}/.ssh/authorized_keys`;
}

async function readLines(file: KeyFile): Promise<string[]> {
  const path = pathOf(file);
  try {
    return (await file.shell.readFile(path)).split('\n').filter((line) => line !== '');
  } catch (error) {
    // Never retry after a failure to log in, and never mistake that failure for a missing file.
    if (!hasCode(error, 'failed') || (await file.shell.exists(path))) throw error;
    return [];
  }
}

export async function readAuthorizedKeys(file: KeyFile): Promise<AuthorizedKey[]> {
  return (await readLines(file)).flatMap((line) => parseKeyLine(line) ?? []);
}

async function editLines(file: KeyFile, edit: (lines: string[]) => string[]): Promise<void> {
  const { shell, user } = file;
  const before = await readLines(file);
  const after = edit(before);
  if (isDeepStrictEqual(before, after)) return;

  // Renamed into place, so that a broken connection cannot lock us out.
  const draft = `${pathOf(file)}.slipway`;
  await shell.writeFile({ path: draft, content: [...after, ''].join('\n'), mode: '0600' });
  await shell.run(['chown', `${user}:`, draft]);
  await shell.run(['mv', draft, pathOf(file)]);
}

/** Replaces the keys that came from the spec. All other keys are left alone. */
export function updateAuthorizedKeys(shell: Shell, keys: readonly string[]): Promise<void> {
  return editLines({ shell, user: shell.user }, (lines) => [
    ...lines.filter((line) => !line.endsWith(MARK)),
    ...markedKeys(keys),
  ]);
}

export function addAuthorizedKeys(file: KeyFile, keys: readonly string[]): Promise<void> {
  return editLines(file, (lines) => [...lines, ...keys.filter((key) => !lines.includes(key))]);
}

/** Keeps only the keys that the machine's owner added, even if that leaves no key. */
export function removeManagedKeys(file: KeyFile): Promise<void> {
  return editLines(file, (lines) =>
    lines.filter((line) => (parseKeyLine(line)?.source ?? 'other') === 'other'),
  );
}

/** Whether a key that can open a shell remains after removing the keys that `goes` selects. */
export function keepsWayIn(keys: AuthorizedKey[], goes: (key: AuthorizedKey) => boolean): boolean {
  return keys.some((key) => !goes(key) && !key.hasOptions);
}

export function removeAuthorizedKeys(
  file: KeyFile,
  goes: (key: AuthorizedKey) => boolean,
): Promise<void> {
  return editLines(file, (lines) => {
    const keys = lines.flatMap((line) => parseKeyLine(line) ?? []);
    const going = keys.filter(goes).map(({ line }) => line);
    if (going.length > 0 && !keepsWayIn(keys, goes)) {
      throw new SlipwayError(
        `The revoked key is the only key left that gives shell access to ${file.shell.machine}.`,
        {
          hint: "Apply the spec from a computer whose key is not revoked. The run installs that computer's key, and removes the revoked key.",
        },
      );
    }
    return lines.filter((line) => !going.includes(line.trim()));
  });
}

/** Splits OpenSSH's configuration files into keywords and arguments, as `ssh` does. */
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { SlipwayError } from '../../support/errors';
import { readSshLines } from '../knownHosts';

export interface ConfigLine {
  /** In lower case. */
  keyword: string;
  args: string[];
  /** The file and the line number, for errors. */
  place: string;
}

/** A word with its quotes and escapes, or else a comment. */
const WORD = /#.*|(?:\\['"\\ ]|"(?:\\['"\\]|[^"])*"|'(?:\\['"\\]|[^'])*'|[^\s"'])+/g;
const QUOTED_OR_ESCAPED = /\\(['"\\ ])|"((?:\\['"\\]|[^"])*)"|'((?:\\['"\\]|[^'])*)'/g;

function unquote(word: string): string {
  return word.replace(
    QUOTED_OR_ESCAPED,
    (_, escaped?: string, double?: string, single?: string) =>
      escaped ?? (double ?? single ?? '').replace(/\\(['"\\])/g, '$1'),
  );
}

export function badLine({ place }: Pick<ConfigLine, 'place'>, why: string, hint?: string): Error {
  return new SlipwayError(`${place}: ${why}.`, { hint: hint ?? 'Correct that line.' });
}

export async function readConfigLines(file: string): Promise<ConfigLine[]> {
  return (await readSshLines(file)).flatMap((line, index) => {
    const [, keyword, rest = ''] = /^\s*(\w+)\s*=?(.*)/.exec(line) ?? [];
    if (!keyword) return [];
    const place = `${file}, line ${index + 1}`;
    if (/["']/.test(rest.replace(WORD, ''))) throw badLine({ place }, 'A quote is not closed');
    const words = (rest.match(WORD) ?? []).filter((word) => !word.startsWith('#'));
    return [{ keyword: keyword.toLowerCase(), args: words.map(unquote), place }];
  });
}

function globPattern(part: string): RegExp {
  const source = part.replace(/\[!?[^\]]+\]|\*+|[^\w]/g, (piece) => {
    if (piece.startsWith('*')) return '.*';
    if (piece === '?') return '.';
    return piece.length > 1 ? piece.replace('[!', '[^') : `\\${piece}`;
  });
  return new RegExp(`^${part.startsWith('.') ? '' : '(?!\\.)'}${source}$`);
}

/** The files that an `Include` names, in order. Any part of the path may have wildcards. */
export async function filesMatching(pattern: string): Promise<string[]> {
  const { dir, base } = path.parse(pattern);
  if (!/[*?[]/.test(pattern)) return [pattern];
  const files: string[] = [];
  for (const folder of await filesMatching(dir)) {
    const names = await readdir(folder).catch(() => []);
    const matching = names.filter((name) => globPattern(base).test(name));
    files.push(...matching.sort().map((name) => path.join(folder, name)));
  }
  return files;
}

/** Refuses kubeconfigs that would exhaust a 512 MiB heap. File size alone does not predict that. */
import { Lexer } from 'yaml';
import { SlipwayError } from '../../support/errors';
import { listInWords, MIB } from '../../support/format';

const MEMORY_BUDGET = 200 * MIB;

/**
 * Upper bounds on the bytes that the parser needs. It builds a quoted string one character at a
 * time, and keeps an error for each bad escape.
 */
const COST = { token: 400, line: 200, escape: 2000, character: 4, quotedCharacter: 64 };

function countOf(character: string, token: string): number {
  let count = 0;
  for (let at = token.indexOf(character, 1); at !== -1; at = token.indexOf(character, at + 1)) {
    count++;
  }
  return count;
}

function costOf(token: string): number {
  const cost = COST.token + countOf('\n', token) * COST.line;
  if (!token.startsWith('"')) return cost + token.length * COST.character;
  return cost + token.length * COST.quotedCharacter + countOf('\\', token) * COST.escape;
}

export function checkSize(files: { source: string; text: string }[]): void {
  let cost = 0;
  for (const { text } of files) {
    for (const token of new Lexer().lex(text)) {
      cost += costOf(token);
      if (cost <= MEMORY_BUDGET) continue;
      const names = listInWords(files.map(({ source }) => source));
      throw new SlipwayError(
        `Cannot use ${names} as a kubeconfig: it has too many entries for Slipway's size limit.`,
        {
          hint: 'Delete the entries that you no longer use, or keep one file per cluster (--separate-file). Nothing was changed.',
        },
      );
    }
  }
}

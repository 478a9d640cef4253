/** Refuses kubeconfigs that would exhaust a heap of 512 MiB. Their size in bytes does not tell. */
import { Lexer } from 'yaml';
import { SlipwayError } from '../../support/errors';
import { listInWords, MIB } from '../../support/format';

const MEMORY_BUDGET = 200 * MIB;

/** Upper bounds on the bytes that the parser needs. It builds a quoted string one character at a time. */
const COST = { token: 400, line: 200, character: 4, quotedCharacter: 64 };

function costOf(token: string): number {
  const perCharacter = token.startsWith('"') ? COST.quotedCharacter : COST.character;
  let cost = COST.token + token.length * perCharacter;
  for (let at = token.indexOf('\n', 1); at !== -1; at = token.indexOf('\n', at + 1)) {
    cost += COST.line;
  }
  return cost;
}

export function checkSize(files: { source: string; text: string }[]): void {
  let cost = 0;
  for (const { text } of files) {
    for (const token of new Lexer().lex(text)) {
      cost += costOf(token);
      if (cost <= MEMORY_BUDGET) continue;
      const names = listInWords(files.map(({ source }) => source));
      throw new SlipwayError(`Cannot use ${names} as a kubeconfig: there are too many entries.`, {
        hint: 'Delete the entries that you no longer use, or keep one file per cluster (--separate-file). Nothing was changed.',
      });
    }
  }
}

import { printable } from '../../support/lines';

const ZERO_WIDTH_SPACE = '\u200B';

/**
 * Escapes text so that VS Code shows it literally. Otherwise notifications and prompts turn
 * `[x](command:y)` into a link, and labels turn `$(x)` into an icon.
 */
export function plain(text: string): string {
  return printable(text).replace(/(?<=[\]$])\(/g, `${ZERO_WIDTH_SPACE}(`);
}

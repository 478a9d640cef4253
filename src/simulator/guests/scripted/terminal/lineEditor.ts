export const keys = {
  interrupt: '\x03',
  endOfInput: '\x04',
  eraseLine: '\x15',
  eraseWord: '\x17',
  escape: '\x1b',
  erase: ['\x7f', '\b'],
  enter: ['\r', '\n'],
  up: ['\x1b[A', '\x1bOA'],
  down: ['\x1b[B', '\x1bOB'],
};

export interface LineOptions {
  /** Hides the typed text, as for a password. */
  hidden?: boolean;
  /** Earlier lines, which the arrow keys recall. */
  history?: readonly string[];
}

/** The key that starts at a position, or an empty string if its escape sequence is incomplete. */
function keyAt(text: string, position: number): string {
  const code = text.codePointAt(position);
  const first = code === undefined ? '' : String.fromCodePoint(code);
  if (first !== keys.escape) return first;
  const sequence = /\[[\d;]*[^\d;]|O[^]|[^[O]/y;
  sequence.lastIndex = position + 1;
  const rest = sequence.exec(text)?.[0];
  return rest === undefined ? '' : first + rest;
}

/** Builds one line from keystrokes. The cursor always stays at the end of the line. */
export class LineEditor {
  line = '';
  outcome: 'entered' | 'ended' | undefined;
  private stepsBack = 0;

  constructor(private readonly options: LineOptions) {}

  /** Consumes keys up to the end of the line. Returns the text to echo and the unused input. */
  feed(text: string): { echo: string; rest: string } {
    let [echo, position] = ['', 0];
    for (let key; !this.outcome && (key = keyAt(text, position)); position += key.length) {
      const shown = this.press(key);
      if (!this.options.hidden || this.outcome) echo += shown;
    }
    return { echo, rest: text.slice(position) };
  }

  private press(key: string): string {
    if (keys.enter.includes(key)) return this.finish('entered', '\n');
    if (key === keys.endOfInput && this.line === '') return this.finish('ended', '');
    if (key === keys.interrupt) {
      this.line = '';
      return this.finish('entered', '^C\n');
    }
    if (keys.erase.includes(key)) return this.erase(/.$/u);
    if (key === keys.eraseWord) return this.erase(/\S+\s*$/);
    if (key === keys.eraseLine) return this.erase(/.+/);
    if (keys.up.includes(key)) return this.recall(1);
    if (keys.down.includes(key)) return this.recall(-1);
    if (key < ' ' && key !== '\t') return '';
    this.line += key;
    return key;
  }

  private finish(outcome: LineEditor['outcome'], echo: string): string {
    this.outcome = outcome;
    return echo;
  }

  private erase(ending: RegExp): string {
    const [erased = ''] = ending.exec(this.line) ?? [];
    this.line = this.line.slice(0, this.line.length - erased.length);
    return '\b \b'.repeat([...erased].length);
  }

  private recall(step: number): string {
    const { history = [] } = this.options;
    this.stepsBack = Math.max(0, Math.min(history.length, this.stepsBack + step));
    const erased = this.erase(/.+/);
    this.line = history[history.length - this.stepsBack] ?? '';
    return erased + this.line;
  }
}

import { ProgramError } from './process';

/** Reads a script from left to right. */
export class Scanner {
  private position = 0;

  constructor(private readonly text: string) {}

  get atEnd(): boolean {
    return this.position >= this.text.length;
  }

  peek(pattern: RegExp): RegExpExecArray | null {
    const sticky = new RegExp(pattern, 'y');
    sticky.lastIndex = this.position;
    return sticky.exec(this.text);
  }

  take(pattern: RegExp): RegExpExecArray | null {
    const match = this.peek(pattern);
    this.position += match?.[0].length ?? 0;
    return match;
  }

  /** Skips spaces, line continuations and a comment. */
  skipBlanks(): void {
    this.take(/([ \t]|\\\n)*(#[^\n]*)?/);
  }

  skipBlankLines(): void {
    do this.skipBlanks();
    while (this.take(/\n/));
  }

  syntaxError(): ProgramError {
    const line = this.text.slice(0, this.position).split('\n').length;
    const found = this.atEnd ? 'end of file' : JSON.stringify(this.peek(/\S{1,20}|\s/)?.[0]);
    return new ProgramError(`${line}: Syntax error: ${found} is unexpected, or not simulated`, 2);
  }
}

import { StringDecoder } from 'node:string_decoder';
import { keys, LineEditor, type LineOptions } from './lineEditor';

export interface TerminalSize {
  rows: number;
  columns: number;
}

/** The guest's side of a serial line or of a pseudo-terminal. */
export class Terminal {
  size: TerminalSize = { rows: 24, columns: 80 };
  private typedAhead = '';
  private isHungUp = false;
  private foreground: AbortController | undefined;
  private wake = (): void => undefined;
  private readonly decoder = new StringDecoder();

  constructor(private readonly screen: (text: string) => void) {}

  readonly write = (data: string | Buffer): void => {
    if (data.length > 0) this.screen(data.toString().replaceAll('\n', '\r\n'));
  };

  type(bytes: Buffer): void {
    const text = this.decoder.write(bytes);
    const interruptAt = this.foreground ? text.lastIndexOf(keys.interrupt) : -1;
    if (interruptAt >= 0) {
      this.typedAhead = '';
      this.write('^C\n');
      this.foreground?.abort();
    }
    this.typedAhead += text.slice(interruptAt + 1);
    this.wake();
  }

  hangUp(): void {
    this.isHungUp = true;
    this.foreground?.abort();
    this.wake();
  }

  /** Runs a job, whose signal is aborted by Ctrl+C or a hang-up. */
  async runJob<T>(job: (interrupt: AbortSignal) => Promise<T>): Promise<T> {
    this.foreground = new AbortController();
    try {
      return await job(this.foreground.signal);
    } finally {
      this.foreground = undefined;
    }
  }

  /** Called by a job that is itself a shell, so that Ctrl+C reaches it as a keystroke. */
  releaseForeground(): void {
    this.foreground = undefined;
  }

  /** Resolves to undefined at the end of input. */
  async readLine(prompt: string, options: LineOptions = {}): Promise<string | undefined> {
    const job = this.foreground?.signal;
    const editor = new LineEditor(options);
    this.write(prompt);
    while (!this.isHungUp && !job?.aborted) {
      const { echo, rest } = editor.feed(this.typedAhead);
      this.typedAhead = rest;
      this.write(echo);
      if (editor.outcome) return editor.outcome === 'entered' ? editor.line : undefined;
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    return undefined;
  }

  /** What a program gets from standard input: the lines up to Ctrl+D. */
  readonly readToEnd = async (): Promise<Buffer> => {
    let text = '';
    for (let line; (line = await this.readLine('')) !== undefined;) text += `${line}\n`;
    return Buffer.from(text);
  };
}

import { stripVTControlCharacters } from 'node:util';

/** Removes escape sequences and control characters from text that another machine sent. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split('\n').slice(-count).join('\n');
}

/** Splits chunks of output into complete lines. */
export class LineSplitter {
  private rest = '';

  constructor(private readonly onLine: (line: string) => void) {}

  write(chunk: string): void {
    const lines = (this.rest + chunk).split(/[\r\n]+/);
    this.rest = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) this.onLine(line);
  }

  end(): void {
    this.write('\n');
  }
}

import { printable } from '../../support/lines';
import { BOOT_LINE } from './verdict';

// The journal puts this before each line that it copies to the console.
const CONSOLE_PREFIX = /cloud-init\[\d+\]: ?(.*)/;
const BARE_BANNER = /(Cloud-init v\. .*)/;
const MAX_CONSOLE_LINE = 64 * 1024;

/** What a terminal would finally show for a line that redraws itself. */
function lastDrawing(line: string): string {
  const drawings = line.split('\r').map((drawing) => printable(drawing).trimEnd());
  return drawings.findLast(Boolean) ?? '';
}

/** Merges one log from its file and from the console, and reports each line once. */
export class Transcript {
  /** How many lines of the file have been read. */
  linesRead = 0;
  /** When the last new line arrived. */
  heardAt = Date.now();
  /** How many lines of earlier boots were skipped because they arrived after a later boot's. */
  linesLeftOut = 0;
  private readonly fileLines: string[] = [];
  /** Lines from the console that have not appeared in the file yet. */
  private readonly consoleLines: string[] = [];
  private consoleRest = '';

  constructor(
    private readonly onLine: (line: string) => void,
    /** Its capture group extracts the log's text from a console line. */
    private readonly consoleLine = CONSOLE_PREFIX,
  ) {}

  get lines(): string[] {
    return [...this.fileLines, ...this.consoleLines];
  }

  /** The file has the correct order, and is complete once the run has ended. */
  get linesOfFile(): string[] {
    return this.fileLines;
  }

  /** Adds the file's text from `linesRead` on. Holds back a partial line unless `isComplete`. */
  addFileText(text: string, isComplete: boolean): void {
    const lines = text.split('\n');
    const rest = lines.pop();
    if (rest && isComplete) lines.push(rest);
    this.linesRead += lines.length;
    const shown = lines.map(lastDrawing).filter(Boolean);
    for (const line of shown) this.fileLines.push(line);
    const bootStart = Math.max(
      0,
      shown.findLastIndex((line) => BOOT_LINE.test(line)),
    );
    const lastBoot = shown.slice(bootStart);
    const newInLastBoot = lastBoot.filter((line) => !this.takeHeard(line));
    const newBefore = shown.slice(0, bootStart).filter((line) => !this.takeHeard(line));
    if (newInLastBoot.length < lastBoot.length) this.linesLeftOut += newBefore.length;
    else newBefore.forEach((line) => this.tell(line));
    newInLastBoot.forEach((line) => this.tell(line));
  }

  /** Takes all of the console's output, and returns the lines that belong to the log. */
  addConsoleText(text: string): string[] {
    const lines = (this.consoleRest + text).split('\n');
    this.consoleRest = lines.pop()?.slice(-MAX_CONSOLE_LINE) ?? '';
    const ours = lines
      .map(lastDrawing)
      .flatMap((line) => (this.consoleLine.exec(line) ?? BARE_BANNER.exec(line))?.[1] || []);
    for (const line of ours) {
      this.consoleLines.push(line);
      this.tell(line);
    }
    return ours;
  }

  /** Whether the console has shown this line. Each console line matches only once. */
  private takeHeard(line: string): boolean {
    const heard = this.consoleLines.findIndex((other) => other.trim() === line.trim());
    if (heard >= 0) this.consoleLines.splice(heard, 1);
    return heard >= 0;
  }

  private tell(line: string): void {
    this.heardAt = Date.now();
    this.onLine(line);
  }
}

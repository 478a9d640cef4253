import type { Duplex } from 'node:stream';
import { socketPair } from './socketPair';
import { Terminal } from './terminal/terminal';

/** A guest's console. As on a real serial port, a viewer sees no output from before it connects. */
export class SerialConsole {
  /** Everything that was printed. */
  log = '';
  private terminal: Terminal | undefined;
  private readonly viewers = new Set<Duplex>();

  print(data: string | Buffer): void {
    this.show(data.toString().replaceAll('\n', '\r\n'));
  }

  /** Sends keystrokes to a new terminal from now on. Without a terminal, they are discarded. */
  attach(): Terminal {
    const terminal = new Terminal((text) => this.terminal === terminal && this.show(text));
    this.terminal = terminal;
    return terminal;
  }

  detach(): void {
    this.terminal = undefined;
  }

  open(): Duplex {
    const [ours, theirs] = socketPair();
    this.viewers.add(ours);
    ours.on('close', () => this.viewers.delete(ours));
    ours.on('data', (typed: Buffer) => this.terminal?.type(typed));
    return theirs;
  }

  close(): void {
    for (const viewer of this.viewers) viewer.end();
  }

  private show(text: string): void {
    this.log += text;
    for (const viewer of this.viewers) if (viewer.writable) viewer.write(text);
  }
}

import type { WebSocket } from 'ws';
import { messageOf } from '../model/apiError';
import { MessageReader } from './framing';
import { Pty } from './pty';

export interface ConsoleRequest {
  /** `/vms/100` or `/nodes/pve1`. */
  path: string;
  /** The user, or the full token ID. */
  user: string;
  /** The host that received the termproxy call. The port is open only on this host. */
  apiHost: string;
  /** The host that the program runs on. */
  host: string;
  /** Runs the console's program. An error that it throws is printed to the terminal. */
  run(terminal: Pty): Promise<void>;
}

/** One console whose ticket line was accepted. */
export class ConsoleSession {
  /** What was typed, without the framing. */
  input: Buffer = Buffer.alloc(0);
  readonly sizes: { columns: number; rows: number }[] = [];
  pings = 0;
  private unsent: Buffer[] = [Buffer.from('OK')];
  private lastFrame: Promise<unknown> = Promise.resolve();

  constructor(
    readonly request: ConsoleRequest,
    private readonly socket: WebSocket,
    private readonly frameBytes: () => number,
  ) {}

  get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  /** Sends output as if the guest had printed it, each piece in a frame of its own. */
  print(...frames: (string | Buffer)[]): void {
    this.flush();
    for (const frame of frames) this.socket.send(Buffer.from(frame));
  }

  /** Cuts the connection. Like pveproxy, it sends no close frame. */
  drop(): void {
    this.socket.terminate();
  }

  /**
   * `early` is the input that arrived right after the ticket line. Since 2.0.1, termproxy
   * `lingers`: it notices that its program has exited only at the next keystroke, which is lost.
   */
  async serve(early: Buffer, lingers: boolean): Promise<void> {
    let onKey = (): void => {};
    const terminal = new Pty((bytes) => this.queue(bytes));
    const reader = new MessageReader({
      data: (bytes) => {
        this.input = Buffer.concat([this.input, bytes]);
        terminal.type(bytes);
        onKey();
      },
      resize: (columns, rows) => void this.sizes.push((terminal.size = { columns, rows })),
      ping: () => void (this.pings += 1),
    });
    this.socket.on('message', (bytes: Buffer) => reader.push(bytes));
    this.socket.on('close', () => terminal.hangUp());
    setImmediate(() => this.flush());

    const running = this.request.run(terminal);
    reader.push(early);
    await running.catch((error) => terminal.write(`${messageOf(error)}\n`));
    this.flush();
    if (lingers && this.isOpen) {
      await new Promise<void>((resolve) => this.socket.on('close', (onKey = resolve)));
    }
    await this.lastFrame;
  }

  /** Buffers output for one event-loop turn, so the first output can share a frame with OK. */
  private queue(bytes: Buffer): void {
    if (this.unsent.push(bytes) === 1) setImmediate(() => this.flush());
  }

  private flush(): void {
    const bytes = Buffer.concat(this.unsent);
    this.unsent = [];
    const size = this.frameBytes();
    for (let start = 0; start < bytes.length; start += size) {
      const frame = bytes.subarray(start, start + size);
      this.lastFrame = new Promise((sent) => this.socket.send(frame, sent));
    }
  }
}

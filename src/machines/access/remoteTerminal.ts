import {
  NoReplyError,
  SshConnectionLostError,
  UnknownHostKeyError,
  UnreachableError,
} from '../../net/errors';
import type { ChannelOptions, TerminalChannel, TerminalSize } from '../../net/terminal';
import { LostReplyError } from '../../proxmox/errors';
import { isCancellation, messageOf, SlipwayError } from '../../support/errors';
import { MINUTE, NotYet, SECOND, sleep, waitFor } from '../../support/wait';
import { GuestStoppedError } from './guest';

export interface TerminalOptions {
  size: TerminalSize;
  /** What the other side prints, in whole characters, with its escape sequences. */
  onData: (text: string) => void;
  /** A sentence from Slipway, such as that it is reconnecting. It has no line ending. */
  onNotice: (text: string) => void;
  /** Cancels the connection attempt, or closes the terminal if it is already open. */
  signal?: AbortSignal;
}

export interface TerminalEnd {
  /** The remote program's exit code, if it is known. */
  exitCode?: number;
  /** Why the terminal could not be kept open. */
  error?: unknown;
}

export interface TerminalRoute {
  /** The machine, for messages. Connecting may find a better name. */
  name: string;
  connect(options: ChannelOptions): Promise<TerminalChannel>;
  /** Whether this exit code means that the connection broke, and not that the user left. */
  shouldReconnect(exitCode: number | undefined): boolean;
}

const RECONNECT_TIMEOUT_MS = 10 * MINUTE;
const SHORT_LIVED_MS = 3 * SECOND;
const MAX_SHORT_LIVED = 5;
const TRANSIENT_ERRORS = [
  GuestStoppedError,
  UnreachableError,
  NoReplyError,
  LostReplyError,
  SshConnectionLostError,
  // The agent, through which the key is read, may start after the SSH server.
  UnknownHostKeyError,
];

/** A console or an SSH shell that reconnects after its machine has rebooted. */
export class RemoteTerminal {
  /** Resolves when the terminal has ended and will not reconnect. Never rejects. */
  readonly ended: Promise<TerminalEnd>;
  private readonly opened: Promise<TerminalChannel>;
  private readonly closing = new AbortController();
  private readonly signal: AbortSignal;
  private channel: TerminalChannel | undefined;
  private size: TerminalSize;

  static async open(route: TerminalRoute, options: TerminalOptions): Promise<RemoteTerminal> {
    const terminal = new RemoteTerminal(route, options);
    await terminal.opened;
    return terminal;
  }

  private constructor(
    private readonly route: TerminalRoute,
    private readonly options: TerminalOptions,
  ) {
    this.size = options.size;
    this.signal = AbortSignal.any([this.closing.signal, options.signal ?? []].flat());
    this.signal.addEventListener('abort', () => this.channel?.close());
    this.opened = this.connect();
    this.ended = this.stayConnected().catch((error: unknown) =>
      isCancellation(error) ? {} : { error },
    );
  }

  /** Drops input while disconnected, because the user typed it for a different prompt. */
  write(text: string): void {
    this.channel?.write(text);
  }

  resize(size: TerminalSize): void {
    this.size = size;
    this.channel?.resize(size);
  }

  close(): void {
    this.closing.abort();
  }

  private async connect(): Promise<TerminalChannel> {
    const { size, signal } = this;
    const decoder = new TextDecoder();
    const onData = (bytes: Uint8Array): void => {
      const text = decoder.decode(bytes, { stream: true });
      if (text && !signal.aborted) this.options.onData(text);
    };
    const channel = await this.route.connect({ size, onData, signal });
    if (signal.aborted) channel.close();
    if (this.size !== size) channel.resize(this.size);
    return (this.channel = channel);
  }

  private async stayConnected(): Promise<TerminalEnd> {
    let channel = await this.opened;
    const { name } = this.route;
    for (let shortLived = 0; ;) {
      const connectedAt = Date.now();
      const exitCode = await channel.ended;
      this.channel = undefined;
      if (this.signal.aborted || !this.route.shouldReconnect(exitCode)) return { exitCode };

      shortLived = Date.now() - connectedAt < SHORT_LIVED_MS ? shortLived + 1 : 0;
      if (shortLived > MAX_SHORT_LIVED) {
        throw new SlipwayError(`The connection to ${name} keeps closing immediately.`, {
          hint: 'The last lines of output may show the cause. Fix it, then open the terminal again.',
        });
      }
      this.options.onNotice(`The connection closed. Waiting for ${name} to be reachable again.`);
      await sleep((shortLived * SECOND) / 4, this.signal);
      channel = await this.reconnect();
      this.options.onNotice(`Connected to ${name} again.`);
    }
  }

  private reconnect(): Promise<TerminalChannel> {
    const wait = {
      what: `${this.route.name} to be reachable again`,
      hint: 'Start the machine, then open the terminal again.',
      timeoutMs: RECONNECT_TIMEOUT_MS,
      maxIntervalMs: SECOND,
      signal: this.signal,
    };
    return waitFor(wait, () =>
      this.connect().catch((error: unknown) => {
        if (!TRANSIENT_ERRORS.some((kind) => error instanceof kind)) throw error;
        return new NotYet(messageOf(error));
      }),
    );
  }
}

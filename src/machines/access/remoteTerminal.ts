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
  /** Cancels the opening, and closes the terminal later. */
  signal?: AbortSignal;
}

export interface TerminalEnd {
  /** Of the remote program, where it is known. */
  exitCode?: number;
  /** Why the terminal could not be kept open. */
  error?: unknown;
}

export interface TerminalRoute {
  /** The machine, for messages. Connecting may find a better name. */
  name: string;
  connect(options: ChannelOptions): Promise<TerminalChannel>;
  /** Whether a connection that ended like this was cut off, and not left. */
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

/** A console or an SSH shell that comes back when its machine has rebooted. */
export class RemoteTerminal {
  /** Resolves, and never rejects, when the terminal is over for good. */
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

  /** What is typed while there is no connection is dropped, since it was meant for another prompt. */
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
        throw new SlipwayError(`The connection to ${name} keeps closing at once.`, {
          hint: 'Its last lines may say why. Open it again when that is fixed.',
        });
      }
      this.options.onNotice(`The connection closed. Waiting for ${name} to come back.`);
      await sleep((shortLived * SECOND) / 4, this.signal);
      channel = await this.reconnect();
      this.options.onNotice(`Connected to ${name} again.`);
    }
  }

  private reconnect(): Promise<TerminalChannel> {
    const wait = {
      what: `${this.route.name} to come back`,
      hint: 'Start it, then open the terminal again.',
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

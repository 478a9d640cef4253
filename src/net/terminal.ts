export interface TerminalSize {
  columns: number;
  rows: number;
}

export interface ChannelOptions {
  size: TerminalSize;
  /** A character may be split between two calls. */
  onData: (bytes: Uint8Array) => void;
  /** Cancels opening the terminal. */
  signal?: AbortSignal;
}

/** One connection to a terminal on another machine. */
export interface TerminalChannel {
  write(text: string): void;
  resize(size: TerminalSize): void;
  close(): void;
  /** Resolves when it ends, with the program's exit status if that is what ended it. */
  readonly ended: Promise<number | undefined>;
}

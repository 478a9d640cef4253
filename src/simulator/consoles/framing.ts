export interface MessageHandlers {
  data(bytes: Buffer): void;
  resize(columns: number, rows: number): void;
  ping(): void;
}

/**
 * Reads what a client sends to termproxy. The messages form one byte stream regardless of frames,
 * so a wrong length corrupts what follows. Bytes that do not start a message are skipped.
 */
export class MessageReader {
  private unread: Buffer = Buffer.alloc(0);
  private dataLeft = 0;

  constructor(private readonly handlers: MessageHandlers) {}

  push(bytes: Buffer): void {
    this.unread = Buffer.concat([this.unread, bytes]);
    while (this.unread.length > 0) {
      if (this.dataLeft > 0) this.readData();
      else if (!this.readHeader()) return;
    }
  }

  private readData(): void {
    const data = this.take(this.dataLeft);
    this.dataLeft -= data.length;
    this.handlers.data(data);
  }

  /** Returns false when it needs more bytes. */
  private readHeader(): boolean {
    const type = this.unread.toString('latin1', 0, 1);
    if (type !== '0' && type !== '1') {
      this.take(1);
      if (type === '2') this.handlers.ping();
      return true;
    }
    if (this.unread.length < 2) return false;
    // termproxy does not wait for the rest of a partial header, so it loses that message.
    this.take(2);
    const first = this.takeNumber();
    if (type === '0') {
      this.dataLeft = first ?? 0;
    } else if (first !== undefined) {
      const second = this.takeNumber();
      if (second !== undefined) this.handlers.resize(first, second);
    }
    return true;
  }

  private takeNumber(): number | undefined {
    const colon = this.unread.indexOf(':');
    if (colon < 0) return undefined;
    const digits = this.take(colon + 1).toString('latin1', 0, colon);
    return /^\d+$/.test(digits) ? Number(digits) : undefined;
  }

  private take(count: number): Buffer {
    const taken = this.unread.subarray(0, count);
    this.unread = this.unread.subarray(taken.length);
    return taken;
  }
}

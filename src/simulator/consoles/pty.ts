import { PassThrough, type Duplex } from 'node:stream';
import { Terminal } from '../guests/scripted/terminal/terminal';

/** A terminal on a host. Besides editing lines, it can pass raw bytes to and from a guest. */
export class Pty extends Terminal {
  /** Set while a guest is attached. */
  private rawInput: PassThrough | undefined;
  private readonly line = new AbortController();

  constructor(private readonly writeRaw: (bytes: Buffer) => void) {
    super((text) => writeRaw(Buffer.from(text)));
  }

  override type(bytes: Buffer): void {
    if (this.rawInput) this.rawInput.write(bytes);
    else super.type(bytes);
  }

  override hangUp(): void {
    this.line.abort();
    super.hangUp();
  }

  /** Resolves when the guest closes its side, or the user hangs up or types the escape byte. */
  async attach(
    open: (hungUp: AbortSignal) => Promise<Duplex | undefined>,
    escape?: number,
  ): Promise<void> {
    const input = (this.rawInput = new PassThrough());
    try {
      const device = await open(this.line.signal);
      if (!device) return;
      await this.relay(input, device, escape);
      device.off('data', this.writeRaw).end(() => device.destroy());
    } finally {
      this.rawInput = undefined;
    }
  }

  private relay(input: PassThrough, device: Duplex, escape?: number): Promise<unknown> {
    return new Promise((done) => {
      if (this.line.signal.aborted) done(undefined);
      this.line.signal.onabort = done;
      device.on('data', this.writeRaw).on('end', done).on('close', done).on('error', done);
      input.on('data', (bytes: Buffer) => {
        const escapeAt = escape === undefined ? -1 : bytes.indexOf(escape);
        if (device.writable) device.write(escapeAt < 0 ? bytes : bytes.subarray(0, escapeAt));
        if (escapeAt >= 0) done(undefined);
      });
    });
  }
}

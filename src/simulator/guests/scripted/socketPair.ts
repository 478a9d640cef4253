import { Duplex } from 'node:stream';

/** One end of an in-memory TCP connection. As on a real socket, data arrives asynchronously. */
class SocketEnd extends Duplex {
  peer: SocketEnd | undefined;

  constructor() {
    super({ allowHalfOpen: false });
  }

  override _read(): void {}

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    const copy = Buffer.from(chunk);
    setImmediate(() => this.peer?.push(copy));
    done();
  }

  override _final(done: () => void): void {
    setImmediate(() => this.peer?.push(null));
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    // After a graceful close, the peer may still have data to read.
    if (!this.writableFinished) setImmediate(() => this.peer?.destroy());
    done(error);
  }
}

export function socketPair(): [Duplex, Duplex] {
  const [first, second] = [new SocketEnd(), new SocketEnd()];
  first.peer = second;
  second.peer = first;
  return [first, second];
}

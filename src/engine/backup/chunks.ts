/** Helpers for streams of byte chunks. */
import { createHash } from 'node:crypto';

export type Chunks = AsyncIterable<Buffer>;

/** Computes the size and SHA-256 of the bytes that pass through it. */
export class Tally {
  sizeBytes = 0;
  private readonly hash = createHash('sha256');

  add(chunk: Buffer): void {
    this.sizeBytes += chunk.length;
    this.hash.update(chunk);
  }

  async *through(chunks: Chunks): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      this.add(chunk);
      yield chunk;
    }
  }

  get sha256(): string {
    return this.hash.copy().digest('hex');
  }
}

export async function sha256Of(chunks: Chunks): Promise<string> {
  const tally = new Tally();
  for await (const chunk of chunks) tally.add(chunk);
  return tally.sha256;
}

/** Reads at least the first `count` bytes, if there are that many. `all` still includes them. */
export async function peek(chunks: Chunks, count: number): Promise<{ start: Buffer; all: Chunks }> {
  const rest = chunks[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < count) {
    const next = await rest.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  async function* all(): AsyncGenerator<Buffer> {
    try {
      yield start;
      yield* { [Symbol.asyncIterator]: () => rest };
    } finally {
      await rest.return?.();
    }
  }
  return { start, all: all() };
}

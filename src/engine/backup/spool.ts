/** Temporary disk storage for secrets that are too large for memory. */
import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from 'node:crypto';
import { mkdir, open, rm, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import type { StagedData } from '../model/backup';

const CIPHER = 'aes-256-gcm';
const READ_BYTES = 64 * 1024;

/** An unlinked file, encrypted with a key that only this object has. Write, then read. */
export class Spool implements StagedData {
  sizeBytes = 0;
  private readonly key = randomBytes(32);
  private readonly nonce = randomBytes(12);
  private readonly cipher = createCipheriv(CIPHER, this.key, this.nonce);
  private tag: Buffer | undefined;

  private constructor(
    private readonly file: FileHandle,
    private readonly path: string,
  ) {}

  /** Avoids the system's temporary folder, which is often held in memory. */
  static async create(folder: string): Promise<Spool> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const path = join(folder, `.slipway-spool-${randomUUID()}`);
    const file = await open(path, 'wx+', 0o600);
    // On systems that cannot delete an open file, `close` deletes it.
    await rm(path).catch(() => {});
    return new Spool(file, path);
  }

  /** Spools all of the chunks, or deletes the spool if that fails. */
  static async of(folder: string, chunks: AsyncIterable<Buffer>): Promise<Spool> {
    const spool = await Spool.create(folder);
    try {
      for await (const chunk of chunks) await spool.write(chunk);
      return spool;
    } catch (error) {
      await spool.close();
      throw error;
    }
  }

  async write(chunk: Buffer): Promise<void> {
    await this.file.writeFile(this.cipher.update(chunk));
    this.sizeBytes += chunk.length;
  }

  async *read(): AsyncGenerator<Buffer> {
    const decipher = createDecipheriv(CIPHER, this.key, this.nonce).setAuthTag(this.seal());
    const buffer = Buffer.alloc(READ_BYTES);
    for (let position = 0; ;) {
      const { bytesRead } = await this.file.read({ buffer, position });
      if (bytesRead === 0) break;
      position += bytesRead;
      yield decipher.update(buffer.subarray(0, bytesRead));
    }
    decipher.final();
  }

  open(): Readable {
    return Readable.from(this.read(), { objectMode: false });
  }

  async close(): Promise<void> {
    await this.file.close();
    await rm(this.path, { force: true, maxRetries: 3 });
  }

  private seal(): Buffer {
    if (this.tag) return this.tag;
    this.cipher.final();
    this.tag = this.cipher.getAuthTag();
    return this.tag;
  }
}

/** tar and gzip as streams. By itself, the tar library can pack only files on disk. */
import { pipeline } from 'node:stream/promises';
import type { Transform } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import { Header, Parser, type ReadEntry } from 'tar';
import { codeOf } from '../../support/errors';
import type { Chunks } from './chunks';
import { cutShort, damaged, notABackup } from './faults';

const BLOCK_BYTES = 512;
const ZLIB = { chunkSize: 64 * 1024 };

export interface TarFile {
  name: string;
  sizeBytes: number;
  chunks: Chunks | Buffer[];
}

/** The piece that starts a file has no `bytes`. The file's contents follow in later pieces. */
export interface TarPiece {
  name: string;
  sizeBytes: number;
  bytes?: Buffer;
}

export function isGzip(start: Buffer): boolean {
  return start[0] === 0x1f && start[1] === 0x8b;
}

async function* through(chunks: Chunks, transform: Transform): AsyncGenerator<Buffer> {
  const feeding = pipeline(chunks, transform);
  feeding.catch(() => {});
  try {
    yield* transform.iterator({ destroyOnReturn: false });
    // gunzip stops at any padding after its data. The source must still be read to its end.
    await feeding;
  } finally {
    transform.destroy();
  }
}

async function* tarOf(files: TarFile[], mtime: Date): AsyncGenerator<Buffer> {
  for (const { name, sizeBytes: size, chunks } of files) {
    const header = Buffer.alloc(BLOCK_BYTES);
    new Header({ path: name, type: 'File', mode: 0o600, size, mtime }).encode(header);
    yield header;
    yield* chunks;
    yield Buffer.alloc((BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES);
  }
  yield Buffer.alloc(2 * BLOCK_BYTES);
}

export function pack(files: TarFile[], mtime: Date): AsyncGenerator<Buffer> {
  return through(tarOf(files, mtime), createGzip(ZLIB));
}

async function* gunzip(chunks: Chunks, name: string): AsyncGenerator<Buffer> {
  try {
    yield* through(chunks, createGunzip(ZLIB));
  } catch (error) {
    if (codeOf(error) === 'Z_BUF_ERROR') throw cutShort(name);
    if (codeOf(error) === 'Z_DATA_ERROR') throw damaged(name, 'it fails the gzip integrity check');
    throw error;
  }
}

/** The regular files of a .tar.gz. Throws unless the archive ends properly. */
export async function* unpack(chunks: Chunks, name: string): AsyncGenerator<TarPiece> {
  const pieces: TarPiece[] = [];
  const seen = { entry: false, fault: false, end: false };
  const parser = new Parser({ brotli: false, zstd: false });
  parser.on('warn', () => (seen.fault = true));
  parser.on('error', () => (seen.fault = true));
  parser.on('eof', () => (seen.end = true));
  parser.on('entry', (entry: ReadEntry) => {
    seen.entry = true;
    if (entry.type !== 'File') return entry.resume();
    const file = { name: entry.path.replace(/^\.\//, ''), sizeBytes: entry.size };
    pieces.push(file);
    return entry.on('data', (bytes) => pieces.push({ ...file, bytes }));
  });

  // Keeps reading after a tar fault, because a gzip error is more informative.
  for await (const chunk of gunzip(chunks, name)) {
    if (seen.end || seen.fault) continue;
    parser.write(chunk);
    if (!seen.fault) yield* pieces.splice(0);
  }
  if (!seen.entry) throw notABackup(name, 'it is not a tar archive');
  if (seen.fault) throw damaged(name, 'a header in its tar archive is invalid');
  if (!seen.end) throw cutShort(name);
}

import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Checksum } from '../../spec/model';
import { SlipwayError } from '../../support/errors';

/** `list` is in the format of `sha256sum` or `sha512sum`. */
export function findChecksum(list: string, listUrl: string, url: string): Checksum {
  const name = posix.basename(url);
  for (const [, value, file] of list.matchAll(/^([\da-f]{64}|[\da-f]{128}) +\*?(\S+)/gim)) {
    if (!value || !file || posix.basename(file) !== name) continue;
    return { algorithm: value.length === 64 ? 'sha256' : 'sha512', value: value.toLowerCase() };
  }
  throw new SlipwayError(`${listUrl} has no checksum for ${name}.`, {
    hint: 'Check that this release has the file.',
  });
}

export async function digestOfFile(
  path: string,
  { algorithm }: Checksum,
  signal: AbortSignal | undefined,
): Promise<string> {
  const hash = createHash(algorithm);
  await pipeline(createReadStream(path), hash, { signal });
  return hash.digest('hex');
}

export function mismatch(url: string, { value }: Checksum, actual: string): SlipwayError {
  return new SlipwayError(`${url} does not match its published checksum, so it was not kept.`, {
    evidence: `published:  ${value}\ndownloaded: ${actual}`,
    hint: 'The upstream project may be publishing a new build. Try again later.',
  });
}

/** Returns the content, or throws if it does not match the checksum. */
export function verified(url: string, content: Buffer, checksum: Checksum | undefined): Buffer {
  if (!checksum) return content;
  const actual = createHash(checksum.algorithm).update(content).digest('hex');
  if (actual !== checksum.value) throw mismatch(url, checksum, actual);
  return content;
}

/** Stores one file in a mirror atomically: either complete and verified, or not at all. */
import { createWriteStream } from 'node:fs';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { NeededFile } from '../../machines/needs';
import { download, isPastEnd } from '../../net/download';
import type { Checksum } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { formatBytes, GIB, MIB } from '../../support/format';
import { digestOfFile, mismatch, verified } from './checksums';
import { draftFor, placeFor, segmentsOf, statOf } from './folder';
import type { Survey } from './survey';

const MOST_BYTES = 64 * GIB;
const PROGRESS_STEP = 100 * MIB;

export type Stored = 'downloaded' | 'kept';

function receive(url: string, draft: string, offset: number, survey: Survey): Promise<void> {
  const { signal, status } = survey.activity;
  const name = posix.basename(new URL(url).pathname);
  async function* counted(chunks: AsyncIterable<Buffer>, start: number): AsyncGenerator<Buffer> {
    let [size, reported] = [start, start];
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size - reported >= PROGRESS_STEP) {
        reported = size;
        status(`Downloading ${name} (${formatBytes(size)})`);
      }
      yield chunk;
    }
  }
  status(`Downloading ${name}`);
  const source = { url, mirror: survey.upstream, maxBytes: MOST_BYTES, offset, signal };
  return download(source, (chunks, isFromOffset) =>
    pipeline(
      counted(chunks, isFromOffset ? offset : 0),
      createWriteStream(draft, { flags: isFromOffset ? 'a' : 'w', flush: true }),
    ),
  );
}

/** Resumes a partial download. That is safe only because a checksum verifies the result. */
async function receiveVerified(
  url: string,
  draft: string,
  checksum: Checksum,
  survey: Survey,
): Promise<void> {
  const digest = (): Promise<string> => digestOfFile(draft, checksum, survey.activity.signal);
  const offset = (await statOf(draft))?.size ?? 0;
  if (offset > 0) {
    await receive(url, draft, offset, survey).catch((error: unknown) => {
      if (!isPastEnd(error)) throw error;
    });
    if ((await digest()) === checksum.value) return;
  }
  await receive(url, draft, 0, survey);
  const actual = await digest();
  if (actual === checksum.value) return;
  await rm(draft);
  throw mismatch(url, checksum, actual);
}

async function storeContent(
  content: Buffer,
  path: string,
  draft: string,
  keepsOld: boolean,
): Promise<Stored> {
  const old = await statOf(path);
  if (old?.size === content.length && content.equals(await readFile(path))) return 'kept';
  if (old && keepsOld)
    throw new SlipwayError(
      'This index was not updated, because the newer index may list a missing file.',
    );
  await writeFile(draft, content, { flush: true });
  await rename(draft, path);
  return 'downloaded';
}

export async function storeFile(
  file: NeededFile,
  folder: string,
  survey: Survey,
  keepsIndex: boolean,
): Promise<Stored> {
  const { url } = file;
  const checksum = await survey.checksumOf(file);
  const content = await survey.contentOf(url);
  const path = await placeFor(folder, segmentsOf(url));
  const draft = await draftFor(folder, url, checksum?.value);
  if (content) return storeContent(verified(url, content, checksum), path, draft, keepsIndex);

  // A file that is not an index and has no checksum belongs to one release, so it never changes.
  const isThere = (await statOf(path)) !== undefined;
  if (
    isThere &&
    (!checksum || (await digestOfFile(path, checksum, survey.activity.signal)) === checksum.value)
  )
    return 'kept';
  await file.prepare?.();
  await (checksum ? receiveVerified(url, draft, checksum, survey) : receive(url, draft, 0, survey));
  await rename(draft, path);
  return 'downloaded';
}

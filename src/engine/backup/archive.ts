/** Writes a backup file atomically, readable only by its owner. */
import { randomUUID } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { SlipwayError } from '../../support/errors';
import { SECOND } from '../../support/wait';
import { encrypt } from './age';
import { sha256Of, Tally, type Chunks } from './chunks';
import { FACTS_ENTRY } from './facts';
import type { Gathered } from './gather';
import { formatName, type BackupName } from './names';
import { readFileChunks } from './stores';
import { pack, type TarFile } from './tarball';

/** A second backup within the same second gets the next second in its name. */
export function freeFileIn(folder: string, cluster: string, parts: BackupName): string {
  for (let time = parts.takenAt.getTime(); ; time += SECOND) {
    const file = join(folder, formatName(cluster, { ...parts, takenAt: new Date(time) }));
    if (!existsSync(file)) return file;
  }
}

export function refuseToReplace(file: string): void {
  if (!existsSync(file)) return;
  throw new SlipwayError(`${file} already exists, and a backup never overwrites a file.`, {
    hint: 'Choose another file name.',
  });
}

function fileOf(name: string, bytes: Buffer): TarFile {
  return { name, sizeBytes: bytes.length, chunks: [bytes] };
}

export function archiveOf({ facts, keys, data }: Gathered, recipients: string[]): Chunks {
  const files = [
    fileOf(FACTS_ENTRY, Buffer.from(`${JSON.stringify(facts, null, 2)}\n`)),
    fileOf(keys.entry, keys.bytes),
  ];
  if (data) {
    files.push({ name: data.entry, sizeBytes: data.spool.sizeBytes, chunks: data.spool.read() });
  }
  const plain = pack(files, new Date(facts.takenAt));
  return recipients.length > 0 ? encrypt(plain, recipients) : plain;
}

/** Verifies the file before renaming it, because older backups may then be pruned. */
export async function writeArchive(
  file: string,
  archive: Chunks,
  signal: AbortSignal | undefined,
): Promise<Tally> {
  const draft = `${file}.part-${randomUUID().slice(0, 8)}`;
  const tally = new Tally();
  try {
    const output = createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true });
    // Windows cannot delete an open file, and a failed pipeline does not wait for it to close.
    const closed = new Promise<void>((resolve) => output.once('close', resolve));
    await pipeline(tally.through(archive), output, { signal }).finally(() => closed);
    if ((await sha256Of(readFileChunks(draft, signal))) !== tally.sha256) {
      throw new SlipwayError(
        `${file} failed verification: its contents differ from what was written.`,
        {
          hint: 'Check the disk, or choose a file on another disk.',
        },
      );
    }
    refuseToReplace(file);
    await rename(draft, file);
    return tally;
  } finally {
    await rm(draft, { force: true, maxRetries: 3 });
  }
}

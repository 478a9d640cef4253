/** Checks that a snapshot or a dump is complete while it streams. */
import { createHash } from 'node:crypto';
import { Parser } from 'tar';
import type { DataEntry } from '../../distributions/backupMethod';

const DIGEST_BYTES = 32;

export interface DataCheck {
  add(chunk: Buffer): void;
  /** Completes a sentence about the data. Called once, after the last chunk. */
  fault(): string | undefined;
}

/** etcd ends a snapshot with the SHA-256 of the preceding bytes. */
function etcdChecksum(): DataCheck {
  const hash = createHash('sha256');
  let tail = Buffer.alloc(0);
  let dataBytes = 0;
  return {
    add(chunk) {
      const bytes = Buffer.concat([tail, chunk]);
      const data = bytes.subarray(0, -DIGEST_BYTES);
      hash.update(data);
      dataBytes += data.length;
      tail = bytes.subarray(data.length);
    },
    fault: () =>
      dataBytes > 0 && hash.digest().equals(tail)
        ? undefined
        : "does not match etcd's own checksum",
  };
}

/** The snapshot is the file that ends in `.db`. */
function snapshotInTar(): DataCheck {
  const snapshot = etcdChecksum();
  let hasSnapshot = false;
  let isWhole = true;
  const parser = new Parser({
    onwarn: () => (isWhole = false),
    onReadEntry(entry) {
      if (!entry.path.endsWith('.db')) return void entry.resume();
      hasSnapshot = true;
      entry.on('data', (chunk) => snapshot.add(chunk));
    },
  });
  parser.on('error', () => (isWhole = false));
  return {
    add: (chunk) => void parser.write(chunk),
    fault() {
      parser.end();
      if (!isWhole) return 'is not a complete tar archive';
      return hasSnapshot ? snapshot.fault() : 'contains no snapshot';
    },
  };
}

function magicAt(offset: number, magic: string, fault: string): DataCheck {
  const end = offset + magic.length;
  let start = Buffer.alloc(0);
  return {
    add(chunk) {
      if (start.length < end) start = Buffer.concat([start, chunk]);
    },
    fault: () => (start.toString('latin1', offset, end) === magic ? undefined : fault),
  };
}

export const DATA_CHECKS: Record<DataEntry, () => DataCheck> = {
  'etcd.db': etcdChecksum,
  'etcd.tar': snapshotInTar,
  'postgres.dump': () => magicAt(0, 'PGDMP', 'is not in pg_dump format'),
};

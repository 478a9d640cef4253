/** Checks that an archive's files are complete, and match what its `backup.json` declares. */
import { KEYS_ENTRIES, type DataEntry } from '../../distributions/backupMethod';
import { MAX_KEYS_BYTES } from '../../machines/keyFiles';
import { formatBytes, MIB } from '../../support/format';
import { DATA_CHECKS, type DataCheck } from './dataChecks';
import { FACTS_ENTRY, readFacts } from './facts';
import { damaged, notABackup } from './faults';
import type { TarPiece } from './tarball';
import { TrimmedKeys } from './trimmedKeys';
import type { BackupFacts } from '../model/backup';

const SMALL_ENTRY_LIMITS = new Map<string, number>([
  [FACTS_ENTRY, MIB],
  ...KEYS_ENTRIES.map((entry) => [entry, MAX_KEYS_BYTES] as const),
]);

const TRIMMED_ENTRY = 'keys.tar';

const HOLDS: Record<DataEntry, BackupFacts['holds']> = {
  'etcd.db': 'etcd',
  'etcd.tar': 'etcd',
  'postgres.dump': 'postgres',
};

export interface Contents {
  facts: BackupFacts;
  keys: Buffer;
  dataEntry: DataEntry | undefined;
}

function isDataEntry(entry: string): entry is DataEntry {
  return Object.hasOwn(HOLDS, entry);
}

/** Ignores files with other names, because some versions of tar add their own. */
class Entries {
  private readonly small = new Map<string, Buffer[]>();
  private readonly data = new Map<string, DataCheck>();
  private trimmed: TrimmedKeys | undefined;

  constructor(private readonly archive: string) {}

  add({ name, sizeBytes, bytes }: TarPiece): void {
    if (!bytes) return this.begin(name, sizeBytes);
    if (name === TRIMMED_ENTRY && this.trimmed) {
      this.trimmed.add(bytes);
      return this.checkSize(name, this.trimmed.sizeBytes);
    }
    this.small.get(name)?.push(bytes);
    this.data.get(name)?.add(bytes);
  }

  contents(): Contents {
    const written = this.small.get(FACTS_ENTRY);
    if (!written) throw notABackup(this.archive, `it has no ${FACTS_ENTRY}`);
    const facts = readFacts(Buffer.concat(written), this.archive);
    return { facts, keys: this.keys(), dataEntry: this.dataEntry(facts) };
  }

  private begin(name: string, sizeBytes: number): void {
    if (this.small.has(name) || this.data.has(name)) {
      throw damaged(this.archive, `it contains ${name} twice`);
    }
    if (isDataEntry(name)) this.data.set(name, DATA_CHECKS[name]());
    if (!SMALL_ENTRY_LIMITS.has(name)) return;
    if (name === TRIMMED_ENTRY && sizeBytes > MAX_KEYS_BYTES) this.trimmed = new TrimmedKeys();
    else this.checkSize(name, sizeBytes);
    this.small.set(name, []);
  }

  private checkSize(name: string, sizeBytes: number): void {
    const limit = SMALL_ENTRY_LIMITS.get(name) ?? 0;
    if (sizeBytes > limit)
      throw damaged(this.archive, `its ${name} is larger than ${formatBytes(limit)}`);
  }

  private keys(): Buffer {
    const [entry, other] = KEYS_ENTRIES.filter((name) => this.small.has(name));
    if (other) throw damaged(this.archive, `it contains both ${entry} and ${other}`);
    const keys = this.trimmed?.end() ?? Buffer.concat(this.small.get(entry ?? '') ?? []);
    if (keys.length === 0) throw damaged(this.archive, "it lacks the cluster's keys");
    return keys;
  }

  private dataEntry({ holds }: BackupFacts): DataEntry | undefined {
    const entries = [...this.data.keys()].filter(isDataEntry);
    const [entry] = entries;
    if (entries.length > 1 || (entry ? HOLDS[entry] : 'keys') !== holds) {
      const found = entries.join(' and ') || 'no data';
      throw damaged(
        this.archive,
        `its ${FACTS_ENTRY} says "${holds}", but the archive contains ${found}`,
      );
    }
    const fault = entry && this.data.get(entry)?.fault();
    if (fault) throw damaged(this.archive, `its ${entry} ${fault}`);
    return entry;
  }
}

export async function checkContents(
  pieces: AsyncIterable<TarPiece>,
  archive: string,
): Promise<Contents> {
  const entries = new Entries(archive);
  for await (const piece of pieces) entries.add(piece);
  return entries.contents();
}

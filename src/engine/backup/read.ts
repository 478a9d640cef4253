/** Reads a whole archive before anything depends on it. No plaintext is written to disk. */
import type { Readable } from 'node:stream';
import type { Session } from '../../machines/access/session';
import { unlessCancelled } from '../../net/deadline';
import type { Activity } from '../../support/activity';
import { codeOf, messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { asFullDisk } from '../../support/fullDisk';
import { decrypt, isAge } from './age';
import { isArmored, withoutArmor } from './armor';
import { peek, Tally, type Chunks } from './chunks';
import { checkContents } from './contents';
import { notABackup } from './faults';
import { readIdentities, type Identities } from './identityFile';
import { findSource, type Source } from './source';
import { Spool } from './spool';
import type { SpecInFolder } from './stores';
import { isGzip, unpack, type TarPiece } from './tarball';
import type { CheckedBackup, StagedData } from '../model/backup';

const TELLING_BYTES = 256;

export interface BackupRequest extends SpecInFolder {
  /** A path, a name from the list, `latest`, or a stream. */
  source: string | Readable;
  identityFile?: string;
}

interface Archive {
  source: Source;
  identities: Identities | undefined;
}

async function decrypted(chunks: Chunks, { source, identities }: Archive): Promise<Chunks> {
  const { start, all } = await peek(chunks, TELLING_BYTES);
  if (isArmored(start)) return decrypt(withoutArmor(all, source.name), source.name, identities);
  return isAge(start) ? decrypt(all, source.name, identities) : all;
}

/** `tally` covers all of the archive's bytes once the last piece has been consumed. */
async function* piecesOf(
  archive: Archive,
  tally: Tally,
  signal: AbortSignal | undefined,
): AsyncGenerator<TarPiece> {
  const { source } = archive;
  // Releases the file or the connection, wherever the reading stops.
  const done = new AbortController();
  try {
    const bytes = source.read(signal ? AbortSignal.any([signal, done.signal]) : done.signal);
    const { start, all } = await peek(await decrypted(tally.through(bytes), archive), 2);
    if (start.length === 0) throw notABackup(source.name, 'it is empty');
    if (!isGzip(start))
      throw notABackup(source.name, 'it is neither a plain nor an encrypted .tar.gz file');
    for await (const piece of unpack(all, source.name)) {
      throwIfCancelled(signal);
      yield piece;
    }
  } finally {
    done.abort();
  }
}

async function* entryOf(
  archive: Archive,
  wanted: { entry: string; digest: string },
  signal: AbortSignal | undefined,
): AsyncGenerator<Buffer> {
  const tally = new Tally();
  for await (const { name, bytes } of piecesOf(archive, tally, signal)) {
    if (name === wanted.entry && bytes) yield bytes;
  }
  if (tally.sha256 === wanted.digest) return;
  throw new SlipwayError(`${archive.source.name} has changed since it was checked.`, {
    code: 'stale-plan',
    hint: 'Run the command again.',
  });
}

/** The only system errors that reach this point come from a spool. */
function explain(error: unknown, home: string): never {
  if (!codeOf(error)) throw error;
  throw (
    asFullDisk(error) ??
    new SlipwayError(`Cannot keep a working copy of the backup in ${home}: ${messageOf(error)}`, {
      hint: 'Check that this folder (SLIPWAY_HOME) is writable.',
      cause: error,
    })
  );
}

async function check(
  { settings }: Session,
  request: BackupRequest,
  activity: Activity,
): Promise<CheckedBackup> {
  const { home } = settings;
  const { identityFile } = request;
  const identities = identityFile === undefined ? undefined : await readIdentities(identityFile);
  for (const key of identities?.keys ?? []) activity.conceal(key);
  const archive = { identities, source: await findSource(settings, request, activity) };
  const { name } = archive.source;

  activity.status(`Checking the backup: ${name}`);
  const tally = new Tally();
  const contents = await checkContents(piecesOf(archive, tally, activity.signal), name);
  const { facts, keys, dataEntry: entry } = contents;
  const digest = tally.sha256;

  async function stage(signal: AbortSignal | undefined): Promise<StagedData | undefined> {
    if (!entry) return undefined;
    const data = entryOf(archive, { entry, digest }, signal);
    return Spool.of(home, data).catch((error: unknown) => explain(error, home));
  }
  return { name, digest, facts, keys, stage };
}

export function checkBackup(
  session: Session,
  request: BackupRequest,
  activity: Activity,
): Promise<CheckedBackup> {
  // A read from a named pipe cannot be interrupted.
  return unlessCancelled(check(session, request, activity), activity.signal).catch(
    (error: unknown) => explain(error, session.settings.home),
  );
}

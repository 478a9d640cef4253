/** The SSH key in `SLIPWAY_HOME`, with which this computer logs in to machines. */
import { randomUUID } from 'node:crypto';
import { link, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { generateSshKeyPair, publicKeyOf } from '../../net/sshKeys';
import { codeOf, messageOf, SlipwayError } from '../../support/errors';
import { OWN_COMMENT, parseKeyLine, type AuthorizedKey } from '../authorizedKeys';

export function sshKeyPath(home: string): string {
  return join(home, 'id_ed25519');
}

function homeError(home: string, error: unknown): SlipwayError {
  return new SlipwayError(`Cannot use the SSH key ${sshKeyPath(home)}: ${messageOf(error)}`, {
    hint: 'Repair that file or its folder, or set SLIPWAY_HOME to another folder.',
    cause: error,
  });
}

export async function readSshKey(home: string): Promise<string | undefined> {
  try {
    return await readFile(sshKeyPath(home), 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw homeError(home, error);
  }
}

async function createSshKey(home: string): Promise<void> {
  await mkdir(home, { recursive: true, mode: 0o700 });
  const draft = join(home, `${randomUUID()}.tmp`);
  // The host name distinguishes the keys of different computers when a user revokes one.
  const comment = `${OWN_COMMENT} (${hostname().replace(/[^\w.-]/g, '_')})`;
  await writeFile(draft, generateSshKeyPair(comment).privateKey, { mode: 0o600 });
  try {
    // Unlike a rename, a link never replaces a key that another process has just created.
    await link(draft, sshKeyPath(home));
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') await rename(draft, sshKeyPath(home));
  } finally {
    await rm(draft, { force: true });
  }
}

/** Returns the public key, and creates the key pair on first use. */
export async function ensureSshKey(home: string): Promise<string> {
  const existing = await readSshKey(home);
  try {
    if (existing === undefined) await createSshKey(home);
    return publicKeyOf(existing ?? (await readFile(sshKeyPath(home), 'utf8')));
  } catch (error) {
    throw homeError(home, error);
  }
}

/** Undefined if this computer has no key yet. Never creates a key. */
export async function readOwnKey(home: string): Promise<AuthorizedKey | undefined> {
  return (await readSshKey(home)) === undefined
    ? undefined
    : parseKeyLine(await ensureSshKey(home));
}

/** `SLIPWAY_HOME` holds only what cannot be read back from a cluster. */
import { randomUUID } from 'node:crypto';
import { link, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { generateSshKeyPair, publicKeyOf } from '../../net/sshKeys';
import { codeOf, messageOf, SlipwayError } from '../../support/errors';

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
  await writeFile(draft, generateSshKeyPair('slipway').privateKey, { mode: 0o600 });
  try {
    // Unlike a rename, a link never replaces the key that another process has just made.
    await link(draft, sshKeyPath(home));
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') await rename(draft, sshKeyPath(home));
  } finally {
    await rm(draft, { force: true });
  }
}

/** Returns the public key, and makes the pair on first use. */
export async function ensureSshKey(home: string): Promise<string> {
  const existing = await readSshKey(home);
  try {
    if (existing === undefined) await createSshKey(home);
    return publicKeyOf(existing ?? (await readFile(sshKeyPath(home), 'utf8')));
  } catch (error) {
    throw homeError(home, error);
  }
}

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { generateX25519Identity, identityToRecipient } from 'age-encryption';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { checkBackup } from '../../../src/engine/backup/read';
import { Session } from '../../../src/machines/access/session';
import { settingsFrom } from '../../../src/machines/access/settings';
import { quietActivity } from '../../../src/support/activity';
import { exampleWith } from './examples';
import type { Lab } from './lab';
import type { S3Server } from './s3';
import { scratchFolder } from './sandbox';

export const BACK_UP_NOW = '/usr/local/sbin/slipway-backup now';
export const SCRATCH = '/var/lib/slipway/scheduled-backup';

export interface AgeKey {
  identity: string;
  identityFile: string;
  recipient: string;
}

export async function newAgeKey(): Promise<AgeKey> {
  const identity = await generateX25519Identity();
  const identityFile = join(scratchFolder('age'), 'key.txt');
  await writeFile(identityFile, `${identity}\n`);
  return { identity, identityFile, recipient: await identityToRecipient(identity) };
}

/** Reads an object with the reader that `restore` uses. */
export async function openBackup(lab: Lab, s3: S3Server, key: string, { identityFile }: AgeKey) {
  const specFolder = scratchFolder('reader');
  const session = new Session(settingsFrom({ ...lab.env, SLIPWAY_HOME: specFolder }));
  const { spec } = parseSpec(exampleWith('k3s-minimal', {}));
  const request = { spec, specFolder, identityFile, source: await s3.download(key) };
  return checkBackup(session, request, quietActivity()).finally(() => session.close());
}

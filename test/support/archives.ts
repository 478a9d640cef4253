// Builds valid and broken backups without using the product's own writer.
import { createHash, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Encrypter, generateX25519Identity, identityToRecipient } from 'age-encryption';
import { create } from 'tar';
import { checkBackup } from '../../src/engine/backup/read';
import { quietActivity } from '../../src/support/activity';
import { scratchFolder } from './world';

export const FACTS = {
  format: 1,
  cluster: 'homelab',
  distribution: 'k3s',
  version: 'v1.36.4+k3s1',
  holds: 'etcd',
  machine: 'homelab-cp-1',
  takenAt: '2026-01-02T03:04:05Z',
};

export function snapshotOf(data) {
  return Buffer.concat([data, createHash('sha256').update(data).digest()]);
}

export const SNAPSHOT = snapshotOf(randomBytes(300 * 1024));

export function fileWith(content, name = 'saved') {
  const file = join(scratchFolder(), name);
  writeFileSync(file, content);
  return file;
}

/** A folder with a complete backup's entries, plus `changes`. Undefined removes an entry. */
export function entriesWith(changes = {}, facts = {}) {
  const cwd = scratchFolder();
  const entries = Object.entries({
    'etcd.db': SNAPSHOT,
    'keys.tar': 'the keys',
    'backup.json': JSON.stringify({ ...FACTS, ...facts }),
    ...changes,
  }).filter(([, content]) => content !== undefined);
  for (const [name, content] of entries) writeFileSync(join(cwd, name), content);
  return { cwd, names: entries.map(([name]) => name) };
}

export function archiveWith(changes = {}, facts = {}) {
  const { cwd, names } = entriesWith(changes, facts);
  return create({ cwd, gzip: true, sync: true }, names).read();
}

export async function ageKey() {
  const identity = await generateX25519Identity();
  const recipient = await identityToRecipient(identity);
  const text = `# public key: ${recipient}\n${identity}\n`;
  const encrypter = new Encrypter();
  encrypter.addRecipient(recipient);
  const encrypt = async (bytes) => Buffer.from(await encrypter.encrypt(bytes));
  return { identity, recipient, text, file: fileWith(text, 'key.txt'), encrypt };
}

/** Checking a backup needs no Proxmox. */
export function checkWith(env, request, activity = quietActivity()) {
  const session = { settings: { home: env.SLIPWAY_HOME, env } };
  return checkBackup(session, { specFolder: '.', ...request }, activity);
}

export async function dataOf(checked) {
  const staged = await checked.stage(undefined);
  try {
    return await buffer(staged.open());
  } finally {
    await staged.close();
  }
}

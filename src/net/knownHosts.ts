import { createHmac } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { codeOf, messageOf, SlipwayError } from '../support/errors';
import { decodeText, SAVE_AS_UTF8, whyGarbled } from '../support/text';
import { matchesPatterns } from './sshPatterns';

/** The text of an SSH file, or nothing if there is no such file. */
export async function readSshFile(file: string): Promise<string | undefined> {
  try {
    return decodeText(await readFile(file)).replaceAll('\r\n', '\n');
  } catch (error) {
    if (['ENOENT', 'EISDIR'].includes(codeOf(error) ?? '')) return undefined;
    throw new SlipwayError(`Cannot read ${file}: ${messageOf(error)}`, { cause: error });
  }
}

/** Rejects a file in the wrong encoding, because none of its lines would match. */
export async function readSshLines(file: string): Promise<string[]> {
  const text = (await readSshFile(file)) ?? '';
  if (!text.includes('\0')) return text.split('\n');
  throw new SlipwayError(`${file} ${whyGarbled(text)}.`, { hint: SAVE_AS_UTF8 });
}

function matchesHosts(hosts: string, name: string): boolean {
  if (hosts.startsWith('|1|')) {
    const [salt = '', hash] = hosts.slice(3).split('|');
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  }
  return matchesPatterns(name, hosts.toLowerCase().split(','));
}

/** A server's public key lines from OpenSSH's known_hosts files, without revoked keys. */
export async function knownHostKeys(
  files: readonly string[],
  host: string,
  port: number,
): Promise<string[]> {
  const name = (port === 22 ? host : `[${host}]:${port}`).toLowerCase();
  const lines = await Promise.all(files.map(readSshLines));
  const known = new Set<string>();
  const revoked = new Set<string>();
  for (const line of lines.flat()) {
    const fields = line.trim().split(/\s+/);
    const marker = fields[0]?.startsWith('@') ? fields.shift() : undefined;
    const [hosts, type, key] = fields;
    if (!hosts || !key || hosts.startsWith('#') || !matchesHosts(hosts, name)) continue;
    if (marker === undefined) known.add(`${type} ${key}`);
    if (marker === '@revoked') revoked.add(`${type} ${key}`);
  }
  return [...known].filter((key) => !revoked.has(key));
}

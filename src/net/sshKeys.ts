import { createHash } from 'node:crypto';
import ssh2, { type ParsedKey } from 'ssh2';
import { SlipwayError } from '../support/errors';

export interface SshKeyPair {
  /** In OpenSSH's own format. */
  privateKey: string;
  /** One line, as in authorized_keys. */
  publicKey: string;
}

function parsePrivateKey(text: string): ParsedKey | Error {
  const key = ssh2.utils.parseKey(text);
  if (key instanceof Error || key?.isPrivateKey()) return key;
  return new Error('it holds no private key');
}

function isUsableKey(privateKey: string): boolean {
  return !(parsePrivateKey(privateKey) instanceof Error);
}

export function publicKeyOf(privateKey: string): string {
  const key = parsePrivateKey(privateKey);
  if (key instanceof Error) {
    throw new SlipwayError(`Cannot read the SSH private key: ${key.message}.`, {
      hint: 'It must be an OpenSSH private key without a passphrase.',
    });
  }
  return `${key.type} ${key.getPublicSSH().toString('base64')} ${key.comment}`.trim();
}

export function generateSshKeyPair(comment: string): SshKeyPair {
  const oneLine = comment.replace(/\s+/g, ' ').trim();
  // ssh2 drops the leading zero byte that one public key in 256 has, and such a key is unreadable.
  for (;;) {
    const privateKey = ssh2.utils.generateKeyPairSync('ed25519', { comment: oneLine }).private;
    if (isUsableKey(privateKey)) return { privateKey, publicKey: publicKeyOf(privateKey) };
  }
}

/** The fingerprint of a Base64 public key, as `ssh-keygen -l` prints it. */
export function fingerprintOf(blob: string): string {
  const digest = createHash('sha256').update(Buffer.from(blob, 'base64')).digest('base64');
  return `SHA256:${digest.replace(/=+$/, '')}`;
}

/** Digests of secrets. Salted and slow, since anyone who can view a guest can read its record. */
import { randomBytes, scrypt } from 'node:crypto';
import { promisify } from 'node:util';

export async function saltedDigest(
  secret: string,
  salt = randomBytes(8).toString('hex'),
): Promise<string> {
  const hash = (await promisify(scrypt)(secret, salt, 8)) as Buffer;
  return `${salt}:${hash.toString('hex')}`;
}

export async function matchesDigest(secret: string, digest: string): Promise<boolean> {
  return (await saltedDigest(secret, digest.split(':')[0])) === digest;
}

/** Streaming encryption with the age library, which is loaded only when needed. */
import { ReadableStream } from 'node:stream/web';
import type { Stanza } from 'age-encryption';
import { codeOf, SlipwayError } from '../../support/errors';
import { MIB } from '../../support/format';
import type { Chunks } from './chunks';
import { damaged } from './faults';
import type { Identities } from './identityFile';

const MAGIC = 'age-encryption.org/';
/** The library buffers a header of any length. This limit allows for what it reads ahead. */
const MAX_HEADER_BYTES = 8 * MIB;

export function isAge(start: Buffer): boolean {
  return start.toString('latin1', 0, MAGIC.length) === MAGIC;
}

async function* asBuffers(stream: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  for await (const bytes of stream) yield Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export async function* encrypt(chunks: Chunks, recipients: string[]): AsyncGenerator<Buffer> {
  const { Encrypter } = await import('age-encryption');
  const encrypter = new Encrypter();
  for (const recipient of recipients) encrypter.addRecipient(recipient);
  yield* asBuffers(await encrypter.encrypt(ReadableStream.from(chunks)));
}

function noKeyFits(name: string, stanzas: Stanza[], given: Identities | undefined): SlipwayError {
  if (stanzas.every(({ args: [type = ''] }) => /^(scrypt|ssh-)/.test(type))) {
    return new SlipwayError(`${name} is encrypted with a passphrase or to an SSH key.`, {
      code: 'wrong-identity',
      hint: 'Pipe `age --decrypt FILE` into `slipway restore SPEC -`.',
    });
  }
  if (!given) {
    return new SlipwayError(`${name} is encrypted, and no identity file was given.`, {
      code: 'identity-needed',
      hint: 'Pass the file that contains the private key with --identity.',
    });
  }
  return new SlipwayError(`No key in ${given.file} can decrypt ${name}.`, {
    code: 'wrong-identity',
    hint: 'Use the private key of a recipient that was in `backup.encryptTo` when the backup was taken.',
  });
}

export async function* decrypt(
  chunks: Chunks,
  name: string,
  identities: Identities | undefined,
): AsyncGenerator<Buffer> {
  const { Decrypter } = await import('age-encryption');
  const decrypter = new Decrypter();
  for (const key of identities?.keys ?? []) decrypter.addIdentity(key);
  // This identity is tried last, so it runs only if no key matches.
  decrypter.addIdentity({
    unwrapFileKey: (stanzas: Stanza[]) => Promise.reject(noKeyFits(name, stanzas, identities)),
  });

  let isInHeader = true;
  async function* withLimitedHeader(): AsyncGenerator<Buffer> {
    let sizeBytes = 0;
    for await (const chunk of chunks) {
      if (isInHeader && sizeBytes > MAX_HEADER_BYTES) throw damaged(name, 'its header is too long');
      sizeBytes += chunk.length;
      yield chunk;
    }
  }

  try {
    const plain = await decrypter.decrypt(ReadableStream.from(withLimitedHeader()));
    isInHeader = false;
    yield* asBuffers(plain);
  } catch (error) {
    if (error instanceof SlipwayError || codeOf(error)) throw error;
    // age cannot distinguish a truncated file from a modified one.
    const part = isInHeader ? 'its age header' : 'its encrypted data';
    throw damaged(name, `${part} was modified or truncated`);
  }
}

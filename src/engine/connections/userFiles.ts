/** Reads the files that a user names: the spec, and the secrets that it points to. */
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parseSpec } from '../../distributions/parseSpec';
import type { SecretReference } from '../../spec/model';
import { MAX_SPEC_BYTES, type ParsedSpec } from '../../spec/parse';
import { codeOf, messageOf, SlipwayError } from '../../support/errors';
import { DECRYPT_FIRST, isSopsFile } from '../../support/sops';
import { decodeText, isGarbled, SAVE_AS_UTF8, whyGarbled } from '../../support/text';
import type { Environment } from '../../machines/access/settings';

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/** Reads one byte past the limit at most, so that a huge file is refused quickly. */
export async function readStart(path: string, what: string): Promise<Buffer> {
  try {
    return await buffer(createReadStream(path, { end: MAX_SPEC_BYTES }));
  } catch (error) {
    const reason = REASONS[codeOf(error) ?? ''] ?? messageOf(error);
    throw new SlipwayError(`Cannot read ${what} from ${path}: ${reason}.`, {
      hint: 'Check the path.',
    });
  }
}

export async function readSpecFile(path: string): Promise<ParsedSpec> {
  return parseSpec(await readStart(path, 'the spec'));
}

export function secretPath(specFolder: string, file: string): string {
  return resolve(specFolder, file.replace(/^~(?=[/\\])/, homedir));
}

/** A pipe can be read only once, so it is left for the run. */
export async function canBeReadTwice(
  reference: SecretReference,
  specFolder: string,
): Promise<boolean> {
  if ('env' in reference) return true;
  const found = await stat(secretPath(specFolder, reference.file)).catch(() => undefined);
  return found?.isFile() ?? false;
}

/** The secret is not what its file or variable holds: that is encrypted, or does not decode. */
export class UnusableSecretError extends SlipwayError {}

function checkUsable(key: string, value: string, source: string, encodingHint: string): void {
  const subject = `\`${key}\` is read from ${source}, which`;
  if (isGarbled(value)) {
    throw new UnusableSecretError(`${subject} ${whyGarbled(value)}.`, { hint: encodingHint });
  }
  if (isSopsFile(value)) {
    throw new UnusableSecretError(`${subject} is encrypted with SOPS.`, { hint: DECRYPT_FIRST });
  }
}

export async function readSecret(
  key: string,
  reference: SecretReference,
  where: { env: Environment; specFolder: string },
): Promise<string> {
  if ('env' in reference) {
    const value = where.env[reference.env] ?? '';
    checkUsable(key, value, reference.env, 'Set it from a terminal that uses UTF-8.');
    if (value) return value;
    throw new SlipwayError(`\`${key}\` is read from ${reference.env}, which is not set.`, {
      hint: 'Set that environment variable, then apply again.',
    });
  }
  const path = secretPath(where.specFolder, reference.file);
  const bytes = await readStart(path, `\`${key}\``);
  const value = decodeText(bytes).replace(/[\r\n]+$/, '');
  if (!value || bytes.length > MAX_SPEC_BYTES) {
    throw new SlipwayError(`${path} is ${value ? 'too large' : 'empty'} for \`${key}\`.`, {
      hint: 'Put the secret, and nothing else, in that file.',
    });
  }
  checkUsable(key, value, path, SAVE_AS_UTF8);
  return value;
}

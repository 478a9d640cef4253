import { MAX_SPEC_BYTES } from '../../spec/parse';
import { detailsOf, messageOf, SlipwayError } from '../../support/errors';
import { decodeText, isGarbled, SAVE_AS_UTF8, whyGarbled } from '../../support/text';
import { readStart } from '../../support/userFiles';
import { isAge } from './age';
import { isArmored } from './armor';

/** The private keys in a file from `age-keygen`. */
export interface Identities {
  file: string;
  keys: string[];
}

const SECRET_KEY = /^AGE-SECRET-KEY-/i;
const GIVE_KEYGEN_FILE =
  'Specify the file from `age-keygen`, which contains an AGE-SECRET-KEY line.';

function unusable(file: string, why: string, hint = GIVE_KEYGEN_FILE): SlipwayError {
  return new SlipwayError(`The identity file ${file} ${why}.`, { code: 'identity-unusable', hint });
}

async function readText(file: string): Promise<string> {
  if (SECRET_KEY.test(file)) {
    throw new SlipwayError('The identity must be the path of a file, not the key itself.', {
      code: 'identity-unusable',
      hint: GIVE_KEYGEN_FILE,
    });
  }
  const bytes = await readStart(file, 'the identity', MAX_SPEC_BYTES).catch((error: unknown) => {
    throw new SlipwayError(messageOf(error), { ...detailsOf(error), code: 'identity-unusable' });
  });
  if (bytes.length > MAX_SPEC_BYTES) throw unusable(file, 'is too large to be an identity file');
  if (isAge(bytes) || isArmored(bytes)) {
    throw unusable(file, 'is itself encrypted', 'Decrypt it with `age --decrypt` first.');
  }
  return decodeText(bytes);
}

/** No error message quotes a line of the file. */
export async function readIdentities(file: string): Promise<Identities> {
  const text = await readText(file);
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  const keys = lines.filter((line) => SECRET_KEY.test(line));
  if (keys.length === 0 && isGarbled(text)) throw unusable(file, whyGarbled(text), SAVE_AS_UTF8);
  if (keys.length === 0) {
    throw unusable(file, 'contains no age private key. SSH keys and plugins are not supported');
  }
  const { Decrypter } = await import('age-encryption');
  for (const key of keys) {
    try {
      new Decrypter().addIdentity(key);
    } catch {
      throw unusable(file, `has a damaged key on line ${lines.indexOf(key) + 1}`);
    }
  }
  return { file, keys };
}

import ssh2 from 'ssh2';
import { SlipwayError } from '../support/errors';
import { SshAuthenticationError } from './errors';
import { readSshFile } from './knownHosts';
import type { PrivateKey } from './sshLink';
import type { UserSshOptions } from './sshServer';

const PASSPHRASE_TRIES = 3;

/** Keyed by the key's text, so that concurrent connections share one passphrase prompt. */
type Unlocked = Map<string, Promise<PrivateKey | undefined>>;
const unlockedKeys = new WeakMap<UserSshOptions, Unlocked>();

function parseKey(text: string, passphrase?: string): PrivateKey | 'locked' | undefined {
  const key = ssh2.utils.parseKey(text, passphrase);
  if (key instanceof Error) return /passphrase/i.test(key.message) ? 'locked' : undefined;
  return key?.isPrivateKey() ? key : undefined;
}

function unusableKeyFile(file: string, text: string | undefined): Error {
  if (text === undefined) return new SlipwayError(`The key file ${file} does not exist.`);
  return new SlipwayError(`${file} contains no private key that Slipway can read.`, {
    hint: 'Use the private key file in OpenSSH format, not the .pub file. A hardware key works through ssh-agent.',
  });
}

async function askToUnlock(
  file: string,
  text: string,
  { askPassphrase }: UserSshOptions,
): Promise<PrivateKey | undefined> {
  for (let attempt = 0; attempt < PASSPHRASE_TRIES; attempt++) {
    const passphrase = await askPassphrase?.(file, attempt > 0);
    if (passphrase === undefined) break;
    const key = parseKey(text, passphrase);
    if (key && key !== 'locked') return key;
  }
  return undefined;
}

/** Tries the keys that need no passphrase prompt first, and only then asks for passphrases. */
export async function withUserKeys<T>(
  keyFiles: string[],
  options: UserSshOptions,
  logIn: (keys: PrivateKey[]) => Promise<T>,
): Promise<T> {
  const unlocked: Unlocked = unlockedKeys.get(options) ?? new Map<string, never>();
  unlockedKeys.set(options, unlocked);
  const locked: { file: string; text: string }[] = [];
  let keys: PrivateKey[] = [];
  for (const file of keyFiles) {
    const text = await readSshFile(file);
    const key = text && ((await unlocked.get(text)) ?? parseKey(text));
    if (text && key === 'locked') locked.push({ file, text });
    else if (key) keys.push(key);
    else if (options.keyFile && file === keyFiles[0]) throw unusableKeyFile(file, text);
  }

  async function unlockNext(): Promise<PrivateKey | undefined> {
    const next = locked.shift();
    if (!next) return undefined;
    const asking = unlocked.get(next.text) ?? askToUnlock(next.file, next.text, options);
    unlocked.set(next.text, asking);
    const forget = (): void => void unlocked.delete(next.text);
    asking.then((key) => key ?? forget(), forget);
    return (await asking) ?? unlockNext();
  }

  for (;;) {
    try {
      return await logIn(keys);
    } catch (error) {
      const next = error instanceof SshAuthenticationError ? await unlockNext() : undefined;
      if (!next) throw error;
      keys = [next];
    }
  }
}

import { encrypt } from 'unixcrypt';
import type { Shell } from './shell';

/** Matches only complete crypt(5) hashes, so a password that merely starts like one is hashed. */
const CRYPT_HASHES = [
  /^\$6\$(rounds=\d+\$)?[^$:\s]{0,16}\$[./A-Za-z\d]{86}$/,
  /^\$5\$(rounds=\d+\$)?[^$:\s]{0,16}\$[./A-Za-z\d]{43}$/,
  /^\$g?y\$[./A-Za-z\d]+\$[./A-Za-z\d]{0,86}\$[./A-Za-z\d]{43}$/,
  /^\$7\$[./A-Za-z\d]{11,97}\$[./A-Za-z\d]{43}$/,
  /^\$2[abxy]\$\d\d\$[./A-Za-z\d]{53}$/,
  /^\$1\$[^$:\s]{0,8}\$[./A-Za-z\d]{22}$/,
];

/** The value for /etc/shadow. A password that is already a hash is used as it is. */
export function passwordHashOf(password: string): string {
  const hash = password.trim();
  return CRYPT_HASHES.some((pattern) => pattern.test(hash)) ? hash : encrypt(password);
}

/** Sets or removes the password of the user that the shell logs in as. */
export async function setPassword(shell: Shell, password: string | undefined): Promise<void> {
  // No password matches `*`. With `!`, an sshd without PAM would refuse the user's keys too.
  const hash = password ? passwordHashOf(password) : '*';
  await shell.run(['chpasswd', '-e'], { input: `${shell.user}:${hash}\n` });
}

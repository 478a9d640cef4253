import { encrypt } from 'unixcrypt';
import type { Shell } from './shell';

/** Whole hashes as crypt(5) gives them, so that a password that only starts like one stays a password. */
const CRYPT_HASHES = [
  /^\$6\$(rounds=\d+\$)?[^$:\s]{0,16}\$[./A-Za-z\d]{86}$/,
  /^\$5\$(rounds=\d+\$)?[^$:\s]{0,16}\$[./A-Za-z\d]{43}$/,
  /^\$g?y\$[./A-Za-z\d]+\$[./A-Za-z\d]{0,86}\$[./A-Za-z\d]{43}$/,
  /^\$7\$[./A-Za-z\d]{11,97}\$[./A-Za-z\d]{43}$/,
  /^\$2[abxy]\$\d\d\$[./A-Za-z\d]{53}$/,
  /^\$1\$[^$:\s]{0,8}\$[./A-Za-z\d]{22}$/,
];

/** What goes into /etc/shadow. A password that is a hash already is used as it is. */
export function passwordHashOf(password: string): string {
  const hash = password.trim();
  return CRYPT_HASHES.some((pattern) => pattern.test(hash)) ? hash : encrypt(password);
}

/** Sets the password of the user that the shell logs in as, or leaves that user with none. */
export async function setPassword(shell: Shell, password: string | undefined): Promise<void> {
  // No password matches `*`. With `!`, an sshd without PAM would refuse the user's keys too.
  const hash = password ? passwordHashOf(password) : '*';
  await shell.run(['chpasswd', '-e'], { input: `${shell.user}:${hash}\n` });
}

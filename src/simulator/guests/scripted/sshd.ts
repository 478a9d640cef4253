import type { Socket } from 'node:net';
import ssh2, { type AuthContext, type Connection, type PublicKeyAuthContext } from 'ssh2';
import type { Files } from './files';
import { linesOf, type Program } from './shell/process';
import { serveSession } from './sshSession';
import type { System } from './system';
import { homeOf, isPasswordOf } from './users';

export const hostKeyFile = '/etc/ssh/ssh_host_ed25519_key';
/** While this file exists, PAM rejects every user except root. */
export const noLoginFile = '/run/nologin';
const maxSessions = 10;

export const sshd: Program = (args, process) => {
  const { system } = process;
  if (args.includes('-T'))
    return process.stdout(system.files.readOptional('/etc/ssh/sshd_config')?.toLowerCase() ?? '');
  hostKeyOf(system.files);
  system.listen(22, process, {
    accept(socket) {
      const options = { hostKeys: [hostKeyOf(system.files)], ident: 'OpenSSH_10.0p2 Debian-7' };
      const server = new ssh2.Server(options, (client) => serve(client, system));
      server.injectSocket(socket as Socket);
    },
  });
};

/** Returns the host key, and generates one if the machine has no usable key. */
export function hostKeyOf(files: Files): string {
  // ssh2 occasionally generates a key that its own parser rejects.
  while (ssh2.utils.parseKey(files.readOptional(hostKeyFile) ?? '') instanceof Error) {
    const pair = ssh2.utils.generateKeyPairSync('ed25519');
    files.put(hostKeyFile, pair.private, { mode: 0o600 });
    files.put(`${hostKeyFile}.pub`, `${pair.public}\n`);
  }
  return files.readText(hostKeyFile);
}

function serve(client: Connection, system: System): void {
  let user = '';
  let sessions = 0;
  client.on('error', () => client.end());
  client.on('authentication', (attempt) => {
    if (!isAccepted(system.files, attempt)) {
      return attempt.reject(
        takesPasswords(system.files) ? ['publickey', 'password'] : ['publickey'],
      );
    }
    user = attempt.username;
    const isOnlyAsking = attempt.method === 'publickey' && !attempt.signature;
    const isTurnedAway = !isOnlyAsking && user !== 'root' && system.files.exists(noLoginFile);
    if (isTurnedAway) client.end();
    else attempt.accept();
  });
  client.on('session', (accept, reject) => {
    if (sessions >= maxSessions) return reject();
    sessions++;
    const session = accept();
    session.once('close', () => sessions--);
    serveSession(session, system, user);
  });
}

/** Cloud images disable password authentication, unless the cloud-init config enables it. */
function takesPasswords(files: Files): boolean {
  const settings = files
    .list('/etc/ssh/sshd_config.d')
    .flatMap((file) => linesOf(files.read(file)));
  return settings.includes('PasswordAuthentication yes');
}

function isAccepted(files: Files, attempt: AuthContext): boolean {
  if (attempt.method === 'publickey') return isAuthorized(files, attempt);
  if (attempt.method !== 'password' || attempt.username === 'root') return false;
  return takesPasswords(files) && isPasswordOf(files, attempt.username, attempt.password);
}

function isAuthorized(files: Files, attempt: PublicKeyAuthContext): boolean {
  const { username, key, blob, signature, hashAlgo } = attempt;
  const home = homeOf(files, username);
  const file = `${home}/.ssh/authorized_keys`;
  const isSafe = (path: string): boolean => ((files.stat(path)?.mode ?? 0) & 0o022) === 0;
  if (!home || !files.as(username).may(file, 'read')) return false;
  if (![home, `${home}/.ssh`, file].every(isSafe)) return false;

  return linesOf(files.readText(file)).some((line) => {
    const listed = ssh2.utils.parseKey(line);
    if (listed instanceof Error || !listed.getPublicSSH().equals(key.data)) return false;
    // Without a signature, the client is only asking whether this key would be accepted.
    return !blob || !signature || listed.verify(blob, signature, hashAlgo) === true;
  });
}

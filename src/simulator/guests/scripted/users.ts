import { verify } from 'unixcrypt';
import type { Files } from './files';
import { joinLines, linesOf } from './shell/process';

/** Undefined for a user who does not exist. */
export function homeOf(files: Files, user: string): string | undefined {
  const accounts = linesOf(files.readText('/etc/passwd')).map((line) => line.split(':'));
  return accounts.find(([name]) => name === user)?.[5];
}

export function addUser(files: Files, user: string): string {
  const existing = homeOf(files, user);
  if (existing) return existing;
  const home = `/home/${user}`;
  const id = 999 + linesOf(files.readText('/etc/passwd')).length;
  files.append('/etc/passwd', `${user}:x:${id}:${id}::${home}:/bin/bash\n`);
  files.makeFolders(home);
  files.setAttributes(home, { owner: user, mode: 0o700 });
  return home;
}

/** A hash that starts with `!` locks the password. */
export function setPasswordHash(files: Files, user: string, hash: string): void {
  const others = linesOf(files.read('/etc/shadow')).filter((line) => !line.startsWith(`${user}:`));
  files.write('/etc/shadow', joinLines([...others, `${user}:${hash}`]));
}

export function isPasswordOf(files: Files, user: string, password: string): boolean {
  const entries = linesOf(files.readOptional('/etc/shadow') ?? '').map((line) => line.split(':'));
  const [, hash = ''] = entries.find(([name]) => name === user) ?? [];
  return /^\$[56]\$(rounds=\d+\$)?[\w./]+\$[\w./]+$/.test(hash) && verify(password, hash);
}

export function maySudoWithoutPassword(files: Files, user: string): boolean {
  const asRoot = files.as('root');
  const rules = asRoot.list('/etc/sudoers.d').flatMap((file) => linesOf(asRoot.readText(file)));
  const allows = (rule: string): boolean =>
    /^(\S+) ALL=\(ALL(:ALL)?\) NOPASSWD: ?ALL$/.exec(rule)?.[1] === user;
  return user === 'root' || rules.some(allows);
}

import { encrypt } from 'unixcrypt';
import type { Files } from '../files';
import { joinLines, linesOf } from '../shell/process';
import { hostKeyFile } from '../sshd';
import { addUser, setPasswordHash } from '../users';
import type { CloudConfig, CloudUser } from './config';

export function writeFiles(files: Files, config: CloudConfig): void {
  for (const { path, content, encoding, permissions, append } of config.write_files) {
    const bytes = Buffer.from(content, encoding?.endsWith('64') ? 'base64' : 'utf8');
    const before = append && files.exists(path) ? [files.read(path)] : [];
    files.put(path, Buffer.concat([...before, bytes]), { mode: permissions });
  }
}

/** Runs on every boot. With the image's default `manage_etc_hosts`, it rewrites the whole file. */
export function updateHostsFile(files: Files, config: CloudConfig, hostname: string): void {
  if (config.manage_etc_hosts === false) return;
  const kept =
    config.manage_etc_hosts === 'localhost'
      ? linesOf(files.read('/etc/hosts')).filter((line) => !line.startsWith('127.0.1.1'))
      : ['127.0.0.1 localhost'];
  const own = `127.0.1.1\t${config.fqdn ?? hostname}\t${hostname}`;
  files.write('/etc/hosts', joinLines([...kept, own]));
}

function defaultUser(files: Files, config: CloudConfig): CloudUser {
  const { password } = config;
  return {
    name: config.user ?? /^ID=(.*)/m.exec(files.readText('/etc/os-release'))?.[1] ?? '',
    sudo: ['ALL=(ALL) NOPASSWD:ALL'],
    ssh_authorized_keys: config.ssh_authorized_keys,
    lock_passwd: password === undefined,
    [password?.startsWith('$') ? 'hashed_passwd' : 'plain_text_passwd']: password,
  };
}

function passwordHashOf(user: CloudUser): string {
  const { plain_text_passwd: plain } = user;
  const hash = user.hashed_passwd ?? user.passwd ?? (plain === undefined ? '*' : encrypt(plain));
  return user.lock_passwd ? `!${hash}` : hash;
}

export function createUsers(files: Files, config: CloudConfig): void {
  if (config.ssh_pwauth) {
    files.put('/etc/ssh/sshd_config.d/50-cloud-init.conf', 'PasswordAuthentication yes\n');
  }
  for (const entry of config.users) {
    const user = entry === 'default' ? defaultUser(files, config) : entry;
    const { name, sudo, ssh_authorized_keys: keys } = user;
    const folder = `${addUser(files, name)}/.ssh`;
    const before = files.readOptional(`${folder}/authorized_keys`) ?? '';
    files.put(`${folder}/authorized_keys`, before + joinLines(keys), { owner: name, mode: 0o600 });
    files.setAttributes(folder, { owner: name, mode: 0o700 });
    setPasswordHash(files, name, passwordHashOf(user));
    const rules = sudo.map((rule) => `${name} ${rule}`);
    files.append('/etc/sudoers.d/90-cloud-init-users', joinLines(rules));
  }
}

/** A new instance never keeps the previous instance's host key. */
export function replaceHostKey(files: Files, { ssh_keys: keys }: CloudConfig): void {
  files.remove(hostKeyFile);
  files.remove(`${hostKeyFile}.pub`);
  if (keys.ed25519_private) files.put(hostKeyFile, keys.ed25519_private, { mode: 0o600 });
  if (keys.ed25519_public) files.put(`${hostKeyFile}.pub`, keys.ed25519_public);
}

/** One script for all commands, without `set -e`, so only the last command can fail the script. */
export function scriptOf(commands: CloudConfig['runcmd']): string {
  const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
  const lines = commands.map((command) =>
    typeof command === 'string' ? command : command.map(quote).join(' '),
  );
  return joinLines(['#!/bin/sh', ...lines]);
}

/** The settings of a connection that say how its guests and hosts are reached. */
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { proxyDialer } from '../../net/dialer';
import { parseSshTarget } from '../../net/sshServer';
import { unquote } from '../../proxmox/endpoint';
import { SlipwayError } from '../../support/errors';
import type { Access } from './store';

export interface AccessField {
  key: keyof Access;
  label: string;
  /** The environment variable that it takes the place of. */
  variable: string;
  prompt: string;
  placeholder: string;
  holdsSecret?: (text: string) => boolean;
  /** Gives the text as it is stored, or throws. */
  read(text: string): string | Promise<string>;
}

async function readablePath(text: string): Promise<string> {
  const typed = unquote(text);
  const path = /^~[/\\]/.test(typed) ? join(homedir(), typed.slice(2)) : typed;
  if (!isAbsolute(path)) throw new SlipwayError('Write the whole path, or start it with ~/.');
  await readFile(path).catch(() => {
    throw new SlipwayError(`There is no file ${path} that you may read.`);
  });
  return path;
}

function readHostAddresses(text: string): string {
  const entries = text.replace(/\s*=\s*/g, '=').split(/[\s,;]+/);
  for (const entry of entries.filter(Boolean)) {
    const [, host, address] = /^([\w.-]+)=(.*)$/.exec(entry) ?? [];
    if (address === undefined) throw new SlipwayError(`Write "${entry}" as HOST=ADDRESS[:PORT].`);
    parseSshTarget(address, `The address of ${host}`);
  }
  return entries.filter(Boolean).join(',');
}

export const ACCESS_FIELDS: AccessField[] = [
  {
    key: 'jumpHost',
    label: 'Jump host',
    variable: 'SLIPWAY_JUMP_HOST',
    prompt: 'An SSH server through which guests are reached. A name from ~/.ssh/config will do.',
    placeholder: 'user@host:port',
    read(text) {
      for (const hop of text.split(',')) parseSshTarget(hop, 'The jump host');
      return text;
    },
  },
  {
    key: 'guestProxy',
    label: 'Guest proxy',
    variable: 'SLIPWAY_GUEST_PROXY',
    prompt: 'An HTTP CONNECT proxy through which guests are reached, with its login if it has one.',
    placeholder: 'http://proxy.example.com:3128',
    holdsSecret: (text) => text.includes('@'),
    read(text) {
      proxyDialer(text).close();
      return text;
    },
  },
  {
    key: 'keyFile',
    label: 'SSH key file',
    variable: 'SLIPWAY_HOST_KEY_FILE',
    prompt: 'A private key for hosts, guests and the jump host, in place of those in ~/.ssh.',
    placeholder: '~/.ssh/id_ed25519',
    read(text) {
      if (text.endsWith('.pub')) throw new SlipwayError('Name the private key, without .pub.');
      return readablePath(text);
    },
  },
  {
    key: 'knownHostsFile',
    label: 'SSH known hosts file',
    variable: 'SLIPWAY_KNOWN_HOSTS',
    prompt: 'The file that lists the host keys, in place of ~/.ssh/known_hosts.',
    placeholder: '~/.ssh/known_hosts',
    read: readablePath,
  },
  {
    key: 'hostUser',
    label: 'SSH user on the hosts',
    variable: 'PROXMOX_VE_SSH_USERNAME',
    prompt:
      'Containers need SSH to the hosts. A user other than root needs sudo without a password.',
    placeholder: 'root',
    read(text) {
      if (/^[\w.][\w.@-]*$/.test(text)) return text;
      throw new SlipwayError('A user name has letters, digits, ".", "_" and "-".');
    },
  },
  {
    key: 'hostAddresses',
    label: 'SSH addresses of the hosts',
    variable: 'SLIPWAY_HOST_ADDRESSES',
    prompt: 'Where this computer reaches the hosts, if not at the addresses that Proxmox reports.',
    placeholder: 'pve1=192.0.2.11, pve2=192.0.2.12:2222',
    read: readHostAddresses,
  },
];

/** The connection settings that control how Slipway reaches guests and hosts. */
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
  /** The environment variable that this setting overrides. */
  variable: string;
  prompt: string;
  placeholder: string;
  holdsSecret?: (text: string) => boolean;
  /** Returns the value to store, or throws if the text is invalid. */
  read(text: string): string | Promise<string>;
}

async function readablePath(text: string): Promise<string> {
  const typed = unquote(text);
  const path = /^~[/\\]/.test(typed) ? join(homedir(), typed.slice(2)) : typed;
  if (!isAbsolute(path))
    throw new SlipwayError('Enter an absolute path, or a path that starts with ~/.');
  await readFile(path).catch(() => {
    throw new SlipwayError(`The file ${path} does not exist or is not readable.`);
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
    prompt:
      'The SSH server through which Slipway reaches guests. You can use a name from ~/.ssh/config.',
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
    prompt:
      'The HTTP CONNECT proxy through which Slipway reaches guests. Include any credentials in the URL.',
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
    prompt:
      'The private key to use for hosts, guests and the jump host, instead of the keys in ~/.ssh.',
    placeholder: '~/.ssh/id_ed25519',
    read(text) {
      if (text.endsWith('.pub'))
        throw new SlipwayError('Enter the path of the private key, without .pub.');
      return readablePath(text);
    },
  },
  {
    key: 'knownHostsFile',
    label: 'SSH known hosts file',
    variable: 'SLIPWAY_KNOWN_HOSTS',
    prompt: 'The file that lists the host keys, instead of ~/.ssh/known_hosts.',
    placeholder: '~/.ssh/known_hosts',
    read: readablePath,
  },
  {
    key: 'hostUser',
    label: 'SSH user on the hosts',
    variable: 'PROXMOX_VE_SSH_USERNAME',
    prompt:
      'Containers require SSH access to the hosts. A user other than root needs passwordless sudo.',
    placeholder: 'root',
    read(text) {
      if (/^[\w.][\w.@-]*$/.test(text)) return text;
      throw new SlipwayError('A user name can contain letters, digits, ".", "_" and "-".');
    },
  },
  {
    key: 'hostAddresses',
    label: 'SSH addresses of the hosts',
    variable: 'SLIPWAY_HOST_ADDRESSES',
    prompt:
      'The addresses at which this computer reaches the hosts, if they differ from those that Proxmox reports.',
    placeholder: 'pve1=192.0.2.11, pve2=192.0.2.12:2222',
    read: readHostAddresses,
  },
];

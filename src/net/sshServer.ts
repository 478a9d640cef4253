/** Works out how the user's own `ssh` would log in to a server. */
import { isIPv6 } from 'node:net';
import path from 'node:path';
import { SlipwayError } from '../support/errors';
import { listInWords } from '../support/format';
import { addressOf } from './address';
import { UnknownHostKeyError } from './errors';
import { knownHostKeys } from './knownHosts';
import { expandHome, readSshConfig, type SshHostConfig, type SshInvocation } from './sshConfig';

export interface UserSshOptions {
  /** The user's `.ssh`, with its `config`, keys and `known_hosts`. */
  sshFolder?: string;
  /** Both are tried before the user's default files. */
  knownHostsFile?: string;
  keyFile?: string;
  agentSocket?: string;
  /** For the variables that the user's `config` names. */
  env?: SshInvocation['env'];
  /** Called only if no other key is accepted. Returning undefined skips that key. */
  askPassphrase?: (keyFile: string, wasWrong: boolean) => Promise<string | undefined>;
}

export interface SshTarget {
  host: string;
  port?: number;
  user?: string;
  /** The value of `%r` if neither the target nor the configuration sets a user. */
  defaultUser?: string;
  /** Another name under which the user may know this server. */
  alias?: string;
}

export interface SshServer {
  host: string;
  port: number;
  /** Absent when neither the target nor the configuration names one. */
  user?: string;
  /** Empty if the server is not in the user's known_hosts files. */
  hostKeys: string[];
  knownHostsFiles: string[];
  keyFiles: string[];
  agentSocket?: string;
  proxyJump?: string;
}

/** `subject` starts the error message for an invalid target. */
export function parseSshTarget(text: string, subject: string): SshTarget {
  const [, user, server = ''] = /^(?:ssh:\/\/)?(?:([^\s:]+)@)?(.*)$/i.exec(text.trim()) ?? [];
  // As for ssh itself, an IPv6 address needs brackets only before a port.
  const [, bracketed, name, digits] =
    /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d+))?$/i.exec(isIPv6(server) ? `[${server}]` : server) ??
    [];
  const host = bracketed ?? name;
  const port = digits === undefined ? undefined : Number(digits);
  if (!host || port === 0 || (port ?? 0) > 65535) {
    throw new SlipwayError(`${subject} is not in the form [user@]host[:port].`, {
      hint: 'Write it like admin@server.example.com, with an IPv6 address in brackets.',
    });
  }
  return { user, host, port };
}

/** Names such as pve1 repeat across sites, so an alias applies only if it points to the host. */
async function configFor(
  { host, alias, ...login }: SshTarget,
  { sshFolder, env }: UserSshOptions,
): Promise<SshHostConfig> {
  const read = (name: string): Promise<SshHostConfig> =>
    readSshConfig(sshFolder, name, { ...login, env });
  const aliased = alias === undefined ? undefined : await read(alias);
  return aliased?.hostName?.toLowerCase() === host.toLowerCase() ? aliased : read(host);
}

function agentOf({ identityAgent }: SshHostConfig, usual: string | undefined): string | undefined {
  if (identityAgent === 'none') return undefined;
  return !identityAgent || identityAgent === 'SSH_AUTH_SOCK' ? usual : identityAgent;
}

/** ssh writes an IPv6 address to known_hosts in its shortest form, however it was typed. */
function asKnown(host: string): string {
  return isIPv6(host) && !host.includes('%') ? addressOf(new URL(`ssh://[${host}]`)).host : host;
}

export async function resolveSshServer(
  target: SshTarget,
  options: UserSshOptions,
): Promise<SshServer> {
  const { sshFolder } = options;
  function files(
    chosen: string | undefined,
    configured: string[] | undefined,
    usual: string[],
  ): string[] {
    const first = chosen ? [expandHome(chosen, sshFolder)] : [];
    const defaults = sshFolder ? usual.map((name) => path.join(sshFolder, name)) : [];
    return [...new Set([...first, ...(configured ?? defaults)])];
  }

  const config = await configFor(target, options);
  const host = asKnown(config.hostName ?? target.host);
  const port = target.port ?? config.port ?? 22;
  const usualLists = ['known_hosts', 'known_hosts2'];
  const knownHostsFiles = files(options.knownHostsFile, config.knownHostsFiles, usualLists);
  let hostKeys = config.hostKeyAlias
    ? await knownHostKeys(knownHostsFiles, config.hostKeyAlias, 22)
    : await knownHostKeys(knownHostsFiles, host, port);
  if (hostKeys.length === 0 && target.alias) {
    hostKeys = await knownHostKeys(knownHostsFiles, target.alias, port);
  }
  return {
    host,
    port,
    user: target.user ?? config.user,
    hostKeys,
    knownHostsFiles,
    keyFiles: files(options.keyFile, config.identityFiles, ['id_ed25519', 'id_ecdsa', 'id_rsa']),
    agentSocket: agentOf(config, options.agentSocket),
    proxyJump: config.proxyJump,
  };
}

export function unknownHostKey({ host, port, user, knownHostsFiles }: SshServer): SlipwayError {
  const files = listInWords(knownHostsFiles, 'or') || 'a known_hosts file';
  const command = ['ssh', ...(port === 22 ? [] : ['-p', port]), user ? `${user}@${host}` : host];
  return new UnknownHostKeyError(`Its host key is not in ${files}.`, {
    hint: `Log in once with "${command.join(' ')}" and check the key, or set SLIPWAY_KNOWN_HOSTS to a file that has it.`,
  });
}

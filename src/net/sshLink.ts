import type { Duplex } from 'node:stream';
import ssh2, {
  type AnyAuthMethod,
  type Client,
  type ParsedKey,
  type ServerHostKeyAlgorithm,
} from 'ssh2';
import { formatDuration } from '../support/format';
import { SECOND } from '../support/wait';
import { formatAddress } from './address';
import { withDeadline } from './deadline';
import type { Dialer } from './direct';
import {
  causeInWords,
  HostKeyMismatchError,
  SshAuthenticationError,
  SshConnectionLostError,
} from './errors';
import { fingerprintOf } from './sshKeys';

export type PrivateKey = string | ParsedKey;

export interface SshOptions {
  dialer: Dialer;
  host: string;
  port?: number;
  user: string;
  /** OpenSSH public key lines. The server must prove that it holds one of them. */
  hostKeys: string[];
  privateKeys: PrivateKey[];
  agentSocket?: string;
  signal?: AbortSignal;
}

/** An SSH connection that has verified the server and logged in. */
export interface SshLink {
  client: Client;
  /** The server, for messages. */
  name: string;
  /** Aborts when the connection ends, whoever ended it. */
  ended: AbortSignal;
  isOpen(): boolean;
  close(): void;
}

const LOGIN_TIMEOUT_MS = 30 * SECOND;

const HOST_KEY_TYPES: [ServerHostKeyAlgorithm, string][] = [
  ['ssh-ed25519', 'ssh-ed25519'],
  ['ecdsa-sha2-nistp256', 'ecdsa-sha2-nistp256'],
  ['ecdsa-sha2-nistp384', 'ecdsa-sha2-nistp384'],
  ['ecdsa-sha2-nistp521', 'ecdsa-sha2-nistp521'],
  ['rsa-sha2-512', 'ssh-rsa'],
  ['rsa-sha2-256', 'ssh-rsa'],
];

/** A server presents the first key type that the client requests, so known types come first. */
function hostKeyAlgorithms(knownTypes: (string | undefined)[]): ServerHostKeyAlgorithm[] {
  const known = HOST_KEY_TYPES.filter(([, type]) => knownTypes.includes(type));
  return [...new Set([...known, ...HOST_KEY_TYPES])].map(([algorithm]) => algorithm);
}

function loginMethods({ user: username, privateKeys, agentSocket }: SshOptions): AnyAuthMethod[] {
  const methods: AnyAuthMethod[] = privateKeys.map((key) => ({ type: 'publickey', username, key }));
  if (agentSocket) methods.push({ type: 'agent', username, agent: agentSocket });
  return methods.length > 0 ? methods : [{ type: 'none', username }];
}

function hostKeyError(name: string, key: Buffer): Error {
  return new HostKeyMismatchError(`The SSH host key of ${name} is not the expected one.`, {
    evidence: `The server presented ${fingerprintOf(key.toString('base64'))}`,
    hint: 'Another machine may be using this address, or the machine was reinstalled.',
  });
}

function loginError(name: string, user: string, cause?: Error & { level?: string }): Error {
  // A server disconnects when an agent offers too many keys.
  const isCutShort = /Too many authentication failures/i.test(cause?.message ?? '');
  if (cause?.level === 'client-authentication' || isCutShort) {
    return new SshAuthenticationError(`${name} accepted none of the SSH keys for user ${user}.`, {
      hint: 'Authorize your public key there, or add the right key to ssh-agent.',
    });
  }
  const why = cause ? causeInWords(cause) : 'the connection was closed';
  return new SshConnectionLostError(
    `The SSH connection to ${name} failed while logging in: ${why}.`,
    {
      hint: 'The machine may be starting or stopping. Try again.',
      cause,
    },
  );
}

function logIn(link: SshLink, socket: Duplex, options: SshOptions): Promise<SshLink> {
  const known = options.hostKeys.map((line) => line.trim().split(/\s+/));
  return new Promise((resolve, reject) => {
    link.client.on('ready', () => resolve(link));
    link.client.on('error', (error) => {
      // Without a working agent, the other ways to log in are still tried.
      if (error.level === 'agent') return;
      reject(loginError(link.name, options.user, error));
      link.close();
    });
    link.ended.addEventListener('abort', () => reject(loginError(link.name, options.user)));
    link.client.connect({
      sock: socket,
      username: options.user,
      authHandler: loginMethods(options),
      algorithms: { serverHostKey: hostKeyAlgorithms(known.map(([type]) => type)) },
      hostVerifier(key: Buffer): boolean {
        const isKnown = known.some(([, blob]) => blob === key.toString('base64'));
        if (!isKnown) reject(hostKeyError(link.name, key));
        return isKnown;
      },
      readyTimeout: 0,
      keepaliveInterval: 10 * SECOND,
      keepaliveCountMax: 6,
    });
  });
}

export async function openSshLink(options: SshOptions): Promise<SshLink> {
  const { host, port = 22, signal } = options;
  const socket = await options.dialer.dial(host, port, signal);
  const client = new ssh2.Client();
  const ending = new AbortController();
  const link: SshLink = {
    client,
    name: port === 22 ? host : formatAddress(host, port),
    ended: ending.signal,
    isOpen: () => !ending.signal.aborted,
    close() {
      if (ending.signal.aborted) return;
      ending.abort();
      client.end();
      // An unreachable server would never acknowledge the disconnect.
      socket.destroy();
    },
  };
  client.on('end', link.close).on('close', link.close);

  const silence = new Error(`no response within ${formatDuration(LOGIN_TIMEOUT_MS)}`);
  const timeoutError = (): Error => loginError(link.name, options.user, silence);
  try {
    return await withDeadline({ timeoutMs: LOGIN_TIMEOUT_MS, timeoutError, signal }, () =>
      logIn(link, socket, options),
    );
  } catch (error) {
    link.close();
    throw error;
  }
}

import { userInfo } from 'node:os';
import type { Duplex } from 'node:stream';
import { isCancellation, messageOf, SlipwayError } from '../support/errors';
import { formatAddress } from './address';
import { unlessCancelled, withDeadline } from './deadline';
import { DIAL_TIMEOUT_MS, directDialer, type Dialer } from './direct';
import { causeInWords, SshConnectionLostError, UnreachableError } from './errors';
import { openSshLink, type PrivateKey, type SshLink } from './sshLink';
import {
  parseSshTarget,
  resolveSshServer,
  unknownHostKey,
  type SshServer,
  type SshTarget,
  type UserSshOptions,
} from './sshServer';
import { withUserKeys } from './userKeys';

export interface UserLogin {
  /** Used unless the user's configuration has a ProxyJump for the server. */
  dialer: Dialer;
  /** Offered before the user's own keys. */
  privateKeys?: PrivateKey[];
  signal?: AbortSignal;
}

/** Logs in as the user's own `ssh` would. The host key must be known. */
export async function openUserLink(
  server: SshServer,
  options: UserSshOptions,
  { dialer, privateKeys = [], signal }: UserLogin,
  /** The jump hosts that wait for this connection. `Host *` can route one through itself. */
  waiting: string[] = [],
): Promise<SshLink> {
  if (server.hostKeys.length === 0) throw unknownHostKey(server);
  const { proxyJump, user = userInfo().username } = server;
  const hasJump = proxyJump !== undefined && !waiting.includes(proxyJump);
  const jump = hasJump ? jumpDialer(proxyJump, options, waiting) : undefined;
  try {
    const login = { ...server, user, dialer: jump ?? dialer, signal };
    const link = await withUserKeys(server.keyFiles, options, (keys) =>
      openSshLink({ ...login, privateKeys: [...privateKeys, ...keys] }),
    );
    link.ended.addEventListener('abort', () => jump?.close());
    return link;
  } catch (error) {
    jump?.close();
    throw error;
  }
}

/** Keeps a jump host's failure from being mistaken for a failure of the guest behind it. */
function jumpHostError(jump: SshTarget, cause: unknown): unknown {
  if (isCancellation(cause)) return cause;
  const mayPass = cause instanceof UnreachableError || cause instanceof SshConnectionLostError;
  const message = `Cannot use the jump host ${jump.host}. ${messageOf(cause)}`;
  const { hint, evidence } = cause instanceof SlipwayError ? cause : {};
  return new (mayPass ? UnreachableError : SlipwayError)(message, { hint, evidence, cause });
}

function forward(link: SshLink, host: string, port: number, signal?: AbortSignal): Promise<Duplex> {
  const target = formatAddress(host, port);
  const unreachable = (why: string): Error =>
    new UnreachableError(`Cannot reach ${target} through the jump host ${link.name}: ${why}.`, {
      hint: 'Check that the machine is running and that the jump host allows TCP forwarding.',
    });
  const timeoutError = (): Error => unreachable('it did not respond');
  return withDeadline({ timeoutMs: DIAL_TIMEOUT_MS, timeoutError, signal }, (abandoned) =>
    new Promise<Duplex>((resolve, reject) => {
      link.client.forwardOut('127.0.0.1', 0, host, port, (error, channel) => {
        if (error) return reject(error);
        channel.on('error', () => {});
        if (abandoned.aborted) channel.destroy();
        resolve(channel);
      });
    }).catch((error: unknown) => Promise.reject(unreachable(causeInWords(error)))),
  );
}

/**
 * Dials through an SSH server, `[user@]host[:port]`, over one connection that reopens as needed.
 * Several comma-separated servers are traversed in order.
 */
export function jumpDialer(
  jumpHost: string,
  options: UserSshOptions = {},
  waiting: string[] = [],
): Dialer {
  const hops = jumpHost.split(',');
  const jump = parseSshTarget(hops.pop() ?? '', 'The jump host');
  const lifetime = new AbortController();
  let link: SshLink | undefined;
  let opening: Promise<SshLink> | undefined;

  async function open(): Promise<SshLink> {
    try {
      const server = await resolveSshServer(jump, options);
      if (hops.length > 0) server.proxyJump = hops.join(',');
      const login = { dialer: directDialer, signal: lifetime.signal };
      link = await openUserLink(server, options, login, [...waiting, jumpHost]);
      return link;
    } catch (error) {
      throw jumpHostError(jump, error);
    } finally {
      opening = undefined;
    }
  }

  return {
    async dial(host, port, signal) {
      const current = link?.isOpen() ? link : await unlessCancelled((opening ??= open()), signal);
      return forward(current, host, port, signal);
    },
    close() {
      lifetime.abort();
      link?.close();
    },
  };
}

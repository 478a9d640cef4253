/** Root SSH to a Proxmox host, for the few operations that have no API. */
import { addressOf } from '../../net/address';
import { directDialer } from '../../net/dialer';
import { SshAuthenticationError, UnreachableError } from '../../net/errors';
import { openUserLink } from '../../net/jump';
import { sessionOver, type SshSession } from '../../net/ssh';
import { parseSshTarget, resolveSshServer, type SshTarget } from '../../net/sshServer';
import { isForbidden } from '../../proxmox/errors';
import { listFingerprints, listPveNodes, type PveNode } from '../../proxmox/pveNodes';
import { isCancellation, SlipwayError } from '../../support/errors';
import { printable } from '../../support/lines';
import { SECOND } from '../../support/wait';
import type { Session } from './session';

export function hostUser(session: Session): string {
  return session.settings.hostSsh.user ?? 'root';
}

function addressHint(host: string): string {
  return `Set SLIPWAY_HOST_ADDRESSES to ${host}=ADDRESS[:PORT], with an address at which this computer can reach the host's SSH server.`;
}

function givenTarget(addresses: string | undefined, host: string): SshTarget | undefined {
  for (const entry of addresses?.split(',').filter((part) => part.trim()) ?? []) {
    const [name = '', address] = entry.split('=');
    if (address === undefined) {
      throw new SlipwayError(`"${entry.trim()}" in SLIPWAY_HOST_ADDRESSES does not name a host.`, {
        hint: addressHint(host),
      });
    }
    if (name.trim() === host)
      return parseSshTarget(address, "The host's entry in SLIPWAY_HOST_ADDRESSES");
  }
  return undefined;
}

async function findPveNode(
  { client }: Session,
  host: string,
  signal?: AbortSignal,
): Promise<PveNode | undefined> {
  try {
    return (await listPveNodes(client, signal)).find((member) => member.name === host);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    const hosts = await listFingerprints(client, signal);
    return { name: host, isEntry: hosts.size === 1 && hosts.has(host) };
  }
}

async function findTarget(
  session: Session,
  host: string,
  signal?: AbortSignal,
): Promise<SshTarget> {
  const member = await findPveNode(session, host, signal);
  if (member?.isEntry) return { host: addressOf(new URL(session.client.activeEndpoint)).host };
  if (member?.address) return { host: member.address };
  throw new SlipwayError("Proxmox does not show the host's address to this user or token.", {
    hint: `${addressHint(host)} Or grant Sys.Audit on /, so that Slipway can look the address up.`,
  });
}

/** The API's host name may belong to a reverse proxy, and a private address to another site. */
async function requireHost(ssh: SshSession, host: string, signal?: AbortSignal): Promise<void> {
  try {
    const { stdout } = await ssh.exec('hostname', { timeoutMs: 30 * SECOND, signal });
    const [name = ''] = printable(stdout).trim().split('\n').at(-1)?.split('.') ?? [];
    if (name.toLowerCase() === host.toLowerCase()) return;
    throw new SlipwayError(`The host's address belongs to a different machine, named "${name}".`, {
      hint: addressHint(host),
    });
  } catch (error) {
    ssh.close();
    throw error;
  }
}

function hintFor(error: SlipwayError, host: string, user: string): string | undefined {
  if (error instanceof UnreachableError) return addressHint(host);
  if (!(error instanceof SshAuthenticationError)) return error.hint;
  return `Add a key that ${user} accepts to ssh-agent, or set SLIPWAY_HOST_KEY_FILE to the key's file. To log in as another user, set PROXMOX_VE_SSH_USERNAME. That user needs sudo without a password.`;
}

/** The caller closes the session. A user other than root must prefix commands with `sudo -n`. */
export async function connectHost(
  session: Session,
  host: string,
  signal?: AbortSignal,
): Promise<SshSession> {
  const { route, hostSsh } = session.settings;
  const user = hostUser(session);
  try {
    const given = givenTarget(hostSsh.addresses, host);
    const target = { ...(given ?? (await findTarget(session, host, signal))), user, alias: host };
    const server = await resolveSshServer(target, route);
    const ssh = sessionOver(await openUserLink(server, route, { dialer: directDialer, signal }));
    if (!given) await requireHost(ssh, host, signal);
    return ssh;
  } catch (error) {
    if (isCancellation(error) || !(error instanceof SlipwayError)) throw error;
    throw new SlipwayError(
      `Cannot connect to the Proxmox host ${host} over SSH as ${user}. ${error.message}`,
      {
        code: 'host-ssh',
        hint: hintFor(error, host, user),
        evidence: error.evidence,
        cause: error,
      },
    );
  }
}

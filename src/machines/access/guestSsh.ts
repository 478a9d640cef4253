/** SSH to any guest. Its host key is always checked. */
import { userInfo } from 'node:os';
import { SshAuthenticationError, UnknownHostKeyError, UnreachableError } from '../../net/errors';
import { openUserLink } from '../../net/jump';
import { sessionOver, type SshSession } from '../../net/ssh';
import { readSshConfig } from '../../net/sshConfig';
import { resolveSshServer, unknownHostKey, type SshServer } from '../../net/sshServer';
import { messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { addressesOf } from './addresses';
import { readerThroughProxmox, readFirst } from './fileReaders';
import type { GuestDetails } from './guest';
import { readSshKey } from './home';
import type { Session } from './session';

export interface GuestLogin {
  /** Defaults to the user in the record, then in ~/.ssh/config, then the cloud-init user. */
  user?: string;
  signal?: AbortSignal;
}

export interface GuestSsh {
  ssh: SshSession;
  user: string;
}

const HOST_KEY_FILES = ['ed25519', 'ecdsa', 'rsa'].map(
  (type) => `/etc/ssh/ssh_host_${type}_key.pub`,
);

async function hostsOf(
  session: Session,
  guest: GuestDetails,
  signal?: AbortSignal,
): Promise<string[]> {
  const addresses = await addressesOf(session, guest, signal);
  if (addresses.length > 0) return addresses;
  const { sshFolder, env } = session.settings.route;
  const { hostName } = await readSshConfig(sshFolder, guest.name, { env });
  if (hostName) return [hostName];
  throw new UnreachableError(`Proxmox reports no IP address for ${guest.name}.`, {
    hint: `Run the QEMU guest agent in the guest, or set a HostName for "Host ${guest.name}" in ~/.ssh/config.`,
  });
}

/** A key read from the guest itself also proves that the address is this guest's. */
async function hostKeysOf(
  session: Session,
  guest: GuestDetails,
  server: SshServer,
  signal?: AbortSignal,
): Promise<string[]> {
  if (guest.record?.ssh?.hostKey) return [guest.record.ssh.hostKey];
  let why = 'The guest has no SSH host key yet.';
  try {
    const found = await readFirst(
      await readerThroughProxmox(session, guest, signal),
      HOST_KEY_FILES,
    );
    if (found) return [found.text];
  } catch (error) {
    throwIfCancelled(signal);
    why = messageOf(error);
  }
  if (server.hostKeys.length > 0) return server.hostKeys;
  const unknown = unknownHostKey(server);
  const { message, hint } = unknown;
  throw new UnknownHostKeyError(`Cannot connect to ${guest.name} over SSH. ${message}`, {
    code: 'guest-ssh',
    cause: unknown,
    evidence: `Slipway could not read the host key through Proxmox either. ${why}`,
    hint,
  });
}

async function logIn(
  session: Session,
  guest: GuestDetails,
  host: string,
  { user: chosenUser, signal }: GuestLogin,
): Promise<GuestSsh> {
  const { route, home } = session.settings;
  const { record, config, name, ref } = guest;
  // Our machines listen on port 22, even if a `Host *` entry sets another port.
  const target = { host, alias: name, user: chosenUser ?? record?.ssh?.user, port: record && 22 };
  const defaultUser = ref.type === 'lxc' ? 'root' : (config.ciuser ?? userInfo().username);
  const server = await resolveSshServer({ ...target, defaultUser }, route);
  server.user ??= defaultUser;
  server.hostKeys = await hostKeysOf(session, guest, server, signal);
  // The connection's own jump host or guest proxy overrides a ProxyJump from ~/.ssh/config.
  if (route.jumpHost ?? route.guestProxy) server.proxyJump = undefined;

  const ourKey = record && (await readSshKey(home));
  const login = { dialer: session.guestDialer, privateKeys: ourKey ? [ourKey] : [], signal };
  try {
    return { ssh: sessionOver(await openUserLink(server, route, login)), user: server.user };
  } catch (error) {
    if (!(error instanceof SshAuthenticationError)) throw error;
    const hint = record
      ? "Apply the cluster's spec to install this computer's key, or use a key from `ssh.authorizedKeys`."
      : `Set the User and IdentityFile for "Host ${host}" in ~/.ssh/config, or add the key to ssh-agent.`;
    throw new SshAuthenticationError(`Cannot connect to ${name} over SSH. ${error.message}`, {
      code: 'guest-ssh',
      hint,
    });
  }
}

/** Tries each of the guest's addresses. The caller closes the session. */
export async function connectGuest(
  session: Session,
  guest: GuestDetails,
  login: GuestLogin = {},
): Promise<GuestSsh> {
  let firstFailure: SlipwayError | undefined;
  for (const host of await hostsOf(session, guest, login.signal)) {
    try {
      return await logIn(session, guest, host, login);
    } catch (error) {
      if (!(error instanceof UnreachableError || error instanceof UnknownHostKeyError)) throw error;
      firstFailure ??= error;
    }
  }
  throw firstFailure;
}

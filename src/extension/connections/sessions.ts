/** Creates the engine's sessions. It is imported lazily, so that activation stays fast. */
import { Session } from '../../machines/access/session';
import { settingsFrom, type Environment } from '../../machines/access/settings';
import type { ProxmoxConnection } from '../../proxmox/connection';
import type { Access } from './store';

type AskPassphrase = Session['settings']['route']['askPassphrase'];

export function sessionFrom(env: Environment): Session {
  return new Session(settingsFrom(env));
}

/** A connection's own SSH and proxy settings override those of the environment. */
export function sessionWith(
  env: Environment,
  proxmox: ProxmoxConnection,
  access: Access,
  askPassphrase: AskPassphrase,
): Session {
  const { route, hostSsh, ...rest } = settingsFrom(env, proxmox);
  return new Session({
    ...rest,
    route: {
      ...route,
      jumpHost: access.jumpHost ?? route.jumpHost,
      guestProxy: access.guestProxy ?? route.guestProxy,
      keyFile: access.keyFile ?? route.keyFile,
      knownHostsFile: access.knownHostsFile ?? route.knownHostsFile,
      askPassphrase,
    },
    hostSsh: {
      user: access.hostUser ?? hostSsh.user,
      addresses: access.hostAddresses ?? hostSsh.addresses,
    },
  });
}

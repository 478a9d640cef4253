import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { GuestRoute } from '../../net/route';
import type { PasswordCredentials, ProxmoxConnection } from '../../proxmox/connection';
import { normalizeEndpoint } from '../../proxmox/endpoint';
import { SlipwayError } from '../../support/errors';

export type Environment = Readonly<Record<string, string | undefined>>;

/** All that the engine needs to know about the user's computer and their Proxmox. */
export interface SessionSettings {
  connection: ProxmoxConnection;
  route: GuestRoute;
  /** Root SSH to the Proxmox hosts. Keys and host keys are looked up through `route`. */
  hostSsh: {
    user?: string;
    /** `pve1=host:port,...`. */
    addresses?: string;
  };
  /** `SLIPWAY_HOME`. */
  home: string;
  /** The base URL for downloads on this computer. */
  mirror?: string;
  /** Where `KUBECONFIG` and the spec's secrets are looked up. */
  env: Environment;
}

const WINDOWS_AGENT = '\\\\.\\pipe\\openssh-ssh-agent';

function variable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function passwordLoginFrom(env: Environment): PasswordCredentials | undefined {
  const username = variable(env, 'PROXMOX_VE_USERNAME');
  const password = env.PROXMOX_VE_PASSWORD;
  return username && password ? { kind: 'password', username, password } : undefined;
}

function credentialsFrom(env: Environment): ProxmoxConnection['credentials'] {
  const token = variable(env, 'PROXMOX_VE_API_TOKEN');
  if (token) return { kind: 'token', token };
  const passwordLogin = passwordLoginFrom(env);
  if (passwordLogin) return passwordLogin;
  throw new SlipwayError('No Proxmox credentials are set.', {
    hint: 'Set PROXMOX_VE_API_TOKEN to user@realm!id=secret, or set PROXMOX_VE_USERNAME and PROXMOX_VE_PASSWORD.',
  });
}

function connectionFrom(env: Environment): ProxmoxConnection {
  const endpoint = variable(env, 'PROXMOX_VE_ENDPOINT');
  if (!endpoint) {
    throw new SlipwayError('No Proxmox address is set.', {
      hint: 'Set PROXMOX_VE_ENDPOINT to an address such as https://pve.example.com:8006. To try Slipway without Proxmox, run `slipway demo`.',
    });
  }
  return {
    endpoint: normalizeEndpoint(endpoint),
    fingerprint: variable(env, 'PROXMOX_VE_FINGERPRINT'),
    credentials: credentialsFrom(env),
  };
}

export function homeFrom(env: Environment): string {
  return resolve(variable(env, 'SLIPWAY_HOME') ?? join(homedir(), '.slipway'));
}

/** An environment without a home directory, such as the demo's, sees no SSH files of the user. */
function openSshDefaults(env: Environment): Pick<GuestRoute, 'sshFolder' | 'agentSocket'> {
  const isWindows = process.platform === 'win32';
  const home = variable(env, isWindows ? 'USERPROFILE' : 'HOME');
  return {
    sshFolder: home && join(home, '.ssh'),
    agentSocket: variable(env, 'SSH_AUTH_SOCK') ?? (isWindows && home ? WINDOWS_AGENT : undefined),
  };
}

/** The editor passes its own connection, and takes only the rest from the environment. */
export function settingsFrom(env: Environment, connection = connectionFrom(env)): SessionSettings {
  return {
    connection,
    route: {
      guestProxy: variable(env, 'SLIPWAY_GUEST_PROXY'),
      jumpHost: variable(env, 'SLIPWAY_JUMP_HOST'),
      knownHostsFile: variable(env, 'SLIPWAY_KNOWN_HOSTS'),
      keyFile: variable(env, 'SLIPWAY_HOST_KEY_FILE'),
      ...openSshDefaults(env),
      env,
    },
    hostSsh: {
      user: variable(env, 'PROXMOX_VE_SSH_USERNAME'),
      addresses: variable(env, 'SLIPWAY_HOST_ADDRESSES'),
    },
    home: homeFrom(env),
    mirror: variable(env, 'SLIPWAY_MIRROR'),
    env,
  };
}

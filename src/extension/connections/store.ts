/**
 * Connections are kept in the extension's global state, which no workspace can set, and their
 * secrets in SecretStorage.
 */
import type { Memento, SecretStorage } from 'vscode';
import type { Peer } from '../../proxmox/connection';
import { SlipwayError } from '../../support/errors';

const STATE_KEY = 'connections';
const FORMAT = 1;

/** How Slipway reaches guests and hosts. Unset fields fall back to environment variables. */
export interface Access {
  jumpHost?: string;
  /** Stored without its credentials, which go to SecretStorage. */
  guestProxy?: string;
  keyFile?: string;
  knownHostsFile?: string;
  hostUser?: string;
  /** `pve1=host:port,...`. */
  hostAddresses?: string;
}

/** A later release may add fields without changing the format. Unknown fields are preserved. */
export interface StoredConnection {
  id: string;
  /** The value of `proxmox.connection` in a spec. */
  name: string;
  endpoint: string;
  /** Absent when the system trusts the certificate. */
  fingerprint?: string;
  /** `user` is `user@realm`, or `user@realm!id` for a token. */
  login: { kind: 'token' | 'password'; user: string };
  /** The cluster's other hosts, for when this one is down. */
  peers?: Peer[];
  access?: Access;
}

export class LoginLostError extends SlipwayError {}

/** In a browser, VS Code reads its secret storage once, when the window opens. */
export class LoginNotLoadedError extends LoginLostError {}

interface StoredState {
  format: number;
  connections: StoredConnection[];
}

function secretKey(id: string): string {
  return `connections/${id}/login`;
}

function proxyKey(id: string): string {
  return `connections/${id}/guestProxy`;
}

export class ConnectionStore {
  /** The connections that existed when this window opened, and those that it added since. */
  private readonly ownIds: Set<string>;

  constructor(
    private readonly state: Pick<Memento, 'get' | 'update'>,
    private readonly secrets: Pick<SecretStorage, 'get' | 'store' | 'delete'>,
  ) {
    const stored = state.get<Partial<StoredState>>(STATE_KEY);
    const connections = stored?.format === FORMAT ? stored.connections : undefined;
    this.ownIds = new Set(connections?.map(({ id }) => id));
  }

  list(): StoredConnection[] {
    return this.read().connections;
  }

  /** `secret` is the password, or the complete token. */
  async add(connection: StoredConnection, secret: string): Promise<void> {
    this.ownIds.add(connection.id);
    await this.secrets.store(secretKey(connection.id), secret);
    await this.write([...this.list(), connection]);
  }

  async update(id: string, changes: Partial<StoredConnection>, secret?: string): Promise<void> {
    if (secret !== undefined) await this.secrets.store(secretKey(id), secret);
    await this.write(this.list().map((old) => (old.id === id ? { ...old, ...changes } : old)));
  }

  async setAccess({ id, access }: StoredConnection, changes: Access): Promise<void> {
    const shown = { ...changes };
    if (changes.guestProxy) {
      await this.secrets.store(proxyKey(id), changes.guestProxy);
      shown.guestProxy = changes.guestProxy.replace(/^(\w+:\/\/)?.*@/, '$1');
    } else if ('guestProxy' in changes) {
      await this.secrets.delete(proxyKey(id));
    }
    await this.update(id, { access: { ...access, ...shown } });
  }

  /** Includes the proxy's credentials. */
  async accessOf({ id, access = {} }: StoredConnection): Promise<Access> {
    if (!access.guestProxy) return access;
    return { ...access, guestProxy: (await this.secrets.get(proxyKey(id))) ?? access.guestProxy };
  }

  withSecretKey(key: string): StoredConnection | undefined {
    return this.list().find(({ id }) => secretKey(id) === key);
  }

  async remove(id: string): Promise<void> {
    await this.write(this.list().filter((connection) => connection.id !== id));
    await this.secrets.delete(secretKey(id));
    await this.secrets.delete(proxyKey(id));
  }

  async secretOf({ id, name }: StoredConnection): Promise<string> {
    const secret = await this.secrets.get(secretKey(id));
    if (secret !== undefined) return secret;
    if (!this.ownIds.has(id)) {
      throw new LoginNotLoadedError(
        `${name} was added in another window, and this window has not loaded its credentials.`,
        {
          hint: 'Run "Developer: Reload Window".',
        },
      );
    }
    throw new LoginLostError(
      `The credentials for ${name} are no longer in VS Code's secret storage.`,
      {
        hint: 'Run "Proxmox: Log In".',
      },
    );
  }

  private read(): StoredState {
    const stored = this.state.get<StoredState>(STATE_KEY) ?? { format: FORMAT, connections: [] };
    if (stored.format === FORMAT) return stored;
    throw new SlipwayError(
      'A newer version of Slipway saved your connections, and this version cannot read them.',
      {
        hint: 'Update the extension.',
      },
    );
  }

  private async write(connections: StoredConnection[]): Promise<void> {
    await this.state.update(STATE_KEY, { ...this.read(), connections });
  }
}

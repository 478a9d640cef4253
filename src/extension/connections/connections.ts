import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Session } from '../../machines/access/session';
import type { Environment } from '../../machines/access/settings';
import type { ProxmoxConnection } from '../../proxmox/connection';
import { SlipwayError } from '../../support/errors';
import type { Access, ConnectionStore, StoredConnection } from './store';

/** "(simulated)" is part of the name, so every view and message marks the demo as simulated. */
export const DEMO_NAME = 'Demo (simulated)';

export interface Connection extends Pick<StoredConnection, 'id' | 'name' | 'endpoint'> {
  simulated?: boolean;
}

/** Prompts that a session may need while it connects. The answers are never stored. */
export interface Questions {
  totp?: (user: string) => Promise<string>;
  passphrase?: (keyFile: string, wasWrong: boolean) => Promise<string | undefined>;
}

/** The password or complete token, and the session that was opened with it. */
interface NewLogin {
  secret: string;
  session?: Session;
}

export function isSameName(a: string, b: string): boolean {
  return a.trim().toLowerCase() === b.trim().toLowerCase();
}

/**
 * The stored connections and the demo's, each with one session that views and commands share.
 * Emits `reset` with a connection's ID when its session ends.
 */
export class Connections extends EventEmitter<{ change: []; reset: [string] }> {
  private readonly sessions = new Map<string, Promise<Session>>();
  private demo: { connection: Connection; env: Environment } | undefined;

  constructor(
    private readonly store: ConnectionStore,
    private readonly env: Environment,
    private readonly questions: Questions = {},
  ) {
    super();
  }

  list(): Connection[] {
    return [...(this.demo ? [this.demo.connection] : []), ...this.store.list()];
  }

  named(name: string): Connection | undefined {
    return this.list().find((connection) => isSameName(connection.name, name));
  }

  /** Throws unless a new connection may have this name. */
  checkName(name: string): void {
    if (name.trim() === '') throw new SlipwayError('Give the connection a name.');
    if (isSameName(name, DEMO_NAME) || this.named(name)) {
      throw new SlipwayError(`The name ${name} is already in use.`, {
        hint: 'Choose another name.',
      });
    }
  }

  stored({ id, name }: Connection): StoredConnection {
    const stored = this.store.list().find((candidate) => candidate.id === id);
    if (stored) return stored;
    throw new SlipwayError(`The connection ${name} no longer exists.`);
  }

  /** Reusing the `session` that tested the credentials avoids asking for another TOTP code. */
  async add(
    details: Omit<StoredConnection, 'id'>,
    secret: string,
    session?: Session,
  ): Promise<Connection> {
    this.checkName(details.name);
    const connection = { id: randomUUID(), ...details };
    await this.store.add(connection, secret);
    if (session) this.sessions.set(connection.id, Promise.resolve(session));
    this.emit('change');
    return connection;
  }

  async rename(connection: Connection, name: string): Promise<void> {
    if (!isSameName(name, connection.name)) this.checkName(name);
    await this.store.update(connection.id, { name });
    this.emit('change');
  }

  /** Ends the connection's session, which also closes its terminals. */
  async update(
    { id }: Connection,
    changes: Partial<StoredConnection>,
    login?: NewLogin,
  ): Promise<void> {
    await this.store.update(id, changes, login?.secret);
    this.closeSession(id);
    if (login?.session) this.sessions.set(id, Promise.resolve(login.session));
    this.emit('change');
  }

  async setAccess(connection: Connection, changes: Access): Promise<void> {
    await this.store.setAccess(this.stored(connection), changes);
    this.closeSession(connection.id);
    this.emit('change');
  }

  /** Another window may have stored new credentials. This window's own changes also arrive here. */
  async noteSecretChange(key: string): Promise<void> {
    const stored = this.store.withSecretKey(key);
    if (!stored) return;
    const session = this.sessions.get(stored.id);
    const inUse = (await session?.catch(() => undefined))?.settings.connection.credentials;
    const secret = await this.store.secretOf(stored).catch(() => undefined);
    const isInUse = inUse && secret === (inUse.kind === 'token' ? inUse.token : inUse.password);
    if (isInUse || this.sessions.get(stored.id) !== session) return;
    this.closeSession(stored.id);
    this.emit('change');
  }

  /** Discovers the other hosts to fail over to, and stores them for future windows. */
  async learnPeers(connection: Connection): Promise<void> {
    const { client } = await this.session(connection);
    const peers = await client.learnPeers();
    if (isDeepStrictEqual(peers, this.stored(connection).peers ?? [])) return;
    await this.store.update(connection.id, { peers });
  }

  async remove(connection: Connection): Promise<void> {
    if (connection.simulated) this.demo = undefined;
    else await this.store.remove(connection.id);
    this.closeSession(connection.id);
    this.emit('change');
  }

  /** The demo's connection is never stored, and does not use the user's environment variables. */
  addDemo(env: Environment): Connection {
    const endpoint = env.PROXMOX_VE_ENDPOINT ?? '';
    const connection = { id: randomUUID(), name: DEMO_NAME, endpoint, simulated: true };
    this.demo = { connection, env };
    this.emit('change');
    return connection;
  }

  session(connection: Connection): Promise<Session> {
    const known = this.sessions.get(connection.id);
    if (known) return known;
    const session = this.openSession(connection);
    this.sessions.set(connection.id, session);
    session.catch(() => this.sessions.delete(connection.id));
    return session;
  }

  dispose(): void {
    for (const id of this.sessions.keys()) this.closeSession(id);
  }

  /** A session that the caller owns. It uses the SSH and proxy settings of `like`. */
  async newSession(proxmox: ProxmoxConnection, like?: Connection): Promise<Session> {
    const { sessionWith } = await import('./sessions');
    const access = like ? await this.store.accessOf(this.stored(like)) : {};
    return sessionWith(this.env, proxmox, access, this.questions.passphrase);
  }

  private async openSession(connection: Connection): Promise<Session> {
    if (this.demo?.connection.id === connection.id) {
      const { env } = this.demo;
      const { sessionFrom } = await import('./sessions');
      return sessionFrom(env);
    }
    const stored = this.stored(connection);
    const { endpoint, fingerprint, peers, login } = stored;
    const secret = await this.store.secretOf(stored);
    const { totp } = this.questions;
    const askTotp = totp && (() => totp(`${login.user} on ${stored.name}`));
    const credentials: ProxmoxConnection['credentials'] =
      login.kind === 'token'
        ? { kind: 'token', token: secret }
        : { kind: 'password', username: login.user, password: secret, askTotp };
    return this.newSession({ endpoint, fingerprint, peers, credentials }, connection);
  }

  private closeSession(id: string): void {
    void this.sessions.get(id)?.then(
      (session) => session.close(),
      () => {},
    );
    this.sessions.delete(id);
    this.emit('reset', id);
  }
}

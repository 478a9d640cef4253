import { randomBytes, randomUUID } from 'node:crypto';
import type { Datacenter } from '../model/datacenter';
import { allPrivileges, rolesOf } from './roles';

export const root = 'root@pam';

/** One ACL entry: a role, or a list of privileges that acts as a custom role. */
export interface Grant {
  /** Default: `/`. */
  path?: string;
  role?: string;
  privileges?: string[];
  /** Default: true. */
  propagate?: boolean;
}

export interface UserSettings {
  password?: string;
  comment?: string;
  grants?: Grant[];
  email?: string;
  /** Requires a time-based code at login. */
  totp?: boolean;
  /** Requires a security key at login, which no test can provide. */
  webauthn?: boolean;
  /** Each key replaces the second factor for one login. */
  recoveryKeys?: string[];
}

export interface TokenSettings {
  /** Default: true, as in Proxmox. The token then needs grants of its own. */
  privilegeSeparation?: boolean;
  grants?: Grant[];
}

export interface User {
  password: string;
  comment?: string;
  email?: string;
  totpKey?: Buffer;
  webauthn?: boolean;
  recoveryKeys?: Set<string>;
  wrongCodes: number;
}

/** Maps a privilege to its propagate flag. A flag of 0 still means that the privilege is held. */
type Privileges = Record<string, 0 | 1>;

export interface AclEntry {
  path: string;
  /** Absent when a test passed a list of privileges. */
  role?: string;
  /** For a role, this is the role's own array, so changes to the role take effect here too. */
  privileges: string[];
  propagate: boolean;
}

export function userOf(authId: string): string {
  return authId.split('!')[0] ?? authId;
}

/** Users, tokens and their permissions. */
export class Accounts {
  readonly users = new Map<string, User>();
  readonly tokens = new Map<string, { secret: string; privilegeSeparation: boolean }>();
  readonly roles: Map<string, string[]>;
  /** Keyed by user or by full token ID. */
  readonly acls = new Map<string, AclEntry[]>();

  constructor(private readonly datacenter: Datacenter) {
    this.roles = new Map(Object.entries(rolesOf(datacenter.pve)));
  }

  addUser(username: string, settings: UserSettings = {}): { username: string; password: string } {
    const password = settings.password ?? randomBytes(12).toString('base64url');
    const totpKey = settings.totp ? randomBytes(20) : undefined;
    const { comment, email, webauthn } = settings;
    const factors = { totpKey, webauthn, recoveryKeys: new Set(settings.recoveryKeys) };
    this.users.set(username, { password, comment, email, ...factors, wrongCodes: 0 });
    this.setGrants(username, settings.grants ?? []);
    return { username, password };
  }

  /** Returns `user@realm!id=secret`. */
  addToken(tokenId: string, settings: TokenSettings = {}): string {
    if (!this.users.has(userOf(tokenId))) throw new Error(`no such user ('${userOf(tokenId)}')`);
    const secret = randomUUID();
    this.tokens.set(tokenId, { secret, privilegeSeparation: settings.privilegeSeparation ?? true });
    this.setGrants(tokenId, settings.grants ?? []);
    return `${tokenId}=${secret}`;
  }

  setGrants(authId: string, grants: Grant[]): void {
    this.acls.set(
      authId,
      grants.map((grant) => this.entryFor(grant)),
    );
  }

  /** Destroying a guest or a pool also removes the ACL entries on it. */
  forgetPath(path: string): void {
    this.revoke((entry) => entry.path === path);
  }

  grant(authId: string, grant: Grant): void {
    this.acls.set(authId, [...(this.acls.get(authId) ?? []), this.entryFor(grant)]);
  }

  revoke(matches: (entry: AclEntry, authId: string) => boolean): void {
    for (const [authId, entries] of this.acls) {
      this.acls.set(
        authId,
        entries.filter((entry) => !matches(entry, authId)),
      );
    }
  }

  /** Removes a token, or a user with their tokens. */
  remove(authId: string): void {
    for (const table of [this.users, this.tokens, this.acls]) {
      for (const id of table.keys()) if (id === authId || userOf(id) === authId) table.delete(id);
    }
  }

  requirePrivilegesExist(privileges: string[]): void {
    const known = allPrivileges(this.datacenter.pve);
    const unknown = privileges.find((privilege) => !known.includes(privilege));
    if (unknown) throw new Error(`invalid privilege '${unknown}'`);
  }

  get aclPaths(): string[] {
    return [...this.acls.values()].flat().map((entry) => entry.path);
  }

  privileges(authId: string, path: string): Privileges {
    const held: Privileges = {};
    for (const privilege of allPrivileges(this.datacenter.pve)) {
      const flag = this.flagOf(authId, path, privilege);
      if (flag !== undefined) held[privilege] = flag;
    }
    return held;
  }

  /** The privilege's propagate flag, or undefined when it is not held. */
  flagOf(authId: string, path: string, privilege: string): 0 | 1 | undefined {
    if (authId === root) return 1;
    const token = this.tokens.get(authId);
    if (!token) return this.ownFlagOf(authId, path, privilege);
    const ofUser = this.flagOf(userOf(authId), path, privilege);
    if (!token.privilegeSeparation || ofUser === undefined) return ofUser;
    const own = this.ownFlagOf(authId, path, privilege);
    return own === 1 ? ofUser : own;
  }

  private ownFlagOf(authId: string, path: string, privilege: string): 0 | 1 | undefined {
    const throughPools = this.datacenter
      .poolsOf(path)
      .flatMap((pool) => this.nearestEntries(authId, `/pool/${pool}`))
      .map((entry) => ({ ...entry, propagate: false }));
    const entries = [...throughPools, ...this.nearestEntries(authId, path)];
    const isNoAccess = (entry: AclEntry): boolean => entry.privileges.length === 0;
    const granting = entries.filter((entry) => entry.privileges.includes(privilege));
    if (granting.length === 0 || entries.some(isNoAccess)) return undefined;
    return granting.some((entry) => entry.propagate) ? 1 : 0;
  }

  /** Entries on a deeper path replace the inherited ones; they do not add to them. */
  private nearestEntries(authId: string, path: string): AclEntry[] {
    const entries = this.acls.get(authId) ?? [];
    for (let level = path; ; level = level.slice(0, level.lastIndexOf('/')) || '/') {
      const found = entries.filter(
        (entry) => entry.path === level && (entry.propagate || level === path),
      );
      if (found.length > 0 || level === '/') return found;
    }
  }

  private entryFor({ path = '/', role, privileges = [], propagate = true }: Grant): AclEntry {
    const ofRole = role === undefined ? [] : this.roles.get(role);
    if (!ofRole) throw new Error(`role '${role}' does not exist`);
    if (privileges.length === 0) return { path, role, privileges: ofRole, propagate };
    this.requirePrivilegesExist(privileges);
    return { path, privileges: [...ofRole, ...privileges], propagate };
  }
}

import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { flag, parseReply } from './fields';

export interface Permissions {
  /**
   * Pass `pool` for a guest that will be created in that pool. For existing guests, Proxmox already
   * includes the pool's privileges. It does not report a NoAccess entry deep in the tree, so this
   * check misses those.
   */
  has(privilege: string, path: string, pool?: string): boolean;
  /** True for a token with privilege separation that was given no role. */
  readonly isEmpty: boolean;
}

/** For each path, its privileges, and whether each one propagates to the paths below. */
const permissionsReply = z.record(z.string(), z.record(z.string(), flag));

// Proxmox reports these paths whenever the user has any privilege on them, even an inherited one.
const ALWAYS_REPORTED = ['/access', '/nodes', '/sdn', '/storage', '/vms'];

export function parsePermissions(data: unknown): Permissions {
  const granted = new Map(Object.entries(parseReply(permissionsReply, data, 'the permissions')));

  function hasOn(privilege: string, path: string): boolean {
    const own = granted.get(path);
    if (own) return privilege in own;
    for (let current = path; current !== '/';) {
      if (ALWAYS_REPORTED.includes(current) && !granted.has(current)) return false;
      current = current.slice(0, Math.max(current.lastIndexOf('/'), 0)) || '/';
      // The nearest entry that propagates replaces all those above it.
      const above = granted.get(current) ?? {};
      if (Object.values(above).includes(true)) return above[privilege] === true;
    }
    return false;
  }

  return {
    has: (privilege, path, pool) =>
      hasOn(privilege, path) || (pool !== undefined && hasOn(privilege, `/pool/${pool}`)),
    isEmpty: [...granted.values()].every((privileges) => Object.keys(privileges).length === 0),
  };
}

export async function getPermissions(
  client: ProxmoxClient,
  signal?: AbortSignal,
): Promise<Permissions> {
  return parsePermissions(await client.get('/access/permissions', {}, signal));
}

/** The plugin's own Proxmox user, which may manage disks on the cluster's VMs and storages. */
import { z } from 'zod';
import type { ProxmoxClient } from '../../proxmox/client';
import { isForbidden } from '../../proxmox/errors';
import { optionalText, parseReply, text, wordList } from '../../proxmox/fields';
import { parsePermissions, type Permissions } from '../../proxmox/permissions';
import { apiPath } from '../../proxmox/request';
import { SlipwayError } from '../../support/errors';

const PRIVILEGES = [
  'Datastore.Allocate',
  'Datastore.AllocateSpace',
  'Datastore.Audit',
  'VM.Audit',
  'VM.Config.Disk',
];
const TOKEN = 'csi';

export function accountOf(cluster: string): {
  user: string;
  role: string;
  tokenId: string;
  comment: string;
} {
  const user = `slipway-csi-${cluster}@pve`;
  const comment = `Made by Slipway for the CSI plugin of the cluster ${cluster}`;
  return { user, role: `SlipwayCSI-${cluster}`, tokenId: `${user}!${TOKEN}`, comment };
}

export function mayManageAccounts(permissions: Permissions): boolean {
  return (
    permissions.has('Sys.Modify', '/access') &&
    permissions.has('User.Modify', '/access/groups') &&
    permissions.has('Realm.AllocateUser', '/access/realm/pve') &&
    permissions.has('Permissions.Modify', '/')
  );
}

/** A user who may allocate a VM or a storage may also grant the privileges that they have on it. */
export function mayGrant(permissions: Permissions, path: string, pool?: string): boolean {
  const has = (privilege: string): boolean => permissions.has(privilege, path, pool);
  const allocation = path.startsWith('/vms/') ? 'VM.Allocate' : 'Datastore.Allocate';
  return has('Permissions.Modify') || [allocation, ...PRIVILEGES].every(has);
}

export function grantCommand(cluster: string, path: string): string {
  const { user, role } = accountOf(cluster);
  return `pveum acl modify ${path} --users ${user} --roles ${role}`;
}

/** Commands for root to create the same account on a host. The last one prints the secret. */
export function accountCommands(cluster: string): string[] {
  const { user, role } = accountOf(cluster);
  return [
    `pveum role add ${role} --privs "${PRIVILEGES.join(' ')}"`,
    `pveum user add ${user}`,
    `pveum user token add ${user} ${TOKEN} --privsep 0`,
  ];
}

type Presence = 'absent' | 'ours' | 'foreign';

export interface Account {
  user: Presence;
  role: Presence;
}

/** Slipway recognizes its user by the comment, and its role by the exact set of privileges. */
export async function inspectAccount(
  client: ProxmoxClient,
  cluster: string,
  signal?: AbortSignal,
): Promise<Account> {
  const account = accountOf(cluster);
  const [userRows, roleRows] = await Promise.all([
    client.get('/access/users', {}, signal),
    client.get('/access/roles', {}, signal),
  ]);
  const users = parseReply(
    z.array(z.object({ userid: text, comment: optionalText })),
    userRows,
    'its users',
  );
  const roles = parseReply(
    z.array(z.object({ roleid: text, privs: wordList })),
    roleRows,
    'its roles',
  );
  const user = users.find(({ userid }) => userid === account.user);
  const role = roles.find(({ roleid }) => roleid === account.role);
  const presence = (found: unknown, isOurs: boolean): Presence => {
    if (!found) return 'absent';
    return isOurs ? 'ours' : 'foreign';
  };
  return {
    user: presence(user, user?.comment === account.comment),
    role: presence(role, role?.privs.toSorted().join() === PRIVILEGES.join()),
  };
}

/** The effective permissions of the plugin's user. Undefined without Sys.Audit on /access. */
export async function grantedTo(
  client: ProxmoxClient,
  cluster: string,
  signal?: AbortSignal,
): Promise<Permissions | undefined> {
  const userid = accountOf(cluster).user;
  try {
    return parsePermissions(await client.get('/access/permissions', { userid }, signal));
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return undefined;
  }
}

export function foreignAccount(cluster: string, found: Account): SlipwayError | undefined {
  if (found.user !== 'foreign' && found.role !== 'foreign') return undefined;
  const { user, role } = accountOf(cluster);
  return new SlipwayError(
    `Proxmox has a user ${user} or a role ${role} that Slipway did not create.`,
    {
      hint: 'Set `addons.proxmoxCsi.token` to a token for the plugin, or remove that user and role.',
    },
  );
}

/** Creates the role and the user. The user has no permissions until `grant` is called. */
export async function createAccount(
  client: ProxmoxClient,
  cluster: string,
  signal?: AbortSignal,
): Promise<void> {
  const { user, role, comment } = accountOf(cluster);
  const found = await inspectAccount(client, cluster, signal);
  const refusal = foreignAccount(cluster, found);
  if (refusal) throw refusal;
  if (found.role === 'absent')
    await client.post('/access/roles', { roleid: role, privs: PRIVILEGES.join(',') }, signal);
  if (found.user === 'absent') {
    await client.post('/access/users', { userid: user, comment }, signal);
  } else {
    // An earlier cluster of this name may have left the user with the role on `/`.
    await client.put('/access/acl', { path: '/', users: user, roles: role, delete: true }, signal);
  }
}

/** `path` is a VM or a storage. Proxmox removes the ACL entry when that is deleted. */
export async function grant(
  client: ProxmoxClient,
  cluster: string,
  path: string,
  signal?: AbortSignal,
): Promise<void> {
  const { user, role } = accountOf(cluster);
  await client.put('/access/acl', { path, users: user, roles: role, propagate: false }, signal);
}

/** Undefined if the caller may not list the plugin user's tokens. */
export async function hasToken(
  client: ProxmoxClient,
  cluster: string,
  signal?: AbortSignal,
): Promise<boolean | undefined> {
  const { user } = accountOf(cluster);
  try {
    const rows = await client.get(apiPath`/access/users/${user}/token`, {}, signal);
    const tokens = parseReply(z.array(z.object({ tokenid: text })), rows, "a user's tokens");
    return tokens.some(({ tokenid }) => tokenid === TOKEN);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return undefined;
  }
}

/** Returns `user@realm!id=secret`. A secret is shown only once, so an earlier token is replaced. */
export async function issueToken(
  client: ProxmoxClient,
  cluster: string,
  signal?: AbortSignal,
): Promise<string> {
  const { user, tokenId } = accountOf(cluster);
  const path = apiPath`/access/users/${user}/token/${TOKEN}`;
  if (await hasToken(client, cluster, signal)) await client.delete(path, {}, signal);
  const reply = await client.post(path, { privsep: false }, signal);
  return `${tokenId}=${parseReply(z.object({ value: z.string() }), reply, 'the new token').value}`;
}

export async function removeAccount(
  client: ProxmoxClient,
  cluster: string,
  signal?: AbortSignal,
): Promise<void> {
  const { user, role } = accountOf(cluster);
  const found = await inspectAccount(client, cluster, signal);
  if (found.user !== 'ours') return;
  // Delete the user last, because it proves that the role belongs to Slipway too.
  if (found.role === 'ours') await client.delete(apiPath`/access/roles/${role}`, {}, signal);
  await client.delete(apiPath`/access/users/${user}`, {}, signal);
}

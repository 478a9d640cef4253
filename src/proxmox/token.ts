/** Creates an API token that has only the privileges that Slipway needs. */
import { z } from 'zod';
import { isCancellation, messageOf, SlipwayError } from '../support/errors';
import { listInWords } from '../support/format';
import type { ProxmoxClient } from './client';
import { getVersion, type Version } from './cluster';
import { parseReply, text } from './fields';
import { privilegesFor, type FeatureId } from './privileges';
import { apiPath } from './request';

export interface CreatedToken {
  /** `user@realm!id=secret`. */
  token: string;
  /** `user@realm!id`. */
  id: string;
  user: string;
  role: string;
}

type Names = Pick<CreatedToken, 'user' | 'role'>;

const TOKEN_NAME = 'slipway';
const HOST_CONSOLE = 'Sys.Console';

function namesWith(suffix: string): Names {
  return { user: `slipway${suffix}@pve`, role: `Slipway${suffix}` };
}

function consoleRoleOf(role: string): string {
  return `${role}Console`;
}

interface Grant {
  path: string;
  /** The role that is created for this path. */
  role: string;
  privileges: string[];
  /** All the roles to grant on this path, because an entry replaces the roles that it inherits. */
  roles: string;
}

/** On `/`, Sys.Console would also allow every change to high availability. */
function grantsOf(role: string, all: string[]): Grant[] {
  const privileges = all.filter((privilege) => privilege !== HOST_CONSOLE);
  const everywhere = { path: '/', role, privileges, roles: role };
  if (!all.includes(HOST_CONSOLE)) return [everywhere];
  const forHosts = consoleRoleOf(role);
  return [
    everywhere,
    { path: '/nodes', role: forHosts, privileges: [HOST_CONSOLE], roles: `${role},${forHosts}` },
  ];
}

/** The equivalent of `createToken`, for root to run on a host. The last line prints the secret. */
export function pveumCommands(
  version: Pick<Version, 'major'>,
  features?: readonly FeatureId[],
): string[] {
  const names = namesWith('');
  const { user } = names;
  const grants = grantsOf(names.role, privilegesFor(version, features));
  return [
    ...grants.map(
      ({ role, privileges }) => `pveum role add ${role} --privs "${privileges.join(' ')}"`,
    ),
    `pveum user add ${user}`,
    ...grants.map(({ path, roles }) => `pveum acl modify ${path} --users ${user} --roles ${roles}`),
    `pveum user token add ${user} ${TOKEN_NAME} --privsep 0`,
  ];
}

/** Adding to an existing role or user would give other people's tokens more privileges. */
async function freeNames(client: ProxmoxClient, signal?: AbortSignal): Promise<Names> {
  const [roleRows, userRows] = await Promise.all([
    client.get('/access/roles', {}, signal),
    client.get('/access/users', {}, signal),
  ]);
  const roles = parseReply(z.array(z.object({ roleid: text })), roleRows, 'its roles');
  const users = parseReply(z.array(z.object({ userid: text })), userRows, 'its users');
  const taken = new Set([...roles.map((row) => row.roleid), ...users.map((row) => row.userid)]);
  for (let count = 1; ; count++) {
    const names = namesWith(count === 1 ? '' : String(count));
    const wanted = [names.user, names.role, consoleRoleOf(names.role)];
    if (!wanted.some((name) => taken.has(name))) return names;
  }
}

/** Returns the paths that could not be deleted. */
async function deleteAll(client: ProxmoxClient, paths: string[]): Promise<string[]> {
  const left: string[] = [];
  for (const path of paths) await client.delete(path).catch(() => left.push(path));
  return left;
}

/** Needs an administrator's credentials. Creates new roles, and a new user with no password. */
export async function createToken(
  client: ProxmoxClient,
  features?: readonly FeatureId[],
  signal?: AbortSignal,
): Promise<CreatedToken> {
  const privileges = privilegesFor(await getVersion(client, signal), features);
  const { user, role } = await freeNames(client, signal);
  const grants = grantsOf(role, privileges);
  const userPath = apiPath`/access/users/${user}`;
  const made: string[] = [];
  try {
    for (const grant of grants) {
      const privs = grant.privileges.join(',');
      await client.post('/access/roles', { roleid: grant.role, privs }, signal);
      made.unshift(apiPath`/access/roles/${grant.role}`);
    }
    await client.post('/access/users', { userid: user, comment: 'Made by Slipway' }, signal);
    made.unshift(userPath);
    for (const { path, roles } of grants)
      await client.put('/access/acl', { path, users: user, roles }, signal);
    const data = await client.post(`${userPath}/token/${TOKEN_NAME}`, { privsep: false }, signal);
    const id = `${user}!${TOKEN_NAME}`;
    const { value } = parseReply(z.object({ value: z.string() }), data, 'the new token');
    return { token: `${id}=${value}`, id, user, role };
  } catch (error) {
    const left = await deleteAll(client, made);
    if (isCancellation(error)) throw error;
    const roles = grants.map((grant) => `the role ${grant.role}`);
    const cleanUp = ` Then remove ${listInWords([`the user ${user}`, ...roles])} under Datacenter > Permissions.`;
    throw new SlipwayError(`No token was created. ${messageOf(error)}`, {
      hint: `Log in as an administrator, or run the pveum commands on a host.${left.length > 0 ? cleanUp : ''}`,
      cause: error,
    });
  }
}

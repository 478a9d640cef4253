import { badParameters } from '../../model/apiError';
import { splitList } from '../../model/values';
import type { Call, Route } from '../route';
import { failingAs, privilegesOfRole } from './roles';

const name = '/[\\w.-]+';
const validPath = new RegExp(
  `^/(|access(/(groups|realm)(${name})?)?|(nodes|storage)(${name})?|vms(/[1-9]\\d{2,})?|` +
    `pool(${name}){0,3}|mapping(${name}){0,2}|sdn(/zones(${name}){0,3})?)$`,
);

/** The Allocate privilege on a storage, guest or pool also allows changing its ACL. */
function privilegesToModify(path: string): string[] {
  const [, kind = ''] = /^\/(\w+)\/./.exec(path) ?? [];
  const areas: Record<string, string> = { storage: 'Datastore', vms: 'VM', pool: 'Pool' };
  return ['Permissions.Modify', ...(areas[kind] ? [`${areas[kind]}.Allocate`] : [])];
}

function list({ accounts, caller }: Call): object[] {
  const seesAll = caller.may('/access', 'Sys.Audit');
  return [...accounts.acls].flatMap(([ugid, entries]) =>
    entries
      .filter(
        ({ path, role }) => role && (seesAll || caller.may(path, ...privilegesToModify(path))),
      )
      .map(({ path, role, propagate }) => ({
        path,
        ugid,
        roleid: role,
        type: ugid.includes('!') ? 'token' : 'user',
        propagate: Number(propagate),
      })),
  );
}

function requireGrantable(call: Call, path: string, role: string): void {
  const privileges = privilegesOfRole(call, role);
  if (call.caller.may(path, 'Permissions.Modify')) return;
  if (role !== 'NoAccess' && privileges.every((one) => call.caller.may(path, one))) return;
  throw new Error(
    `Cannot change role '${role}' - requires 'Permissions.Modify' or superset of privileges.`,
  );
}

function requireHolders({ accounts, params }: Call): string[] {
  const [group] = splitList(params.optional('groups'));
  const [users, tokens] = [
    splitList(params.optional('users')),
    splitList(params.optional('tokens')),
  ];
  const missingUser = users.find((user) => !accounts.users.has(user));
  const [owner, token] = tokens.find((id) => !accounts.tokens.has(id))?.split('!') ?? [];
  if (group) throw new Error(`group '${group}' does not exist`);
  if (missingUser) throw new Error(`user '${missingUser}' does not exist`);
  if (owner) throw new Error(`no such token '${token}' for user '${owner}'`);
  return [...users, ...tokens];
}

function update(call: Call): void {
  const { accounts, caller, params } = call;
  const path = `/${params.text('path').split('/').filter(Boolean).join('/')}`;
  caller.require(path, ...privilegesToModify(path));
  if (!['users', 'groups', 'tokens'].some((key) => params.optional(key))) {
    throw badParameters({ users: "either 'users', 'groups' or 'tokens' is required." });
  }
  if (!validPath.test(path)) throw badParameters({ path: `invalid ACL path '${path}'` });
  const roles = splitList(params.text('roles'));
  const propagate = params.optional('propagate') !== '0';

  failingAs('ACL update failed', () => {
    for (const role of roles) requireGrantable(call, path, role);
    const holders = requireHolders(call);
    accounts.revoke(
      (entry, id) =>
        entry.path === path && roles.includes(entry.role ?? '') && holders.includes(id),
    );
    if (params.flag('delete')) return;
    for (const id of holders)
      for (const role of roles) accounts.grant(id, { path, role, propagate });
  });
}

export const aclRoutes: Route[] = [
  { method: 'GET', path: '/access/acl', handle: list },
  { method: 'PUT', path: '/access/acl', handle: update },
];

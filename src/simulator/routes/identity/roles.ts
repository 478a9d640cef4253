import { badParameters, messageOf } from '../../model/apiError';
import { splitList } from '../../model/values';
import type { Call, Route } from '../route';

const builtIn = /^(PVE.*|Administrator|NoAccess)$/;

/** Proxmox prefixes any error in an operation with the operation's name. */
export function failingAs(prefix: string, work: () => void): void {
  try {
    work();
  } catch (error) {
    throw new Error(`${prefix}: ${messageOf(error)}`);
  }
}

export function privilegesOfRole({ accounts }: Call, role: string): string[] {
  const privileges = accounts.roles.get(role);
  if (!privileges) throw new Error(`role '${role}' does not exist`);
  return privileges;
}

function givenPrivileges({ accounts, params }: Call): string[] {
  const privileges = splitList(params.optional('privs'));
  accounts.requirePrivilegesExist(privileges);
  return privileges;
}

function list({ accounts }: Call): object[] {
  return [...accounts.roles].map(([roleid, privileges]) => ({
    roleid,
    privs: [...privileges].sort().join(','),
    special: Number(builtIn.test(roleid)),
  }));
}

function read(call: Call): object {
  const privileges = privilegesOfRole(call, call.params.text('roleid'));
  return Object.fromEntries(privileges.map((privilege) => [privilege, 1]));
}

function create(call: Call): void {
  const role = call.params.text('roleid');
  if (/^PVE/i.test(role)) {
    throw badParameters({
      roleid: "cannot use role ID starting with the (case-insensitive) 'PVE' namespace",
    });
  }
  failingAs('create role failed', () => {
    if (call.accounts.roles.has(role)) throw new Error(`role '${role}' already exists`);
    call.accounts.roles.set(role, givenPrivileges(call));
  });
}

function changeableRole({ params }: Call, verb: string): string {
  const role = params.text('roleid');
  if (builtIn.test(role)) throw new Error(`auto-generated role '${role}' cannot be ${verb}`);
  return role;
}

function update(call: Call): void {
  const role = changeableRole(call, 'modified');
  failingAs('update role failed', () => {
    const privileges = privilegesOfRole(call, role);
    const kept = call.params.flag('append') ? privileges : [];
    privileges.splice(0, Infinity, ...new Set([...kept, ...givenPrivileges(call)]));
  });
}

function remove(call: Call): void {
  const role = changeableRole(call, 'deleted');
  failingAs('delete role failed', () => privilegesOfRole(call, role));
  call.accounts.roles.delete(role);
  call.accounts.revoke((entry) => entry.role === role);
}

const path = '/access/roles';
const needs: Route['needs'] = ['/access', 'Sys.Modify'];

export const roleRoutes: Route[] = [
  { method: 'GET', path, handle: list },
  { method: 'POST', path, needs, handle: create },
  { method: 'GET', path: `${path}/{roleid}`, handle: read },
  { method: 'PUT', path: `${path}/{roleid}`, needs, handle: update },
  { method: 'DELETE', path: `${path}/{roleid}`, needs, handle: remove },
];

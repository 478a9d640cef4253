import { userOf } from '../../access/accounts';
import { badParameters, forbidden } from '../../model/apiError';
import type { Call, Route } from '../route';

function userIdOf({ params }: Call): string {
  const userid = params.text('userid');
  if (/^[^\s:/]+@[A-Za-z][\w.-]+$/.test(userid)) return userid;
  throw badParameters({
    userid: `invalid format - value '${userid}' does not look like a valid user name`,
  });
}

function requireUserAdmin(call: Call): string {
  const userid = userIdOf(call);
  call.caller.require(`/access/realm/${userid.split('@').at(-1)}`, 'Realm.AllocateUser');
  call.caller.require('/access/groups', 'User.Modify');
  return userid;
}

function existingUser(call: Call): string {
  const userid = userIdOf(call);
  if (!call.accounts.users.has(userid)) throw new Error(`no such user ('${userid}')`);
  return userid;
}

function listUsers({ accounts, caller }: Call): object[] {
  const seesAll = caller.may('/access/groups', 'User.Modify', 'Sys.Audit');
  return [...accounts.users]
    .filter(([userid]) => seesAll || userid === caller.id)
    .map(([userid, { comment, email }]) => ({
      userid,
      comment,
      email,
      enable: 1,
      expire: 0,
      'realm-type': userid.split('@').at(-1),
    }));
}

function createUser(call: Call): void {
  const { accounts, params } = call;
  const userid = requireUserAdmin(call);
  if (accounts.users.has(userid)) {
    throw new Error(`create user failed: user '${userid}' already exists`);
  }
  accounts.addUser(userid, {
    password: params.optional('password'),
    comment: params.optional('comment'),
    email: params.optional('email'),
  });
}

function deleteUser(call: Call): void {
  requireUserAdmin(call);
  call.accounts.remove(existingUser(call));
}

/** Users may manage their own tokens. Any other caller, including a token, needs User.Modify. */
function tokenOwnerOf(call: Call): string {
  const isSelf = call.caller.id === userIdOf(call);
  if (!isSelf && !call.caller.may('/access/groups', 'User.Modify')) throw forbidden();
  return existingUser(call);
}

function listTokens(call: Call): object[] {
  const owner = tokenOwnerOf(call);
  return [...call.accounts.tokens]
    .filter(([id]) => userOf(id) === owner)
    .map(([id, token]) => ({
      tokenid: id.slice(owner.length + 1),
      privsep: Number(token.privilegeSeparation),
      expire: 0,
    }));
}

function createToken(call: Call): object {
  const { accounts, params } = call;
  const id = `${tokenOwnerOf(call)}!${params.text('tokenid')}`;
  if (accounts.tokens.has(id)) throw badParameters({ tokenid: 'Token already exists.' });
  const privilegeSeparation = params.optional('privsep') !== '0';
  const value = accounts.addToken(id, { privilegeSeparation }).slice(id.length + 1);
  // The reply echoes the given parameters as strings.
  const info = { privsep: params.optional('privsep') ?? 1, comment: params.optional('comment') };
  return { 'full-tokenid': id, value, info };
}

function deleteToken(call: Call): void {
  const [owner, name] = [tokenOwnerOf(call), call.params.text('tokenid')];
  if (!call.accounts.tokens.has(`${owner}!${name}`)) {
    throw new Error(`no such token '${name}' for user '${owner}'`);
  }
  call.accounts.remove(`${owner}!${name}`);
}

const path = '/access/users';

export const userRoutes: Route[] = [
  { method: 'GET', path, handle: listUsers },
  { method: 'POST', path, handle: createUser },
  { method: 'DELETE', path: `${path}/{userid}`, handle: deleteUser },
  { method: 'GET', path: `${path}/{userid}/token`, handle: listTokens },
  { method: 'POST', path: `${path}/{userid}/token/{tokenid}`, handle: createToken },
  { method: 'DELETE', path: `${path}/{userid}/token/{tokenid}`, handle: deleteToken },
];

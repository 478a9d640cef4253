import { userOf } from '../access/accounts';
import { Caller } from '../access/caller';
import type { Call, Route } from './route';

const standardPaths = [
  '/',
  '/access',
  '/access/groups',
  '/nodes',
  '/pool',
  '/sdn',
  '/storage',
  '/vms',
];

const privilegesByArea = {
  vms: /^(VM\.|Permissions\.Modify)/,
  access: /^(User\.|Group\.|Permissions\.Modify)/,
  storage: /^(Datastore\.|Permissions\.Modify)/,
  nodes: /^(Sys\.|Permissions\.Modify)/,
  sdn: /^(SDN\.|Permissions\.Modify)/,
  dc: /^(Sys\.(Audit|Modify)|SDN\.)/,
  mapping: /^(Mapping\.|Permissions\.Modify)/,
};

/** The privileges that a user holds anywhere, by area of the web interface. */
function capabilitiesOf(call: Call, username: string): object {
  const held = pathsWorthListing(call).flatMap((path) =>
    Object.keys(call.accounts.privileges(username, path)),
  );
  const areas = Object.entries(privilegesByArea).map(([area, pattern]): [string, object] => [
    area,
    Object.fromEntries(held.filter((name) => pattern.test(name)).map((name) => [name, 1])),
  ]);
  return Object.fromEntries(areas);
}

function logIn(call: Call): object {
  const { params, logins, accounts, datacenter } = call;
  const realm = params.optional('realm');
  const login = logins.logIn({
    username: params.text('username') + (realm ? `@${realm}` : ''),
    password: params.text('password'),
    otp: params.optional('otp'),
    challenge: params.optional('tfa-challenge'),
  });
  if (login.NeedTFA) return login;
  const seesCluster = new Caller(login.username, accounts).may('/', 'Sys.Audit');
  const cap = capabilitiesOf(call, login.username);
  return { ...login, cap, clustername: seesCluster ? datacenter.clusterName : undefined };
}

function pathsWorthListing({ accounts, datacenter }: Call): string[] {
  const pooledGuests = [...datacenter.guests.values()].filter((guest) => guest.pool);
  const pooledStorages = [...datacenter.pools.values()].flatMap((pool) => [...pool.storages]);
  const aclTree = accounts.aclPaths.flatMap((path) =>
    path.split('/').map((_, depth, parts) => parts.slice(0, depth + 1).join('/') || '/'),
  );
  return [
    ...standardPaths,
    ...aclTree,
    ...pooledGuests.map((guest) => `/vms/${guest.vmid}`),
    ...pooledStorages.map((id) => `/storage/${id}`),
  ];
}

function permissions(call: Call): object {
  const { params, caller, accounts } = call;
  const authId = params.optional('userid') ?? caller.id;
  if (authId !== caller.id && userOf(authId) !== caller.id) caller.require('/access', 'Sys.Audit');
  const onePath = params.optional('path');
  if (onePath) return { [onePath]: accounts.privileges(authId, onePath) };
  const rows = pathsWorthListing(call).map(
    (path) => [path, accounts.privileges(authId, path)] as const,
  );
  return Object.fromEntries(rows.filter(([, held]) => Object.keys(held).length > 0));
}

export const accessRoutes: Route[] = [
  { method: 'POST', path: '/access/ticket', handle: logIn },
  { method: 'GET', path: '/access/permissions', handle: permissions },
];

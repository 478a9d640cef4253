import type { Guest } from '../model/guest';
import { splitList } from '../model/values';
import { guestRow, storageRow } from './resources';
import type { Call, Route } from './route';

function guestsIn({ datacenter }: Call, poolId: string): Guest[] {
  return [...datacenter.guests.values()].filter((guest) => guest.pool === poolId);
}

function readPool(call: Call): object {
  const { datacenter, params } = call;
  const poolid = params.text('poolid');
  call.caller.require(`/pool/${poolid}`, 'Pool.Audit');
  const { comment, storages } = datacenter.pool(poolid);
  const reports = call.statusDaemon.read();
  const wants = (type: string): boolean => (params.optional('type') ?? type) === type;
  const members = [
    ...guestsIn(call, poolid)
      .filter((guest) => wants(guest.kind))
      .map((guest) => guestRow(call, guest, reports.get(guest.vmid))),
    ...(wants('storage') ? [...storages] : []).map((id) =>
      storageRow(datacenter.storage(id), datacenter.host(call.host)),
    ),
  ];
  return { poolid, comment, members };
}

function listPools(call: Call): object[] {
  if (call.params.optional('poolid')) return [readPool(call)];
  return [...call.datacenter.pools]
    .filter(([poolid]) => call.caller.may(`/pool/${poolid}`, 'Pool.Audit'))
    .map(([poolid, { comment }]) => ({ poolid, comment }));
}

function createPool({ datacenter: { pools }, params }: Call): void {
  const poolid = params.text('poolid');
  const parent = poolid.split('/').slice(0, -1).join('/');
  const refuse = (why: string): Error => new Error(`create pool failed: ${why}`);
  if (pools.has(poolid)) throw refuse(`pool '${poolid}' already exists`);
  if (!/(^|\/)[a-z][^/]*$/i.test(poolid)) throw refuse('pool name must start with a letter');
  if (parent && !pools.has(parent))
    throw refuse(`parent '${parent}' of pool '${poolid}' does not exist`);
  pools.set(poolid, { comment: params.optional('comment'), storages: new Set() });
}

function movableGuest({ datacenter, params, caller }: Call, vmid: string): Guest {
  const refuse = (why: string): Error => new Error(`update pools failed: ${why}`);
  const guest = datacenter.guests.get(Number(vmid));
  caller.require(`/vms/${vmid}`, 'Permissions.Modify', 'VM.Allocate');
  if (!guest) throw refuse(`no such VMID '${vmid}'`);
  const isMember = guest.pool === params.text('poolid');
  if (params.flag('delete')) {
    if (!isMember) throw refuse(`VM ${vmid} is not a pool member`);
  } else if (isMember) {
    throw refuse(`VM ${vmid} is already a pool member`);
  } else if (guest.pool && !params.flag('allow-move')) {
    throw refuse(`VM ${vmid} belongs already to pool '${guest.pool}' and 'allow-move' is not set`);
  }
  return guest;
}

function updatePool(call: Call): void {
  const { datacenter, params, caller } = call;
  const poolid = params.text('poolid');
  const pool = datacenter.pool(poolid);
  const guests = splitList(params.optional('vms')).map((vmid) => movableGuest(call, vmid));
  const storages = splitList(params.optional('storage')).map((id) => datacenter.storage(id));
  for (const { id } of storages)
    caller.require(`/storage/${id}`, 'Permissions.Modify', 'Datastore.Allocate');

  pool.comment = params.optional('comment') ?? pool.comment;
  for (const guest of guests) guest.pool = params.flag('delete') ? undefined : poolid;
  for (const { id } of storages) pool.storages[params.flag('delete') ? 'delete' : 'add'](id);
}

function deletePool(call: Call): void {
  const { datacenter, params, accounts } = call;
  const poolid = params.text('poolid');
  const [storage] = datacenter.pool(poolid).storages;
  const [guest] = guestsIn(call, poolid);
  const child = [...datacenter.pools.keys()].find((id) => id.startsWith(`${poolid}/`));
  const member =
    (child && `pool '${child}'`) ??
    (guest && `VM ${guest.vmid}`) ??
    (storage && `storage '${storage}'`);
  if (member)
    throw new Error(`delete pool failed: pool '${poolid}' is not empty (contains ${member})`);
  datacenter.pools.delete(poolid);
  accounts.forgetPath(`/pool/${poolid}`);
}

const needs: Route['needs'] = ['/pool/{poolid}', 'Pool.Allocate'];

export const poolRoutes: Route[] = [
  { method: 'GET', path: '/pools', handle: listPools },
  { method: 'POST', path: '/pools', needs, handle: createPool },
  { method: 'PUT', path: '/pools', needs, handle: updatePool },
  { method: 'DELETE', path: '/pools', needs, handle: deletePool },
  { method: 'GET', path: '/pools/{poolid}', handle: readPool },
  { method: 'PUT', path: '/pools/{poolid}', needs, handle: updatePool },
  { method: 'DELETE', path: '/pools/{poolid}', needs, handle: deletePool },
];

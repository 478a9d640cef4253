import type { Config, Guest } from '../../model/guest';
import { haIdOf, removeFromHaRules } from '../../model/guestJobs';
import type { Call, Route } from '../route';
import { digestOfSections, requireSectionsDigest, shownSection, updatedSection } from './sections';

export const toReadHa: Route['needs'] = ['/', 'Sys.Audit'];
export const toChangeHa: Route['needs'] = ['/', 'Sys.Console'];

function guestOf({ datacenter, params }: Call): Guest | undefined {
  return datacenter.guests.get(Number(params.text('sid').replace(/^\w+:/, '')));
}

/** A bare VMID refers to that guest's HA resource. */
function sidOf(call: Call): string {
  const sid = call.params.text('sid');
  if (sid.includes(':')) return sid;
  const guest = guestOf(call);
  if (!guest) throw new Error(`unable do detect SID from VMID - VM/CT ${sid} does not exist`);
  return haIdOf(guest);
}

function rowOf({ datacenter }: Call, sid: string, resource: Config): object {
  const digest = digestOfSections(datacenter.haResources);
  return { sid, type: sid.split(':')[0], ...shownSection(resource), digest };
}

function list(call: Call): object[] {
  return [...call.datacenter.haResources]
    .filter(([sid]) => sid.startsWith(call.params.optional('type') ?? ''))
    .map(([sid, resource]) => rowOf(call, sid, resource));
}

function namedResource(call: Call): Config {
  const resource = call.datacenter.haResources.get(sidOf(call));
  if (!resource) throw new Error(`no such resource '${sidOf(call)}'`);
  return resource;
}

function write(call: Call, resource: Config): void {
  const { datacenter, haManager } = call;
  if (resource.group && datacenter.pve === 9) {
    throw new Error("invalid parameter 'group': ha groups have been migrated to rules");
  }
  if (resource.state === 'enabled') resource.state = 'started';
  datacenter.haResources.set(sidOf(call), resource);
  const guest = guestOf(call);
  if (guest) void haManager.enforce(guest);
}

/** A new resource defaults to `started`, so adding a stopped guest starts it. */
function create(call: Call): void {
  const sid = sidOf(call);
  const guest = guestOf(call);
  if (!guest || haIdOf(guest) !== sid) {
    throw new Error(`resource '${sid}' does not exist in cluster`);
  }
  if (call.datacenter.haResources.has(sid)) {
    throw new Error(`create resource failed: resource ID '${sid}' already defined`);
  }
  write(call, call.params.except('sid', 'type'));
}

function update(call: Call): void {
  const { datacenter, params } = call;
  const group = params.optional('group');
  if (group && datacenter.pve === 8 && !datacenter.haGroups.has(group)) {
    throw new Error(`HA group '${group}' does not exist`);
  }
  requireSectionsDigest(call, datacenter.haResources);
  write(call, updatedSection(call, namedResource(call), 'sid'));
}

function remove(call: Call): void {
  const sid = sidOf(call);
  if (!call.datacenter.haResources.delete(sid)) {
    throw new Error(`cannot delete service '${sid}', not HA managed!`);
  }
  if (call.params.optional('purge') !== '0') removeFromHaRules(call.datacenter, sid);
}

const path = '/cluster/ha/resources';

export const haResourceRoutes: Route[] = [
  { method: 'GET', path, needs: toReadHa, handle: list },
  { method: 'POST', path, needs: toChangeHa, handle: create },
  {
    method: 'GET',
    path: `${path}/{sid}`,
    needs: toReadHa,
    handle: (call) => rowOf(call, sidOf(call), namedResource(call)),
  },
  { method: 'PUT', path: `${path}/{sid}`, needs: toChangeHa, handle: update },
  { method: 'DELETE', path: `${path}/{sid}`, needs: toChangeHa, handle: remove },
];

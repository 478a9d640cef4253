// The datacenter's rules for who may put which tag on a guest.
import { forbidden } from '../model/apiError';
import { splitList } from '../model/values';
import type { Call, Route } from './route';

function isPrivileged({ caller }: Call): boolean {
  return caller.may('/', 'Sys.Modify');
}

function allowedTags(call: Call): string[] {
  const { caller, datacenter } = call;
  const { userAllow, allowList, registered } = datacenter.tagAccess;
  const inUse = [...datacenter.guests.values()]
    .filter(({ vmid }) => isPrivileged(call) || caller.may(`/vms/${vmid}`, 'VM.Audit'))
    .flatMap(({ config }) => splitList(config.tags));
  if (isPrivileged(call)) return [...allowList, ...inUse, ...registered];
  if (userAllow === 'none') return [];
  const offered = userAllow === 'list' ? allowList : [...allowList, ...inUse];
  return offered.filter((tag) => !registered.includes(tag));
}

/** Checks each added or removed tag. Privileges on a new guest's pool do not apply here. */
export function requireTagChange(call: Call, vmid: number, from = '', to = ''): void {
  call.caller.require(`/vms/${vmid}`, 'VM.Config.Options');
  if (isPrivileged(call)) return;
  const { userAllow, registered } = call.datacenter.tagAccess;
  const [before, after] = [splitList(from), splitList(to)];
  const refused = [...before, ...after]
    .filter((tag) => before.includes(tag) !== after.includes(tag))
    .find((tag) =>
      userAllow === 'free' ? registered.includes(tag) : !allowedTags(call).includes(tag),
    );
  if (refused) throw forbidden(`/, Sys.Modify for modifying tag '${refused}'`);
}

function readOptions(call: Call): object {
  const { userAllow, allowList, registered } = call.datacenter.tagAccess;
  const options = { 'allowed-tags': [...new Set(allowedTags(call))].sort() };
  if (!call.caller.may('/', 'Sys.Audit')) return options;
  const access = {
    'user-allow': userAllow,
    'user-allow-list': allowList.length > 0 ? allowList : undefined,
  };
  return {
    ...options,
    'user-tag-access': userAllow !== 'free' || allowList.length > 0 ? access : undefined,
    'registered-tags': registered.length > 0 ? registered : undefined,
  };
}

export const optionsRoute: Route = { method: 'GET', path: '/cluster/options', handle: readOptions };

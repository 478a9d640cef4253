import { drivesOf, isCdrom, isCloudInitDrive, isDriveKey } from '../../model/devices';
import { bootOrderOf, normaliseTags, requireDigest, requireUnlocked } from '../../model/guest';
import type { Config, Guest } from '../../model/guest';
import { holding } from '../../model/locks';
import type { Task } from '../../model/tasks';
import { deleteKey, readChange, type Change } from '../configChange';
import { guestOf, resultWithin, skipsLock, type Call, type Route } from '../route';
import { requireTagChange } from '../tags';
import { withDisks } from './disks';
import { applyChanges } from './hotplug';
import { requireDrivePrivileges, requireKeyPrivileges } from './privileges';
import { checkedSettings } from './settings';

const ownParameters = ['force', 'skiplock', 'background_delay', 'import-working-storage'];

function changeOf(call: Call): Change {
  const { settings: given, ...change } = readChange(call, ownParameters);
  const settings = checkedSettings(call, { vmid: call.params.number('vmid') }, given);
  if (settings.tags !== undefined) settings.tags = normaliseTags(settings.tags);
  return { ...change, settings };
}

function changeableGuest(call: Call): Guest {
  const guest = guestOf(call, 'qemu');
  requireDigest(guest, call.params.optional('digest'));
  if (!skipsLock(call)) requireUnlocked(guest);
  return guest;
}

function checkAgainstConfig(call: Call, { vmid, config }: Guest, change: Change): void {
  const { settings, deleted } = change;
  for (const key of [...deleted, ...Object.keys(settings)]) {
    for (const value of [config[key], settings[key]]) {
      if (value === undefined) continue;
      if (isDriveKey(key)) requireDrivePrivileges(call, vmid, value);
      else if (key === 'tags') requireTagChange(call, vmid, config.tags, settings.tags);
      else requireKeyPrivileges(call, { vmid }, key, value);
    }
  }
  const guarded = deleted.find((key) => isDriveKey(key) || key.startsWith('unused'));
  if (guarded && config.protection === '1') {
    throw new Error(`can't remove drive '${guarded}' - protection mode enabled`);
  }
  const exists = (key: string): boolean =>
    key in { ...config, ...settings } && !deleted.includes(key);
  const missing = bootOrderOf(settings).find((key) => !exists(key));
  if (missing) throw new Error(`invalid bootorder: device '${missing}' does not exist'`);
}

/** Drops deleted devices from the boot order, and adds any CD-ROM being set, even an empty one. */
function adjustedBootOrder({ config }: Guest, { settings, deleted }: Change): Config {
  const order = bootOrderOf(config);
  const cdroms = drivesOf(settings).filter(
    ([, drive]) => isCdrom(drive) && !isCloudInitDrive(drive),
  );
  const kept = order.filter((key) => !deleted.includes(key));
  const adjusted = [...new Set([...kept, ...cdroms.map(([slot]) => slot)])].join(';');
  if (order.length === 0 || adjusted === order.join(';')) return {};
  return { boot: adjusted && `order=${adjusted}` };
}

function update(call: Call, change: Change, task?: Task): Promise<void> {
  return holding(call.datacenter.lockConfig(guestOf(call, 'qemu')), async () => {
    await task?.spend('configWrite');
    const guest = changeableGuest(call);
    call.datacenter.requireQuorum();
    checkAgainstConfig(call, guest, change);
    // Perl's key order is arbitrary, so either boot order may win. Here the VMID decides.
    const adjusted = adjustedBootOrder(guest, change);
    const addedWins = guest.vmid % 2 === 0 && change.deleted.length === 0;
    const settings = { ...adjusted, ...change.settings, ...(addedWins && adjusted) };
    const summary = Object.keys(change.settings).map((key) => `-${key}`);
    task?.log(`update VM ${guest.vmid}: ${summary.join(' ')}`);

    await withDisks(call, { guest, settings, task }, (done) => Object.assign(guest.pending, done));
    for (const key of change.reverted) delete guest.pending[key];
    for (const key of change.deleted) await deleteKey(call, guest, key, task);
    await applyChanges(call, guest, [...change.deleted, ...Object.keys(settings)]);
  });
}

function updateNow(call: Call): Promise<void> {
  const change = changeOf(call);
  changeableGuest(call);
  return update(call, change);
}

function updateInTask(call: Call): Promise<Task | undefined> {
  const change = changeOf(call);
  const { vmid } = changeableGuest(call);
  const work = (task: Task): Promise<void> => update(call, change, task);
  const task = call.startTask({ type: 'qmconfig', id: vmid, work });
  return resultWithin(task, call.params.number('background_delay', 0));
}

const path = '/nodes/{node}/qemu/{vmid}/config';
const areas = ['Disk', 'CDROM', 'CPU', 'Memory', 'Network', 'HWType', 'Options', 'Cloudinit'];
const needs: Route['needs'] = ['/vms/{vmid}', ...areas.map((area) => `VM.Config.${area}`)];

export const configRoutes: Route[] = [
  { method: 'PUT', path, needs, handle: updateNow },
  { method: 'POST', path, needs, handle: updateInTask },
];

import { isCardKey } from '../../model/devices';
import { digestOf, isRunning, requireUnlocked, type Guest } from '../../model/guest';
import { holding } from '../../model/locks';
import { applyPendingKey } from '../../model/pending';
import { deleteKey, readChange, type Change } from '../configChange';
import { guestOf, type Call, type Route } from '../route';
import { makeMounts, requireMountStorages } from './mounts';
import { checkedSettings, requireKeyPrivileges } from './settings';

const immediateKeys =
  /^(description|onboot|startup|protection|hostname|hookscript|cores|tags|lock|memory|swap|cpu(limit|units)|unused\d+)$/;

function appliesNow(guest: Guest, key: string): boolean {
  const isNewMount = /^mp\d+$/.test(key) && !(key in guest.config);
  return !isRunning(guest) || immediateKeys.test(key) || isCardKey(key) || isNewMount;
}

function checkAgainstConfig(call: Call, guest: Guest, { settings, deleted }: Change): void {
  const digest = call.params.optional('digest');
  requireUnlocked(guest);
  if (digest && digest !== digestOf(guest)) {
    throw new Error('detected modified configuration - file changed by other user? Try again.');
  }
  for (const key of deleted) {
    requireKeyPrivileges(call, guest, key);
    if (/^(memory|rootfs|ostype)$/.test(key)) {
      throw new Error(`unable to delete required option '${key}'`);
    }
    if (/^(mp|unused)\d+$/.test(key) && guest.config.protection === '1') {
      throw new Error(`can't remove CT ${guest.vmid} drive '${key}' - protection mode enabled`);
    }
  }
  if ('unprivileged' in settings || deleted.includes('unprivileged')) {
    throw new Error("unable to modify read-only option: 'unprivileged'");
  }
}

/** Unlike a VM's config, a container's config has no update call that runs as a task. */
function update(call: Call): Promise<void> {
  const { datacenter } = call;
  const change = readChange(call);
  return holding(datacenter.lockConfig(guestOf(call, 'lxc')), async () => {
    const guest = guestOf(call, 'lxc');
    checkAgainstConfig(call, guest, change);
    const settings = checkedSettings(call, guest, change.settings);
    requireMountStorages(call, settings);
    datacenter.requireQuorum();

    Object.assign(guest.pending, await makeMounts(call, { guest, settings }));
    for (const key of change.reverted) delete guest.pending[key];
    for (const key of change.deleted) await deleteKey(call, guest, key);
    for (const [key, value] of Object.entries(guest.pending)) {
      const isUnchanged = value === (guest.config[key] ?? null);
      if (isUnchanged || appliesNow(guest, key)) applyPendingKey(datacenter, guest, key);
      if (/^mp\d+$/.test(key)) call.hypervisor.plugDisk(guest, key);
    }
    if ([...Object.keys(settings), ...change.deleted].some(isCardKey))
      await call.hypervisor.changeCards(guest);
  });
}

const areas = ['Disk', 'CPU', 'Memory', 'Network', 'Options'];

export const containerConfigRoute: Route = {
  method: 'PUT',
  path: '/nodes/{node}/lxc/{vmid}/config',
  needs: ['/vms/{vmid}', ...areas.map((area) => `VM.Config.${area}`)],
  handle: update,
};

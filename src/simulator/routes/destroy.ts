import type { Datacenter } from '../model/datacenter';
import { volumeSlotsOf } from '../model/devices';
import { isRunning, labelOf, requireUnlocked, sectionsOf } from '../model/guest';
import type { Guest, GuestKind } from '../model/guest';
import { haIdOf, purgeGuest, replicationJobsOf } from '../model/guestJobs';
import { holding } from '../model/locks';
import { pendingValuesOf } from '../model/pending';
import type { Volume } from '../model/storage';
import type { Task } from '../model/tasks';
import { guestOf, skipsLock, type Call, type Route } from './route';

/** Only volumes that the guest owns are deleted with it. An ISO or another guest's disk stays. */
function volumesToFree(datacenter: Datacenter, guest: Guest, unreferencedToo: boolean): Volume[] {
  const referenced = [...sectionsOf(guest).map(({ config }) => config), pendingValuesOf(guest)]
    .flatMap((config) => volumeSlotsOf(config))
    .map(([, { file }]) => file);
  return [...datacenter.storages.values()]
    .filter((storage) => storage.isEnabledOn(guest.host))
    .flatMap((storage) => storage.volumesOn(guest.host))
    .filter(
      ({ vmid, volid }) => vmid === guest.vmid && (unreferencedToo || referenced.includes(volid)),
    );
}

function requireNoLinkedClones(datacenter: Datacenter, volumes: Volume[]): void {
  const bases = new Set(datacenter.volumes.map(({ base }) => base));
  const used = volumes.find(({ volid }) => bases.has(volid));
  if (used) throw new Error(`base volume '${used.volid}' is still in use by linked cloned`);
}

/** A backup job does not block the deletion, and still lists the VMID afterwards. */
function requireNoJobs(datacenter: Datacenter, guest: Guest): void {
  if (datacenter.haResources.has(haIdOf(guest))) {
    throw new Error(
      `unable to remove ${labelOf(guest)} - used in HA resources and purge parameter not set.`,
    );
  }
  const [job] = replicationJobsOf(datacenter, guest.vmid);
  if (!job) return;
  throw new Error(
    `There is a replication job '${job}' for guest '${guest.vmid}' - Please remove that first.`,
  );
}

function removableGuest(call: Call, kind: GuestKind): Guest {
  const guest = guestOf(call, kind);
  const label = labelOf(guest);
  if (guest.config.protection === '1') {
    throw new Error(`can't remove ${label} - protection mode enabled`);
  }
  if (kind === 'lxc') requireUnlocked(guest);
  if (!call.params.flag('purge')) requireNoJobs(call.datacenter, guest);
  if (!isRunning(guest) || call.params.flag('force')) return guest;
  throw new Error(
    kind === 'qemu'
      ? `${label} is running - destroy failed`
      : `unable to destroy ${label} - container is running`,
  );
}

function destroy(call: Call, kind: GuestKind): Task {
  const { datacenter, hypervisor, accounts, params } = call;
  const passesLock = skipsLock(call);
  const guest = removableGuest(call, kind);
  const unreferencedToo = params.flag('destroy-unreferenced-disks');

  async function work(task: Task): Promise<void> {
    removableGuest(call, kind);
    if (!passesLock) requireUnlocked(guest);
    datacenter.requireQuorum();
    await hypervisor.stop(guest, 'power-off');
    const volumes = volumesToFree(datacenter, guest, unreferencedToo);
    if (guest.config.template) requireNoLinkedClones(datacenter, volumes);
    for (const { volid } of volumes) {
      await datacenter.storageOf(guest.host, volid).free(guest.host, volid, task);
    }
    await hypervisor.destroy(guest);
    if (params.flag('purge')) {
      task.log(`purging ${labelOf(guest)} from related configurations..`);
      purgeGuest(datacenter, guest);
    }
    accounts.forgetPath(`/vms/${guest.vmid}`);
    datacenter.guests.delete(guest.vmid);
  }

  return call.startTask({
    type: kind === 'qemu' ? 'qmdestroy' : 'vzdestroy',
    id: guest.vmid,
    work: (task) => holding(datacenter.lockConfig(guest), () => work(task)),
  });
}

export const destroyRoutes = (['qemu', 'lxc'] as const).map((kind): Route => ({
  method: 'DELETE',
  path: `/nodes/{node}/${kind}/{vmid}`,
  needs: ['/vms/{vmid}', 'VM.Allocate'],
  handle: (call) => destroy(call, kind),
}));

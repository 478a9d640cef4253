import type { PveVersion } from '../../access/roles';
import { badParameters, messageOf } from '../../model/apiError';
import { volumeSlotsOf } from '../../model/devices';
import { isRunning, labelOf, requireUnlocked, type Guest, type GuestKind } from '../../model/guest';
import { isHaManaged, replicationJobsOf } from '../../model/guestJobs';
import { whileLocked } from '../../model/snapshots';
import type { Task } from '../../model/tasks';
import { parseProperties, splitList } from '../../model/values';
import { splitVolumeId } from '../../model/volumes';
import { guestOf, type Call, type Route } from '../route';
import { copyVolumes, localVolumesOf, type Migration } from './volumes';

function storagesOf({ config }: Guest): string[] {
  return volumeSlotsOf(config).flatMap(([, { file }]) => splitVolumeId(file)?.storageId ?? []);
}

/** Parses `STORAGE`, `FROM:TO,...`, or `1`, which keeps the same storage IDs on the target. */
function storageMapOf(call: Call, guest: Guest, target: string): (id: string) => string {
  const { caller, datacenter, params } = call;
  const given = params.optional(guest.kind === 'qemu' ? 'targetstorage' : 'target-storage') ?? '1';
  if (given === '1') {
    if (guest.kind === 'qemu') for (const id of storagesOf(guest)) datacenter.storageOn(target, id);
    return (id) => id;
  }
  caller.require(`/vms/${guest.vmid}`, 'VM.Config.Disk');
  const map = new Map<string | undefined, string>();
  for (const entry of splitList(given)) {
    const [to = '', from] = entry.split(':').reverse();
    const storage = datacenter.storageOn(target, to);
    caller.require(`/storage/${to}`, 'Datastore.AllocateSpace');
    if (guest.kind === 'qemu' && !storage.content.includes('images')) {
      throw new Error(`storage '${to}' does not support vm images`);
    }
    map.set(from, to);
  }
  return (id) => map.get(id) ?? map.get(undefined) ?? id;
}

/** Passed-through devices by key, each with the name of its mapping if it has one. */
function devicesOf({ config }: Guest): [key: string, mapping: string | undefined][] {
  return Object.entries(config)
    .filter(([key, value]) => /^(hostpci|usb)\d+$/.test(key) && value !== 'spice')
    .map(([key, value]) => [key, parseProperties(value, 'host').mapping]);
}

function requireMovableDevices({ datacenter, guest, target, isLive }: Migration): void {
  for (const [key, mapping] of devicesOf(guest)) {
    if (!mapping) throw new Error(`can't migrate VM which uses local devices: ${key}`);
    if (!datacenter.pciMappings.get(mapping)?.hosts.includes(target)) {
      throw new Error(`can't migrate to '${target}': missing mapped devices ${key}`);
    }
    if (!isLive) continue;
    throw new Error(
      `can't live migrate running VM which uses following mapped devices: ${key}:${mapping}`,
    );
  }
}

async function move({ hypervisor, params }: Call, migration: Migration): Promise<void> {
  const { datacenter, guest, target, task } = migration;
  const restarts = guest.kind === 'lxc' && isRunning(guest);
  if (restarts && params.flag('online')) {
    throw new Error('lxc live migration is currently not implemented');
  }
  requireMovableDevices(migration);
  if (!datacenter.host(target).online) {
    throw new Error("Can't connect to destination address using public key");
  }
  migration.log(`starting migration of ${labelOf(guest)} to node '${target}'`);
  await whileLocked(guest, 'migrate', async () => {
    if (restarts) await task.spend('shutdown').then(() => hypervisor.stop(guest, 'shutdown'));
    try {
      const switchOver = await copyVolumes(migration);
      switchOver();
      guest.host = target;
      await hypervisor.closeSerialPort(guest);
    } finally {
      // After a failure, the container starts again on the source host.
      if (restarts) await hypervisor.start(guest, task);
    }
  });
}

function refuseEarly({ params }: Call, guest: Guest): void {
  if (guest.kind === 'qemu') requireUnlocked(guest);
  if (!isRunning(guest) || params.flag('online')) return;
  if (guest.kind === 'qemu') throw new Error("can't migrate running VM without --online");
  if (params.flag('restart')) return;
  throw new Error("can't migrate running container without --online or --restart");
}

function requireReplicaOn({ datacenter }: Call, { vmid }: Guest, target: string): void {
  const targets = replicationJobsOf(datacenter, vmid).map(
    (id) => datacenter.replicationJobs.get(id)?.target,
  );
  if (targets.length === 0 || targets.includes(target)) return;
  throw new Error(
    `Cannot live-migrate replicated VM to node '${target}' - not a replication target. Use 'force' to override.`,
  );
}

function migrate(call: Call, kind: GuestKind): Task {
  const { datacenter, params } = call;
  const target = params.text('target');
  if (target === call.host) throw badParameters({ target: 'target is local node.' });
  datacenter.requireQuorum();
  datacenter.member(target);
  const guest = guestOf(call, kind);
  refuseEarly(call, guest);
  if (kind === 'qemu' && isRunning(guest)) requireReplicaOn(call, guest, target);
  const isManaged = isHaManaged(datacenter, guest);
  const plan = {
    datacenter,
    guest,
    target,
    isLive: kind === 'qemu' && isRunning(guest),
    withLocalDisks: isManaged || params.flag('with-local-disks'),
    mapStorage: storageMapOf(call, guest, target),
  };

  async function work(task: Task): Promise<void> {
    const log = (line: string): void =>
      task.log(`${new Date().toISOString().slice(0, 19).replace('T', ' ')} ${line}`);
    try {
      (await datacenter.lockConfig(guest))();
      guestOf(call, kind);
      await move(call, { ...plan, task, log });
    } catch (error) {
      log(`ERROR: migration aborted: ${messageOf(error)}`);
      throw new Error('migration aborted');
    }
    log('migration finished successfully');
  }
  const id = guest.vmid;
  if (!isManaged)
    return call.startTask({ type: kind === 'qemu' ? 'qmigrate' : 'vzmigrate', id, work });
  return call.startTask({
    type: 'hamigrate',
    id,
    async work(task) {
      task.log(`Requesting HA migration for ${labelOf(guest)} to node ${target}`);
      void call.haManager.migrate(guest, work);
    },
  });
}

function preconditions(call: Call): object {
  const { datacenter } = call;
  const guest = guestOf(call, 'qemu');
  requireUnlocked(guest);
  const others = [...datacenter.hosts.keys()].filter((host) => host !== guest.host);
  const missingOn = (host: string): string[] =>
    [...new Set(storagesOf(guest))].filter((id) => !datacenter.storage(id).isEnabledOn(host));
  const obstacles = others.map((host): [string, object] => {
    const missing = missingOn(host);
    return [host, missing.length > 0 ? { unavailable_storages: missing } : {}];
  });
  const mapped = devicesOf(guest).filter(([, mapping]) => mapping);
  return {
    running: Number(isRunning(guest)),
    allowed_nodes: others.filter((host) => missingOn(host).length === 0),
    not_allowed_nodes: Object.fromEntries(obstacles),
    local_disks: localVolumesOf(datacenter, guest).map(({ volume, isCdrom, isAttached }) => ({
      volid: volume.volid,
      size: volume.sizeBytes,
      cdrom: Number(isCdrom),
      is_attached: Number(isAttached),
    })),
    local_resources: devicesOf(guest).map(([key]) => key),
    'mapped-resources': mapped.map(([key]) => key),
    'mapped-resource-info': Object.fromEntries(mapped.map(([key, name]) => [key, { name }])),
    ...(datacenter.pve === 9 && { 'has-dbus-vmstate': 1 }),
  };
}

function containerPreconditions(call: Call): object {
  const guest = guestOf(call, 'lxc');
  requireUnlocked(guest);
  return {
    running: Number(isRunning(guest)),
    'allowed-nodes': [...call.datacenter.hosts.keys()].filter((host) => host !== guest.host),
    'not-allowed-nodes': {},
  };
}

const needs: Route['needs'] = ['/vms/{vmid}', 'VM.Migrate'];

export function migrationRoutes(pve: PveVersion): Route[] {
  const path = (kind: GuestKind): string => `/nodes/{node}/${kind}/{vmid}/migrate`;
  const forContainers: Route = {
    method: 'GET',
    path: path('lxc'),
    needs,
    handle: containerPreconditions,
  };
  return [
    { method: 'GET', path: path('qemu'), needs, handle: preconditions },
    ...(pve === 9 ? [forContainers] : []),
    ...(['qemu', 'lxc'] as const).map((kind): Route => ({
      method: 'POST',
      path: path(kind),
      needs,
      handle: (call) => migrate(call, kind),
    })),
  ];
}

import type { Host } from '../model/datacenter';
import { cpuCountOf, isRunning, type Guest } from '../model/guest';
import { haStateOf } from '../model/guestJobs';
import { guestLoad, hostDiskBytes, hostLoad } from '../model/load';
import { isReporting, type GuestReport } from '../model/statusDaemon';
import type { Storage } from '../model/storage';
import type { Call } from './route';

function hasReport(host: Host): boolean {
  return isReporting(host) || host.failedJustNow === true;
}

export function hostRow({ caller, datacenter }: Call, host: Host): object {
  const row = { id: `node/${host.name}`, node: host.name, type: 'node' };
  if (!hasReport(host)) return { ...row, status: host.online ? 'unknown' : 'offline' };
  const reported = { ...row, status: host.online ? 'online' : 'offline', level: '' };
  if (!caller.may(`/nodes/${host.name}`, 'Sys.Audit')) return reported;
  const limits = { maxcpu: host.cpus, maxmem: host.memoryBytes, maxdisk: hostDiskBytes };
  return { ...reported, ...limits, ...(host.online && hostLoad(datacenter, host)) };
}

export function guestRow(call: Call, guest: Guest, report: GuestReport | undefined): object {
  const { vmid, kind, host, pool, config } = guest;
  const row = {
    id: `${kind}/${vmid}`,
    vmid,
    node: host,
    type: kind,
    status: 'unknown',
    lock: config.lock,
    tags: config.tags,
    hastate: call.haManager.migrating.has(vmid) ? 'migrate' : haStateOf(call.datacenter, guest),
    pool: pool && call.caller.may(`/pool/${pool}`, 'Pool.Audit') ? pool : undefined,
  };
  if (!report) return row;
  const load = guestLoad(guest, report.status !== 'stopped');
  const memhost = call.datacenter.pve === 9 ? load.mem : undefined;
  return Object.assign(row, report, load, { maxcpu: cpuCountOf(guest), memhost });
}

export function storageRow(storage: Storage, host: Host): object {
  const usage = { disk: storage.usedBytes(host.name), maxdisk: storage.capacityBytes };
  return {
    id: `storage/${host.name}/${storage.id}`,
    storage: storage.id,
    node: host.name,
    type: 'storage',
    plugintype: storage.type,
    shared: Number(storage.shared),
    content: storage.content.join(','),
    ...(hasReport(host) ? { status: 'available', ...usage } : { status: 'unknown' }),
  };
}

/** The total load of the pool's running guests. Undefined if none is running. */
function poolLoad({ datacenter }: Call, pool: string): object | undefined {
  const loads = [...datacenter.guests.values()]
    .filter((guest) => guest.pool === pool && isRunning(guest))
    .map((guest) => ({ ...guestLoad(guest, true), maxcpu: cpuCountOf(guest) }));
  if (loads.length === 0) return undefined;
  const sum = (key: 'mem' | 'maxmem' | 'maxcpu'): number =>
    loads.reduce((total, load) => total + load[key], 0);
  const busyCpus = loads.reduce((total, { cpu, maxcpu }) => total + cpu * maxcpu, 0);
  return {
    uptime: Math.max(...loads.map(({ uptime }) => uptime)),
    mem: sum('mem'),
    maxmem: sum('maxmem'),
    maxcpu: sum('maxcpu'),
    cpu: busyCpus / sum('maxcpu'),
  };
}

function poolRows(call: Call): object[] {
  const { caller, datacenter } = call;
  return [...datacenter.pools.keys()]
    .filter((pool) => caller.may(`/pool/${pool}`, 'Pool.Audit'))
    .map((pool) => ({ id: `/pool/${pool}`, pool, type: 'pool', ...poolLoad(call, pool) }));
}

function guestRows(call: Call): object[] {
  const reports = call.statusDaemon.read();
  return [...call.datacenter.guests.values()]
    .filter((guest) => call.caller.may(`/vms/${guest.vmid}`, 'VM.Audit'))
    .map((guest) => guestRow(call, guest, reports.get(guest.vmid)));
}

function hostRows(call: Call): object[] {
  const hosts = [...call.datacenter.hosts.values()];
  return hosts.map((host) => ({ ...hostRow(call, host), 'cgroup-mode': 2 }));
}

function storageRows({ caller, datacenter }: Call): object[] {
  const hosts = [...datacenter.hosts.values()];
  return [...datacenter.storages.values()]
    .filter((storage) => caller.may(`/storage/${storage.id}`, 'Datastore.Audit'))
    .flatMap((storage) =>
      hosts
        .filter(({ name }) => storage.isEnabledOn(name))
        .map((host) => storageRow(storage, host)),
    );
}

function zoneRows({ caller, datacenter }: Call): object[] {
  const zone = 'localnetwork';
  if (!caller.may(`/sdn/zones/${zone}`, 'SDN.Audit')) return [];
  return [...datacenter.hosts.keys()].map((node) => ({
    node,
    status: 'ok',
    ...(datacenter.pve === 8
      ? { id: `sdn/${node}/${zone}`, type: 'sdn', sdn: zone }
      : {
          id: `network/${node}/zone/${zone}`,
          type: 'network',
          'network-type': 'zone',
          network: zone,
        }),
  }));
}

export function listResources(call: Call): object[] {
  const zoneType = call.datacenter.pve === 8 ? 'sdn' : 'network';
  const sections = {
    pool: poolRows,
    vm: guestRows,
    node: hostRows,
    storage: storageRows,
    [zoneType]: zoneRows,
  };
  const wanted = call.params.optional('type');
  return Object.entries(sections).flatMap(([type, rows]) =>
    (wanted ?? type) === type ? rows(call) : [],
  );
}

import {
  cpuCountOf,
  digestOf,
  isRunning,
  nameOf,
  runStateOf,
  snapshotOf,
  statusOf,
} from '../model/guest';
import type { Guest, GuestKind } from '../model/guest';
import { haIdOf, haStateOf, isHaManaged } from '../model/guestJobs';
import { guestLoad } from '../model/load';
import { isTrue, MiB, parseProperties } from '../model/values';
import { containerInterfaces } from './lxc/interfaces';
import { guestOf, type Call, type Route } from './route';

const numericKeys = new Set([
  ...['acpi', 'autostart', 'balloon', 'ciupgrade', 'console', 'cores', 'cpuunits', 'freeze', 'kvm'],
  ...['localtime', 'numa', 'onboot', 'protection', 'reboot', 'shares', 'sockets', 'swap', 'tablet'],
  ...['snaptime', 'template', 'tty', 'unprivileged', 'vcpus'],
]);

export function hasAgent({ config }: Guest): boolean {
  return isTrue(parseProperties(config.agent, 'enabled').enabled);
}

/** A VM's `memory` is a property string. A container's `memory` is a number. */
function shown({ kind }: Guest, key: string, value: string): string | number {
  if (key === 'cipassword') return '**********';
  return numericKeys.has(key) || (key === 'memory' && kind === 'lxc') ? Number(value) : value;
}

/** Unless the call sets `current`, pending values are shown as if they had taken effect. */
function readConfig(call: Call, guest: Guest): object {
  const snapshot = call.params.optional('snapshot');
  const { config, rawKeys } = snapshot ? snapshotOf(guest, snapshot) : guest;
  const values = snapshot || call.params.flag('current') ? config : { ...config, ...guest.pending };
  const entries = Object.entries(values).flatMap(([key, value]) =>
    value === null ? [] : [[key, shown(guest, key, value)] as const],
  );
  return { ...Object.fromEntries(entries), lxc: rawKeys, digest: digestOf(guest) };
}

function readPending(guest: Guest): object[] {
  const rows = Object.keys({ ...guest.config, ...guest.pending }).map((key) => {
    const { [key]: value } = guest.config;
    const { [key]: pending } = guest.pending;
    return {
      key,
      value: value && shown(guest, key, value),
      pending: pending ? shown(guest, key, pending) : undefined,
      delete: pending === null ? 1 : undefined,
    };
  });
  return [...rows, { key: 'digest', value: digestOf(guest) }];
}

/** A VM's disk I/O counters come from its QEMU process, so a stopped VM has none. */
function vmLoadOf(guest: Guest, { datacenter }: Call): object {
  const { diskread, diskwrite, ...load } = guestLoad(guest, isRunning(guest));
  return {
    ...load,
    ...(isRunning(guest) && { diskread, diskwrite }),
    memhost: datacenter.pve === 9 ? load.mem : undefined,
  };
}

function summaryOf(guest: Guest, call: Call): object {
  const { vmid, kind, config } = guest;
  const container = { type: 'lxc', swap: 0, maxswap: Number(config.swap ?? 512) * MiB };
  return {
    vmid,
    name: nameOf(guest),
    status: statusOf(guest),
    cpus: cpuCountOf(guest),
    ...(kind === 'qemu' ? vmLoadOf(guest, call) : guestLoad(guest, isRunning(guest))),
    pid: isRunning(guest) ? 2000 + (vmid % 60_000) + 60_000 * (guest.starts ?? 0) : undefined,
    tags: config.tags,
    lock: config.lock,
    template: config.template === '1' ? 1 : undefined,
    ...(kind === 'lxc' ? container : { serial: config.serial0 ? 1 : undefined }),
  };
}

function haStatusOf(guest: Guest, { datacenter }: Call): object {
  if (!isHaManaged(datacenter, guest)) return { managed: 0 };
  const group = datacenter.haResources.get(haIdOf(guest))?.group;
  return { managed: 1, state: haStateOf(datacenter, guest), group };
}

function readStatus(guest: Guest, call: Call): object {
  const { clipboard = call.datacenter.pve === 9 ? null : undefined } = parseProperties(
    guest.config.vga,
    'type',
  );
  const vm = { qmpstatus: runStateOf(guest), agent: hasAgent(guest) ? 1 : undefined, clipboard };
  const summary = summaryOf(guest, call);
  return { ...summary, ha: haStatusOf(guest, call), ...(guest.kind === 'qemu' && vm) };
}

function view(kind: GuestKind, name: string, read: (guest: Guest, call: Call) => unknown): Route {
  return {
    method: 'GET',
    path: `/nodes/{node}/${kind}/{vmid}/${name}`,
    needs: ['/vms/{vmid}', 'VM.Audit'],
    handle: (call) => read(guestOf(call, kind), call),
  };
}

function viewsOf(kind: GuestKind): Route[] {
  const list = (call: Call): object[] =>
    call.datacenter
      .guestsOn(call.host)
      .filter((guest) => guest.kind === kind && call.caller.may(`/vms/${guest.vmid}`, 'VM.Audit'))
      .map((guest) => summaryOf(guest, call));
  return [
    { method: 'GET', path: `/nodes/{node}/${kind}`, handle: list },
    view(kind, 'config', (guest, call) => readConfig(call, guest)),
    view(kind, 'pending', readPending),
    view(kind, 'status/current', readStatus),
  ];
}

export const guestViewRoutes: Route[] = [
  ...viewsOf('qemu'),
  ...viewsOf('lxc'),
  view('lxc', 'interfaces', containerInterfaces),
];

/** The plan as a picture: a column for each host. */
import type { HostView, MachineView } from '../src/extension/panel/protocol';
import { sumOf } from '../src/support/collections';
import { formatBytes, MIB, plural } from '../src/support/format';
import { mark } from './changes';
import { tag, type Tag } from './dom';
import { percent, roleInWords, section } from './parts';

/** Beyond this many machines, each gets two lines instead of three. */
const MAX_ROOMY_MACHINES = 12;

function machineCard(machine: MachineView, isDense: boolean): Tag {
  const { name, action, role, type, vmid, address = 'DHCP', cpu, diskGiB, storage } = machine;
  const memory = formatBytes(machine.memoryMiB * MIB);
  const guest = `${type.toUpperCase()} ${vmid}`;
  const lines = [
    [roleInWords(role), guest, address],
    [plural(cpu, 'CPU'), memory, `${diskGiB} GiB on ${storage}`],
  ].map((facts) => facts.join(' · '));
  const shown = isDense ? [[guest, address, memory].join(' · ')] : lines;
  return tag(
    'li',
    {
      key: `${name} ${action}`,
      class: `machine ${action}`,
      attributes: { title: lines.join('\n') },
    },
    tag('div', 'spread', tag('strong', '', name), mark(action)),
    shown.map((line) => tag('div', 'facts', line)),
  );
}

function memoryMeter({ memory, online }: HostView): Tag {
  if (!memory) return tag('p', 'facts', online ? 'Memory usage requires Sys.Audit' : 'Offline');
  const { total, before, after } = memory;
  const change = before === after ? '' : ` → ${formatBytes(after)}`;
  const text = `${formatBytes(before)}${change} of ${formatBytes(total)}`;
  const label = `Memory: ${formatBytes(before)} before, ${formatBytes(after)} after, of ${formatBytes(total)}`;
  const variables = {
    '--kept': percent(Math.min(before, after), total),
    '--changed': percent(Math.abs(after - before), total),
  };
  const trend = after < before ? 'delete' : 'create';
  return tag(
    'div',
    { class: 'memory', attributes: { role: 'img', 'aria-label': label } },
    tag('div', { class: `meter ${after > total ? 'over' : trend}`, variables }),
    tag('div', 'facts spread', tag('span', '', 'Memory'), tag('span', '', text)),
  );
}

function hostColumn(host: HostView, isDense: boolean): Tag {
  const { name, machines } = host;
  // A machine that is replaced has two cards.
  const { size } = new Set(machines.map((machine) => machine.name));
  const count = size > 0 ? plural(size, 'machine') : 'not used';
  const cards = machines.map((machine) => machineCard(machine, isDense));
  return tag(
    'div',
    { key: name, class: 'host', attributes: { role: 'group', 'aria-label': `Host ${name}` } },
    tag('div', 'spread', tag('h3', '', name), tag('span', 'facts', count)),
    memoryMeter(host),
    cards.length > 0 && tag('ul', '', cards),
  );
}

export function isCrowded(hosts: HostView[]): boolean {
  return sumOf(hosts, ({ machines }) => machines.length) > MAX_ROOMY_MACHINES;
}

export function hostColumns(hosts: HostView[]): Tag {
  const isDense = isCrowded(hosts);
  const columns = hosts.map((host) => hostColumn(host, isDense));
  return section('Hosts', tag('div', 'hosts', columns));
}

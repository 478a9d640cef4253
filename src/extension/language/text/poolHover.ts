/** The Markdown hover for a pool: its machines, and where each of their settings comes from. */
import type { PreviewedMachine } from '../../../operations/preview/preview';
import type { MachineSettings, Span, SpecPath } from '../../../spec/model';
import { formatPath } from '../../../spec/problems';
import { groupBy } from '../../../support/collections';
import { formatBytes, listInWords, MIB, plural } from '../../../support/format';
import { printable } from '../../../support/lines';
import type { Position, SpecText } from './specText';

const MAX_ROWS = 12;
const MAX_NAMES = 3;
const SIZE_KEYS = ['count', 'hosts', 'machines'];

type Describe = (settings: MachineSettings) => string | number | boolean | undefined;

/** These are always shown, and the others only where the spec sets them. */
const BASICS = ['type', 'cpu', 'memory', 'disk', 'storage'];

const SETTINGS: [written: string, key: keyof MachineSettings, Describe][] = [
  ['type', 'type', ({ type }) => type],
  ['cpu', 'cpu', ({ cpu }) => cpu],
  ['memory', 'memoryMiB', ({ memoryMiB }) => formatBytes(memoryMiB * MIB)],
  ['disk', 'diskGiB', ({ diskGiB }) => `${diskGiB} GiB`],
  ['storage', 'storage', ({ storage }) => storage],
  ['cpuType', 'cpuType', ({ cpuType }) => cpuType],
  ['arch', 'arch', ({ arch }) => arch],
  [
    'image',
    'image',
    ({ image }) =>
      image &&
      ('url' in image ? image.url.replace(/\?.*/, '') : Object.values<string | number>(image)[0]),
  ],
  [
    'extraDisks',
    'extraDisks',
    ({ extraDisks }) => extraDisks.map(({ sizeGiB }) => `${sizeGiB} GiB`).join(', '),
  ],
  ['pci', 'pci', ({ pci }) => pci.join(', ')],
  ['packages', 'packages', ({ packages }) => packages.join(', ')],
  ['cloudInit', 'cloudInit', ({ cloudInit }) => Object.keys(cloudInit).join(', ')],
  ['startOnBoot', 'startOnBoot', ({ startOnBoot }) => startOnBoot],
  [
    'labels',
    'labels',
    ({ labels }) =>
      Object.entries(labels)
        .map((label) => label.join('='))
        .join(', '),
  ],
  [
    'taints',
    'taints',
    ({ taints }) => taints.map(({ key, effect }) => `${key}:${effect}`).join(', '),
  ],
  ['tags', 'tags', ({ tags }) => tags.join(', ')],
];

export function escape(text: string): string {
  return printable(text)
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]()<>|!#&~$:@.]/g, '\\$&');
}

function table(heading: string[], rows: string[][]): string {
  const lines = [heading, heading.map(() => ':--'), ...rows.map((row) => row.map(escape))];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function machineRow({ machine, place }: PreviewedMachine): string[] {
  const { name, entry } = machine;
  const state = place ? (place.exists ? 'exists' : 'new') : '';
  const vmid = place?.vmid ?? entry.vmid ?? 'next free';
  const address = place?.address ?? machine.address ?? 'DHCP';
  return [name, place?.host ?? entry.host ?? 'any', address, String(vmid), state];
}

function settingRows(text: SpecText, machines: PreviewedMachine[]): string[][] {
  return SETTINGS.flatMap(([written, key, describe]) => {
    const values = machines.flatMap(({ machine: { name, entry }, place }) => {
      const origin = entry.origins[key];
      if (!origin && !BASICS.includes(written)) return [];
      const unwritten = key === 'storage' ? 'chosen for its host' : 'default';
      const from = origin
        ? `${formatPath(origin.slice(0, -1))}, ${text.lineOf(text.keySpan(origin))}`
        : unwritten;
      const value = String(
        describe(entry.settings) ?? (key === 'storage' ? place?.storage : undefined) ?? '',
      );
      return { name, value, from };
    });
    const groups = [...groupBy(values, ({ value, from }) => `${value} ${from}`).values()];
    return groups.slice(0, MAX_ROWS).map((group) => {
      const names = group.map(({ name }) => name);
      const whose = names.length > MAX_NAMES ? plural(names.length, 'machine') : listInWords(names);
      const [{ value, from }] = group;
      return [written, value, names.length === machines.length ? from : `${from}, for ${whose}`];
    });
  });
}

/** An entry's path is its pool's path followed by `count`, `hosts` or `machines`. */
function poolPathOf({ machine: { entry, role } }: PreviewedMachine): SpecPath {
  if (role === 'bootstrap') return entry.path;
  return entry.path.slice(0, entry.path.at(-1) === 'count' ? -1 : -2);
}

function hoveredKey(
  text: SpecText,
  pool: SpecPath,
  { line, character }: Position,
): Span | undefined {
  const paths = [pool, ...SIZE_KEYS.map((key) => [...pool, key])];
  const spans = paths
    .filter((path) => text.document.nodeAt(path))
    .map((path) => text.keySpan(path))
    .filter((span) => text.isOwn(span));
  return spans.find(
    (span) => span.line === line + 1 && span.column <= character + 1 && character < span.endColumn,
  );
}

/** `previewed` is what Proxmox adds: hosts, VMIDs, and the machines that exist. */
export function poolHoverAt(
  text: SpecText,
  position: Position,
  previewed: PreviewedMachine[] = [],
): { span: Span; markdown: string } | undefined {
  const all = previewed.length > 0 ? previewed : text.machines.map((machine) => ({ machine }));
  for (const machines of groupBy(all, ({ machine }) => machine.pool).values()) {
    const span = hoveredKey(text, poolPathOf(machines[0]), position);
    if (!span) continue;
    const hidden = machines.length - MAX_ROWS;
    const parts = [
      `**${plural(machines.length, 'machine')}**${previewed.length > 0 ? '' : ', as in a new cluster'}`,
      table(['Name', 'Host', 'Address', 'VMID', ''], machines.slice(0, MAX_ROWS).map(machineRow)),
      ...(hidden > 0 ? [`and ${hidden} more`] : []),
      table(['Setting', 'Value', 'From'], settingRows(text, machines)),
    ];
    return { span, markdown: parts.join('\n\n') };
  }
  return undefined;
}

/** Detects whether the cursor is on a value whose completions do not come from the schema. */
import { descriptors } from '../../../distributions/descriptors';
import { parseSpec } from '../../../distributions/parseSpec';
import type { OfferQuery } from '../../../operations/preview/offers';
import type { MachineEntry, Span, SpecPath } from '../../../spec/model';
import type { ParsedSpec } from '../../../spec/parse';
import { valueAt } from './cursor';
import type { Position, SpecText } from './specText';

const BOOTSTRAP = descriptors.flatMap(({ name, bootstrapKey }) =>
  bootstrapKey ? `${name}/${bootstrapKey}` : [],
);
const POOL_PATH = ['controlPlane|workers/[^/]+|api/haproxy|datastore/postgres', ...BOOTSTRAP].join(
  '|',
);
const MACHINE = [`(${POOL_PATH})/machines`, ...BOOTSTRAP].join('|');
const SETTINGS = `defaults|${POOL_PATH}|${MACHINE}`;

export type VersionKind = 'version' | 'kubernetesVersion' | 'addonVersion';
type Kind = OfferQuery['kind'] | VersionKind | 'connection' | 'networkName' | 'addonName';

/** Paths without their list indexes. */
const PATHS: [Kind, string][] = [
  ['host', `(${POOL_PATH})/hosts|(${MACHINE}|volumes/[^/]+)/host`],
  ['diskStorage', `((${SETTINGS})(/extraDisks)?|volumes/[^/]+)/storage`],
  ['fileStorage', 'proxmox/fileStorage'],
  ['bridge', '(network|networks/[^/]+)/bridge'],
  ['template', `(${SETTINGS})/image/template`],
  ['imageFile', `(${SETTINGS})/image/file`],
  ['pci', `(${SETTINGS})/pci`],
  ['pool', 'proxmox/pool'],
  ['vmid', `(${MACHINE})/vmid|proxmox/(firstVmid|volumeVmid)`],
  ['connection', 'proxmox/connection'],
  ['networkName', `(${SETTINGS})/(network|nics)`],
  ['addonName', 'addons/([^/]+|(secrets|charts)/[^/]+)/after'],
  ['version', 'version'],
  ['kubernetesVersion', `(${descriptors.map(({ name }) => name).join('|')})/kubernetesVersion`],
  ['addonVersion', 'addons/[^/]+/version'],
];

export interface Slot extends Omit<OfferQuery, 'kind'> {
  kind: Kind;
  path: SpecPath;
  /** What a completion replaces. */
  span: Span;
  isQuoted: boolean;
}

function keysOf(path: SpecPath): string {
  return path.filter((part) => typeof part === 'string').join('/');
}

export function slotKindAt(path: SpecPath): Kind | undefined {
  return PATHS.find(([, pattern]) => new RegExp(`^(${pattern})$`).test(keysOf(path)))?.[0];
}

function startsWith(path: SpecPath, start: SpecPath | undefined): boolean {
  return start !== undefined && start.every((part, index) => part === path[index]);
}

/** The machines that the value at `path` applies to, excluding those that override it. */
function reachedBy(path: SpecPath, entries: MachineEntry[]): MachineEntry[] {
  if (path[0] === 'network' || path[0] === 'proxmox') return entries;
  if (path[0] === 'networks')
    return entries.filter(({ settings }) =>
      [settings.network, ...settings.nics].includes(String(path[1])),
    );
  return entries.filter(({ origins }) =>
    Object.values(origins).some((origin) => startsWith(path, origin)),
  );
}

function circumstances(
  { machines, document }: ParsedSpec,
  path: SpecPath,
): Omit<OfferQuery, 'kind'> {
  const entries = machines.map(({ entry }) => entry);
  const reached = reachedBy(path, entries);
  const types = new Set(reached.map(({ settings }) => settings.type));
  const volumeHost =
    path[0] === 'volumes' ? document.nodeAt([...path.slice(0, 2), 'host']) : undefined;
  return {
    hosts:
      volumeHost?.kind === 'scalar'
        ? [volumeHost.text]
        : [...new Set(reached.flatMap(({ host }) => host ?? []))],
    types: types.size > 0 ? [...types] : ['vm'],
    vmids: entries.flatMap(({ vmid }) => vmid ?? []),
  };
}

export function slotAt(text: SpecText, position: Position): Slot | undefined {
  const cursor = valueAt(text, position);
  if (!cursor) return undefined;
  const { path, span, isQuoted, completed } = cursor;
  const kind = slotKindAt(path);
  if (!kind) return undefined;
  // Parse with a placeholder value, to find out which machines the value applies to.
  const parsed = parseSpec(completed, text.document.sources.origin);
  return { kind, path, span, isQuoted, ...circumstances(parsed, path) };
}

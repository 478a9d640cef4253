/** Finds out whether the cursor is on a value that Proxmox has candidates for. */
import { descriptors } from '../../../distributions/descriptors';
import { parseSpec } from '../../../distributions/parseSpec';
import type { OfferQuery } from '../../../operations/preview/offers';
import type { MachineEntry, Span, SpecPath } from '../../../spec/model';
import { SpecDocument } from '../../../spec/yaml/document';
import type { ScalarNode, TreeNode } from '../../../spec/yaml/tree';
import type { Position, SpecText } from './specText';

// Put at the cursor, so that a value that is still empty has a place in the tree.
const MARKER = 'slipwaycursor';

const BOOTSTRAP = descriptors.flatMap(({ name, bootstrapKey }) =>
  bootstrapKey ? `${name}/${bootstrapKey}` : [],
);
const POOL_PATH = ['controlPlane|workers/[^/]+|api/haproxy|datastore/postgres', ...BOOTSTRAP].join(
  '|',
);
const MACHINE = [`(${POOL_PATH})/machines`, ...BOOTSTRAP].join('|');
const SETTINGS = `defaults|${POOL_PATH}|${MACHINE}`;

type Kind = OfferQuery['kind'] | 'connection';

/** Paths without their list indexes. */
const PATHS: [Kind, string][] = [
  ['host', `(${POOL_PATH})/hosts|(${MACHINE}|volumes/[^/]+)/host`],
  ['diskStorage', `((${SETTINGS})(/extraDisks)?|volumes/[^/]+)/storage`],
  ['fileStorage', 'proxmox/fileStorage'],
  ['bridge', 'network/bridge'],
  ['template', `(${SETTINGS})/image/template`],
  ['pci', `(${SETTINGS})/pci`],
  ['pool', 'proxmox/pool'],
  ['vmid', `(${MACHINE})/vmid|proxmox/(firstVmid|volumeVmid)`],
  ['connection', 'proxmox/connection'],
];

export interface Slot extends Omit<OfferQuery, 'kind'> {
  kind: Kind;
  /** What a completion replaces. */
  span: Span;
  isQuoted: boolean;
}

interface Marked {
  path: SpecPath;
  node: ScalarNode;
}

function findMarker(node: TreeNode, path: SpecPath): Marked | undefined {
  if (node.kind === 'scalar') return node.text.includes(MARKER) ? { path, node } : undefined;
  const children: [string | number, TreeNode][] =
    node.kind === 'list'
      ? [...node.items.entries()]
      : [...node.entries].map(([key, entry]) => [key, entry.node]);
  for (const [part, child] of children) {
    const found = findMarker(child, [...path, part]);
    if (found) return found;
  }
  return undefined;
}

function startsWith(path: SpecPath, start: SpecPath | undefined): boolean {
  return start !== undefined && start.every((part, index) => part === path[index]);
}

/** The machines that the value at `path` reaches: not those with a nearer one of their own. */
function reachedBy(path: SpecPath, entries: MachineEntry[]): MachineEntry[] {
  if (path[0] === 'network' || path[0] === 'proxmox') return entries;
  return entries.filter(({ origins }) =>
    Object.values(origins).some((origin) => startsWith(path, origin)),
  );
}

function circumstances(source: string, path: SpecPath): Omit<OfferQuery, 'kind'> {
  const entries = parseSpec(source).machines.map(({ entry }) => entry);
  const reached = reachedBy(path, entries);
  const types = new Set(reached.map(({ settings }) => settings.type));
  const volumeHost =
    path[0] === 'volumes'
      ? new SpecDocument(source).nodeAt([...path.slice(0, 2), 'host'])
      : undefined;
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
  const offset = text.offsetAt(position);
  const source = text.source.slice(0, offset) + MARKER + text.source.slice(offset);
  const { root } = new SpecDocument(source);
  const marked = root && findMarker(root, []);
  if (!marked) return undefined;
  const keys = marked.path.filter((part) => typeof part === 'string').join('/');
  const [kind] = PATHS.find(([, pattern]) => new RegExp(`^(${pattern})$`).test(keys)) ?? [];
  const [start, end] = marked.node.at;
  const written = source.slice(start, end);
  if (!kind || written.includes('\n') || !written.includes(MARKER)) return undefined;

  const quote = /^(["']).*\1$/.test(written) ? 1 : 0;
  // With a value that reads well in its place, the machines say whom it is for.
  const completed = source.slice(0, start) + MARKER + source.slice(end);
  return {
    kind,
    span: text.document.spanOf([start + quote, end - MARKER.length - quote]),
    isQuoted: quote > 0,
    ...circumstances(completed, marked.path),
  };
}

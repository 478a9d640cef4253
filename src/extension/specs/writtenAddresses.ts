/** The addresses written in a spec. They can be read even while the spec has other errors. */
import * as z from 'zod';
import { isSubnetEdge } from '../../spec/addresses';
import type { SpecDocument } from '../../spec/files/document';
import type { SpecPath } from '../../spec/model';
import type { ParsedSpec } from '../../spec/parse';
import { notesOf } from '../../spec/schema/builders';
import type { TreeNode } from '../../spec/yaml/tree';

const KEYS = ['address', 'addresses', 'gateway', 'dns'];

export interface WrittenBlock {
  path: SpecPath;
  /** One address, a subnet or a range. */
  block: string;
  /** Set if the value is written with its subnet's prefix length. */
  prefix?: number;
  /** The machines' range is their entire subnet, so it does not show which addresses are in use. */
  isWholeSubnet?: boolean;
}

/** The shapes that the schemas of those keys parse a value into. */
const readValue = z.union([
  z.string().transform((block) => ({ block })),
  z
    .object({ address: z.string(), prefix: z.number().optional() })
    .transform(({ address, prefix }) => ({ block: address, prefix })),
  z
    .object({ first: z.string(), last: z.string(), prefix: z.number().optional() })
    .transform(({ first, last, prefix }) => ({
      block: `${first}-${last}`,
      prefix,
      isWholeSubnet: prefix !== undefined && isSubnetEdge(first, prefix),
    })),
]);

function blocksIn(document: SpecDocument, node: TreeNode, path: SpecPath): WrittenBlock[] {
  if (node.kind === 'map')
    return [...node.entries].flatMap(([key, entry]) =>
      blocksIn(document, entry.node, [...path, key]),
    );
  if (node.kind === 'list')
    return node.items.flatMap((item, index) => blocksIn(document, item, [...path, index]));

  const keyPath = typeof path.at(-1) === 'number' ? path.slice(0, -1) : path;
  // Raw settings have no definition, and in a map such as `labels` a key may have any name.
  const isOurs =
    KEYS.includes(String(keyPath.at(-1))) &&
    !(document.schemaAt(keyPath.slice(0, -1)) instanceof z.ZodRecord);
  const schema = isOurs ? document.schemaAt(keyPath) : undefined;
  if (!schema) return [];
  const item = schema instanceof z.ZodArray ? schema.element : (notesOf(schema).listOf ?? schema);
  const read = readValue.safeParse(z.safeParse(item, node.text).data).data;
  return read ? [{ path, ...read }] : [];
}

export function writtenBlocks(document: SpecDocument): WrittenBlock[] {
  return document.root ? blocksIn(document, document.root, []) : [];
}

/** All blocks that a new address must avoid. */
export function blocksTakenBy(spec: Pick<ParsedSpec, 'document' | 'machines'>): string[] {
  const ranges = writtenBlocks(spec.document).filter(({ isWholeSubnet }) => !isWholeSubnet);
  return [
    ...ranges.map(({ block }) => block),
    ...spec.machines.flatMap(({ address }) => address ?? []),
  ];
}

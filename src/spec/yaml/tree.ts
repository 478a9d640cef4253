import { isAlias, isMap, isScalar, isSeq } from 'yaml';
import type { Alias, ParsedNode, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import { formatBytes } from '../../support/format';
import { MAX_ALIAS_BYTES, MAX_DEPTH } from '../limits';
import type { Problem, SpecPath } from '../model';
import { error, formatPath } from '../problems';

/** Start and end. Offsets continue across a spec's files, so an offset also identifies its file. */
export type Offsets = readonly [number, number];

interface NodeBase {
  at: Offsets;
  /** The approximate size of the node's text with its aliases expanded. */
  weight: number;
  height: number;
}

export interface ScalarNode extends NodeBase {
  kind: 'scalar';
  /** The source text, which preserves values such as `1.30` and `0644`. */
  text: string;
  /** As YAML 1.2 reads it. */
  value: unknown;
  /** Neither quoted nor tagged, so YAML inferred its type. */
  plain: boolean;
}

interface ListNode extends NodeBase {
  kind: 'list';
  items: TreeNode[];
}

export interface MapEntry {
  keyAt: Offsets;
  node: TreeNode;
}

export interface MapNode extends NodeBase {
  kind: 'map';
  entries: Map<string, MapEntry>;
}

/** A YAML node with aliases and merge keys resolved. */
export type TreeNode = ScalarNode | ListNode | MapNode;

export interface PlacedProblem {
  problem: Problem;
  at: Offsets;
}

/** The file cannot be read any further. */
export class UnreadableError extends Error {
  constructor(
    message: string,
    readonly at: Offsets,
  ) {
    super(message);
  }
}

export const TOO_DEEP = `The file is nested more than ${MAX_DEPTH} levels deep, which is the limit.`;
const STANDARD_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)$/;
const NODE_WEIGHT = 4;

export function isEmpty(node: TreeNode): boolean {
  return node.kind === 'scalar' && node.value === null;
}

/** `null` or `~`, and not merely a key without a value. */
export function isWrittenNull(node: TreeNode): boolean {
  return node.kind === 'scalar' && node.value === null && node.text !== '';
}

interface Followed {
  node?: TreeNode;
  /** The position of the key, or of its nearest ancestor's key if the path is missing. */
  at: Offsets;
}

export function follow(root: TreeNode | undefined, path: SpecPath): Followed {
  let node = root;
  let at: Offsets = node?.at ?? [0, 0];
  for (const part of path) {
    if (typeof part === 'string') {
      const entry = node?.kind === 'map' ? node.entries.get(part) : undefined;
      if (!entry) return { at };
      [node, at] = [entry.node, entry.keyAt];
    } else if (node?.kind === 'list') {
      const item = node.items[part];
      if (!item) return { at };
      [node, at] = [item, item.at];
    }
    // Otherwise this node is a single item that was written without a list.
  }
  return { node, at };
}

function emptyNode(at: Offsets): ScalarNode {
  return { kind: 'scalar', text: '', value: null, plain: true, at, weight: NODE_WEIGHT, height: 0 };
}

function measure(children: TreeNode[], keys: string[] = []): Omit<NodeBase, 'at'> {
  const keyWeight = keys.reduce((sum, key) => sum + key.length, NODE_WEIGHT);
  return {
    weight: children.reduce((sum, child) => sum + child.weight, keyWeight),
    height: 1 + children.reduce((most, child) => Math.max(most, child.height), 0),
  };
}

export class TreeBuilder {
  readonly problems: PlacedProblem[] = [];
  private readonly anchors = new Map<string, TreeNode>();
  private aliasWeight = 0;

  /** `start` is the offset of the text's first character. */
  constructor(private readonly start: number) {}

  /** An anchor is valid only within its own document. */
  buildAll(documents: (ParsedNode | null)[]): TreeNode[] {
    return (documents.length > 0 ? documents : [null]).map((contents) => {
      this.anchors.clear();
      return this.build(contents);
    });
  }

  private build(source: ParsedNode | null, path: SpecPath = [], near?: Offsets): TreeNode {
    if (!source) return emptyNode(near ?? [this.start, this.start]);
    const at: Offsets = [this.start + source.range[0], this.start + source.range[1]];
    if (path.length > MAX_DEPTH) throw new UnreadableError(TOO_DEEP, at);
    if (isAlias(source)) return this.alias(source, path, at);

    if (source.tag && !STANDARD_TAG.test(source.tag)) {
      const message = 'YAML tags are not supported. Put a value that starts with "!" in quotes.';
      this.report(path, at, message);
    }
    let node: TreeNode;
    if (isMap(source)) node = this.map(source, path, at);
    else if (isSeq(source)) node = this.list(source, path, at);
    else node = this.scalar(source, at);
    if (source.anchor) this.anchors.set(source.anchor, node);
    return node;
  }

  private scalar({ source, value, type, tag }: Scalar.Parsed, at: Offsets): ScalarNode {
    const plain = type === 'PLAIN' && !tag;
    const weight = NODE_WEIGHT + source.length;
    return { kind: 'scalar', text: source, value, plain, at, weight, height: 0 };
  }

  private list(source: YAMLSeq.Parsed, path: SpecPath, at: Offsets): ListNode {
    const items = source.items.map((item, index) => this.build(item, [...path, index], at));
    return { kind: 'list', items, at, ...measure(items) };
  }

  private map(source: YAMLMap.Parsed, path: SpecPath, at: Offsets): MapNode {
    const entries = new Map<string, MapEntry>();
    const merged: TreeNode[] = [];
    for (const pair of source.items) {
      const key = this.build(pair.key, path, at);
      if (key.kind !== 'scalar') {
        const message = 'A key must be plain text. Put a value that starts with "{{" in quotes.';
        this.report(path, source.flow ? at : key.at, message);
      } else if (key.text === '__proto__') {
        this.report(path, key.at, '"__proto__" cannot be a key. Rename or remove it.');
      } else if (isScalar(pair.key) && key.plain && key.text === '<<') {
        merged.push(this.build(pair.value, path, key.at));
      } else {
        const node = this.build(pair.value, [...path, key.text], key.at);
        this.add(entries, key.text, { keyAt: key.at, node }, path);
      }
    }
    for (const node of merged) this.merge(entries, node, path);
    const children = [...entries.values()].map((entry) => entry.node);
    return { kind: 'map', entries, at, ...measure(children, [...entries.keys()]) };
  }

  private add(entries: MapNode['entries'], key: string, entry: MapEntry, parent: SpecPath): void {
    const first = entries.get(key);
    if (!first) {
      entries.set(key, entry);
      return;
    }
    const path = [...parent, key];
    const message = `${formatPath(path)} is written more than once. Remove or rename the duplicate key.`;
    this.report(path, first.keyAt, message);
    this.report(path, entry.keyAt, message);
  }

  private merge(entries: MapNode['entries'], source: TreeNode, path: SpecPath): void {
    for (const node of source.kind === 'list' ? source.items : [source]) {
      if (node.kind === 'map') {
        for (const [key, entry] of node.entries) if (!entries.has(key)) entries.set(key, entry);
      } else if (!isEmpty(node)) {
        this.report(path, node.at, '"<<" takes an alias of a map, such as "<<: *common".');
      }
    }
  }

  private alias(source: Alias.Parsed, path: SpecPath, at: Offsets): TreeNode {
    const target = this.anchors.get(source.source);
    if (!target) {
      const fix = 'Define it with "&" further up, or put a value that starts with "*" in quotes.';
      this.report(path, at, `This alias has no anchor. ${fix}`);
      return emptyNode(at);
    }
    if (path.length + target.height > MAX_DEPTH) throw new UnreadableError(TOO_DEEP, at);
    this.aliasWeight += target.weight;
    if (this.aliasWeight > MAX_ALIAS_BYTES) {
      const limit = formatBytes(MAX_ALIAS_BYTES);
      throw new UnreadableError(
        `The aliases expand to more than ${limit} of text, which is the limit. Use "defaults" for settings that machines share.`,
        at,
      );
    }
    return { ...target, at };
  }

  private report(path: SpecPath, at: Offsets, message: string): void {
    this.problems.push({ problem: error(path, message), at });
  }
}

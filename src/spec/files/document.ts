/** Merges a spec, its bases and its patch files into one tree, and maps paths back to lines. */
import { basename } from 'node:path';
import * as z from 'zod';
import { MAX_BASES, MAX_ITEMS } from '../limits';
import type { Span, SpecPath } from '../model';
import { error, formatPath } from '../problems';
import { childOf, notesOf, Refusal, type Notes } from '../schema/builders';
import { localPath } from '../schema/locations';
import type { YamlFile } from '../yaml/document';
import { follow, isEmpty } from '../yaml/tree';
import type { MapEntry, MapNode, Offsets, PlacedProblem, TreeNode } from '../yaml/tree';
import { Merger, merges } from './merge';
import { Sources, type OpenedFile, type SpecOrigin } from './sources';

/** An included file, and the place in the spec that refers to it. */
export interface Inclusion extends OpenedFile {
  path: SpecPath;
  at: Offsets;
}

const EXTENDS = 'extends';
const PATH = localPath();

/** These top-level keys only hold YAML anchors. */
export const EXTENSION_KEY = /^x-/;

/** The file path in a value. Undefined for a URL or an invalid path. */
function pathIn(node: TreeNode, prefix = ''): string | undefined {
  if (node.kind !== 'scalar' || isEmpty(node) || node.text.includes('://')) return undefined;
  const { text } = node;
  return PATH.safeParse(text.startsWith(prefix) ? text.slice(prefix.length) : text).data;
}

export class SpecDocument {
  readonly sources: Sources;
  /** Absent when the spec exceeds a limit. */
  readonly root: TreeNode | undefined;
  /** The merged content of the spec's bases. */
  readonly inherited: TreeNode | undefined;
  readonly inclusions: Inclusion[] = [];
  /** The problems found while merging the files. */
  readonly problems: PlacedProblem[] = [];
  /** A base could not be read, so a key that seems missing may be defined there. */
  lacksBase = false;
  private readonly merger = new Merger();

  constructor(
    private readonly definition: z.ZodObject,
    text: string,
    origin?: SpecOrigin,
  ) {
    this.sources = new Sources(text, origin);
    const [own] = this.sources.main.roots;
    if (own?.kind !== 'map') {
      this.root = own;
      return;
    }
    this.inherited = this.baseOf(own, origin ? [origin.realPath(origin.path)] : []);
    this.root = this.withFiles(definition, this.layOver(this.inherited, own), []);
    this.problems.push(...this.merger.problems);
  }

  /** The files whose problems are safe to show. */
  get files(): YamlFile[] {
    return [...new Set([this.sources.main, ...this.inclusions.map(({ file }) => file)])];
  }

  /** Whether a change to this file can change the spec. */
  usesFile(path: string): boolean {
    const isReached = this.inclusions.some(({ realPath }) => realPath === path);
    return isReached || this.sources.namedPaths.includes(path);
  }

  nodeAt(path: SpecPath): TreeNode | undefined {
    return follow(this.root, path).node;
  }

  /** Whether the spec's own map at this path is merged with that of its base. */
  mergesAt(path: SpecPath): boolean {
    const both = [this.inherited, this.sources.main.roots[0]].map(
      (root) => follow(root, path).node,
    );
    return both.every((node) => merges(this.schemaAt(path), node));
  }

  /** Undefined inside a raw config, and for an unknown key. */
  schemaAt(path: SpecPath): z.core.$ZodType | undefined {
    return path.reduce<z.core.$ZodType | undefined>(childOf, this.definition);
  }

  /**
   * Locates a one-line value, or else its key. For a missing path, locates the nearest ancestor.
   */
  offsetsOf(path: SpecPath, onKey = false): Offsets {
    const { node, at } = follow(this.root, path);
    const isShort = node?.kind === 'scalar' && !isEmpty(node) && !/\n/.test(this.textAt(node.at));
    return isShort && !onKey ? node.at : at;
  }

  spanOf(at: Offsets): Span {
    return this.sources.fileAt(at).spanOf(at);
  }

  textAt(at: Offsets): string {
    return this.sources.fileAt(at).textAt(at);
  }

  private layOver(base: TreeNode | undefined, own: MapNode): TreeNode {
    const kept = [...own.entries].filter(([key]) => key !== EXTENDS && !EXTENSION_KEY.test(key));
    const child = { ...own, entries: new Map(kept) };
    return own.entries.has(EXTENDS) ? this.merger.merge(this.definition, base, child, []) : child;
  }

  /** `chain` lists the real paths of the files from the spec up to this file. */
  private baseOf(child: MapNode, chain: string[]): TreeNode | undefined {
    const entry = child.entries.get(EXTENDS);
    if (!entry) return undefined;
    const at = isEmpty(entry.node) ? entry.keyAt : entry.node.at;
    const opened = this.openBase(entry, chain);
    if (opened instanceof Refusal) {
      this.problems.push({ problem: error([EXTENDS], opened.reason), at });
      this.lacksBase = true;
      return undefined;
    }
    this.inclusions.push({ ...opened, path: [EXTENDS], at });
    const [root] = opened.file.roots;
    if (root?.kind !== 'map') return undefined;
    return this.layOver(this.baseOf(root, [...chain, opened.realPath]), root);
  }

  private openBase({ node }: MapEntry, chain: string[]): OpenedFile | Refusal {
    const written = pathIn(node);
    if (written === undefined) {
      return new Refusal('extends must be the path of one spec on this computer.');
    }
    if (chain.length > MAX_BASES) {
      return new Refusal(
        `extends forms a chain of more than ${MAX_BASES} bases, which is the limit.`,
      );
    }
    const opened = this.sources.open(written, node.at);
    if (opened instanceof Refusal) return new Refusal(`extends: ${opened.reason}`);
    if (chain.includes(opened.realPath)) {
      const loop = [...chain.slice(chain.indexOf(opened.realPath)), opened.realPath];
      const steps = loop.map((path) => basename(path)).join(' extends ');
      return new Refusal(`extends forms a cycle: ${steps}. Remove one of these extends keys.`);
    }
    if (this.isSpec(opened)) return opened;
    return new Refusal(
      `extends: ${written} does not look like a spec. If it is one, end its name in .slipway.yaml or give it "apiVersion: slipway/v1".`,
    );
  }

  /**
   * Problems quote a file's keys and values, so never read further into a file that is not a spec.
   */
  private isSpec({ file: { roots, syntaxError }, realPath }: OpenedFile): boolean {
    const [root] = roots;
    if (/\.slipway\.ya?ml$/.test(realPath)) {
      return !root || root.kind === 'map' || isEmpty(root) || syntaxError !== undefined;
    }
    if (root?.kind !== 'map') return false;
    const { node: apiVersion } = follow(root, ['apiVersion']);
    if (apiVersion) return apiVersion.kind === 'scalar' && /^slipway\//i.test(apiVersion.text);
    const keys = [...root.entries.keys()];
    return keys.every((key) => EXTENSION_KEY.test(key) || childOf(this.definition, key));
  }

  /** Replaces each path to a patch file with the YAML documents in that file. */
  private withFiles(schema: z.core.$ZodType | undefined, node: TreeNode, path: SpecPath): TreeNode {
    if (schema instanceof z.ZodArray) {
      const { refuseDocument } = notesOf(schema.element);
      const written = node.kind === 'list' ? node.items : [node];
      if (!refuseDocument || isEmpty(node) || written.length > MAX_ITEMS) return node;
      const items = written.flatMap((item, index) =>
        this.documentsOf(item, [...path, index], refuseDocument),
      );
      return { ...node, kind: 'list', items };
    }
    if (!schema || node.kind !== 'map') return node;
    const entries = [...node.entries].map(([key, entry]): [string, MapEntry] => {
      const inner = this.withFiles(childOf(schema, key), entry.node, [...path, key]);
      return [key, { ...entry, node: inner }];
    });
    return { ...node, entries: new Map(entries) };
  }

  private documentsOf(
    item: TreeNode,
    path: SpecPath,
    refuse: NonNullable<Notes['refuseDocument']>,
  ): TreeNode[] {
    // talosctl prefixes a file name with "@".
    const written = pathIn(item, '@');
    if (written === undefined) return [item];
    const report = (reason: string, at: Offsets): [] => {
      this.problems.push({ problem: error(path, `${formatPath(path)}: ${reason}`), at });
      return [];
    };
    const opened = this.sources.open(written, item.at, MAX_ITEMS);
    if (opened instanceof Refusal) return report(opened.reason, item.at);

    const { roots, syntaxError } = opened.file;
    const documents = roots.filter((root) => !isEmpty(root));
    for (const document of documents) {
      const reason = refuse(document);
      if (reason === undefined) continue;
      // This could be any of the user's files, so report only messages that quote nothing from it.
      return syntaxError
        ? report(syntaxError.problem.message, syntaxError.at)
        : report(reason, document.at);
    }
    this.inclusions.push({ ...opened, path, at: item.at });
    return documents;
  }
}

import { type Document, isMap, isScalar, isSeq, visit, YAMLSeq } from 'yaml';
import type { Node, YAMLMap } from 'yaml';
import { SlipwayError } from '../../support/errors';
import { isSettings, parseKubeconfig, valuesOf, type Settings } from './parse';

export const KINDS = ['cluster', 'user', 'context'] as const;
export type Kind = (typeof KINDS)[number];

/** One named cluster, user or context, and the file that holds it. */
export interface Entry {
  kind: Kind;
  name: string;
  settings: Settings;
  document: KubeconfigDocument;
}

/** Strings that no YAML version reads as a number or a date. */
const SAFE_WITHOUT_QUOTES = /^[A-Za-z][\w./:@+=-]*$/;

/** One kubeconfig file, edited in place so that comments and unknown keys survive. */
export class KubeconfigDocument {
  changed = false;
  private readonly yaml: Document;
  private readonly isJson: boolean;
  private cachedValues: Settings | undefined;

  constructor(
    readonly source: string,
    /** The file's original text. */
    readonly text: string,
  ) {
    ({ yaml: this.yaml, isJson: this.isJson } = parseKubeconfig(text, source));
  }

  get currentContext(): string | undefined {
    const name = this.values['current-context'];
    return typeof name === 'string' && name !== '' ? name : undefined;
  }

  entries(kind: Kind): Entry[] {
    return this.items(kind).map((item) => ({
      kind,
      name: String(item.name ?? ''),
      settings: isSettings(item[kind]) ? item[kind] : {},
      document: this,
    }));
  }

  setCurrentContext(name: string): void {
    const node = this.yaml.get('current-context', true);
    const replacement = this.createNode(name);
    if (isScalar(node)) replacement.comment = node.comment;
    this.yaml.set('current-context', replacement);
    this.touch();
  }

  add(kind: Kind, name: string, settings: Settings): void {
    const list = this.list(kind);
    if (list.items.length === 0) list.flow = false;
    list.add(this.createNode({ name, [kind]: settings }));
    this.touch();
  }

  /** Sets the given keys of an entry, and deletes those whose value is undefined. */
  update(kind: Kind, name: string, changes: Settings): void {
    const index = this.indexOf(kind, name);
    const item = this.list(kind).get(index);
    if (!isMap(item)) throw this.sharedByAlias(`the ${kind} "${name}"`);
    if (!isMap(item.get(kind))) {
      item.set(kind, this.createNode(this.entries(kind)[index]?.settings));
    }
    const settings = item.get(kind) as YAMLMap;
    for (const [key, value] of Object.entries(changes)) {
      if (value === undefined) settings.delete(key);
      else if (typeof value === 'string' && isScalar(settings.get(key, true))) {
        const { comment } = settings.get(key, true) as Node;
        settings.set(key, Object.assign(this.createNode(value), { comment }));
      } else settings.set(key, this.createNode(value));
    }
    this.touch();
  }

  remove(kind: Kind, name: string): void {
    const list = this.list(kind);
    const index = this.indexOf(kind, name);
    const [removed] = list.items.splice(index, 1);
    // The comments around an entry may describe its neighbours, so they are kept.
    const around = [removed?.commentBefore, ...trailingComments(removed)];
    const next = list.items[index];
    if (next) next.commentBefore = joinComments([...around, next.commentBefore]);
    else list.comment = joinComments([...around, list.comment]);
    this.touch();
  }

  toString(): string {
    const values = this.values;
    const indentSeq = /^(clusters|users|contexts):.*\n(\s*(#.*)?\n)* +- /m.test(
      this.text.replaceAll('\r\n', '\n'),
    );
    const text = this.isJson
      ? `${JSON.stringify(values, undefined, 2)}\n`
      : this.yaml.toString({ indentSeq, lineWidth: 0, flowCollectionPadding: false });
    return this.text.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text;
  }

  private get values(): Settings {
    try {
      return (this.cachedValues ??= valuesOf(this.yaml) as Settings);
    } catch {
      throw this.sharedByAlias('an entry');
    }
  }

  private items(kind: Kind): Settings[] {
    return (this.values[`${kind}s`] ?? []) as Settings[];
  }

  private indexOf(kind: Kind, name: string): number {
    return this.entries(kind).findIndex((entry) => entry.name === name);
  }

  private list(kind: Kind): YAMLSeq<Node> {
    const key = `${kind}s`;
    const node = this.yaml.get(key, true) as Node | undefined;
    if (isSeq<Node>(node)) return node;
    if (this.items(kind).length > 0) throw this.sharedByAlias(`the list of ${key}`);
    const list = new YAMLSeq<Node>();
    list.commentBefore = joinComments([node?.commentBefore, node?.comment]);
    this.yaml.set(key, list);
    return list;
  }

  private createNode(value: unknown): Node {
    const node = this.yaml.createNode(value, { aliasDuplicateObjects: false });
    visit(node, {
      Scalar(_key, scalar) {
        if (typeof scalar.value !== 'string' || SAFE_WITHOUT_QUOTES.test(scalar.value)) return;
        scalar.type = 'QUOTE_DOUBLE';
      },
    });
    return node;
  }

  private touch(): void {
    this.changed = true;
    this.cachedValues = undefined;
  }

  private sharedByAlias(what: string): SlipwayError {
    return new SlipwayError(`In ${this.source}, ${what} is shared through a YAML alias.`, {
      hint: 'Replace the alias with the full value, then try again. The file was not changed.',
    });
  }
}

/** The parser attaches the comment lines after an entry to its last nested collections. */
function trailingComments(node: unknown): (string | null | undefined)[] {
  if (isMap(node)) return [...trailingComments(node.items.at(-1)?.value), node.comment];
  if (isSeq(node)) return [...trailingComments(node.items.at(-1)), node.comment];
  return [];
}

function joinComments(comments: (string | null | undefined)[]): string | undefined {
  return comments.filter(Boolean).join('\n') || undefined;
}

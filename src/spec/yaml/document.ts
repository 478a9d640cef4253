import { LineCounter, type Document, type Scalar } from 'yaml';
import { DECRYPT_FIRST } from '../../support/sops';
import { SAVE_AS_UTF8, whyGarbled } from '../../support/text';
import { encryptedValues, garbledValues } from '../../support/yamlValues';
import type { Span, SpecPath } from '../model';
import { error } from '../problems';
import { parseDocuments, syntaxProblem } from './syntax';
import { isEmpty, TreeBuilder, UnreadableError } from './tree';
import type { Offsets, PlacedProblem, TreeNode } from './tree';

function unusableValues(document: Document, text: string): PlacedProblem[] {
  const mark = (scalars: Scalar.Parsed[], message: string): PlacedProblem[] =>
    scalars.map(({ range }) => ({ problem: error([], message), at: [range[0], range[1]] }));
  return [
    ...mark(garbledValues(document, text), `This value ${whyGarbled(text)}. ${SAVE_AS_UTF8}`),
    ...mark(encryptedValues(document), `This value is encrypted with SOPS. ${DECRYPT_FIRST}`),
  ];
}

/** The text of a spec as a tree, and the way back from a path to a place in the text. */
export class SpecDocument {
  /** Absent when the file is past a limit. */
  readonly root: TreeNode | undefined;
  /** From here on, the tree may not be what the writer meant. */
  readonly syntaxError: PlacedProblem | undefined;
  readonly problems: PlacedProblem[] = [];
  private readonly lines = new LineCounter();

  constructor(private readonly text: string) {
    for (const { index } of `\n${text}`.matchAll(/\n/g)) this.lines.addNewLine(index);
    try {
      const documents = parseDocuments(text);
      const builder = new TreeBuilder();
      this.root = builder.build(documents[0]?.contents ?? null);
      const unusable = documents[0] ? unusableValues(documents[0], text) : [];
      this.problems = [...builder.problems, ...unusable];
      this.syntaxError = syntaxProblem(text, documents);
    } catch (cause) {
      if (!(cause instanceof UnreadableError)) throw cause;
      this.syntaxError = { problem: error([], cause.message), at: cause.at };
    }
  }

  nodeAt(path: SpecPath): TreeNode | undefined {
    return this.follow(path).node;
  }

  /** A short value itself, and otherwise its key. For a path not written, its nearest ancestor. */
  offsetsOf(path: SpecPath, onKey = false): Offsets {
    const { node, at } = this.follow(path);
    return node && !onKey && this.isShortValue(node) ? node.at : at;
  }

  /** Never longer than the line that it starts on. */
  spanOf([start, end]: Offsets): Span {
    const { line, col } = this.lines.linePos(start);
    const nextLine = this.lines.lineStarts[line];
    const lineEnd = nextLine === undefined ? this.text.length : nextLine - 1;
    const length = Math.max(0, Math.min(end, lineEnd) - start);
    return { line, column: col, endLine: line, endColumn: col + length };
  }

  private follow(path: SpecPath): { node?: TreeNode; at: Offsets } {
    let node = this.root;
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
      // Otherwise the one item stands without its list, and is this node.
    }
    return { node, at };
  }

  private isShortValue(node: TreeNode): boolean {
    if (node.kind !== 'scalar' || isEmpty(node)) return false;
    return this.lines.linePos(node.at[0]).line === this.lines.linePos(node.at[1]).line;
  }
}

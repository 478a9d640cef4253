import { LineCounter, type Document, type Scalar } from 'yaml';
import { DECRYPT_FIRST } from '../../support/sops';
import { SAVE_AS_UTF8, whyGarbled } from '../../support/text';
import { encryptedValues, garbledValues } from '../../support/yamlValues';
import type { Span } from '../model';
import { error } from '../problems';
import { parseDocuments, syntaxProblem } from './syntax';
import { TreeBuilder, UnreadableError } from './tree';
import type { Offsets, PlacedProblem, TreeNode } from './tree';

function unusableValues(document: Document, text: string): PlacedProblem[] {
  const mark = (scalars: Scalar.Parsed[], message: string): PlacedProblem[] =>
    scalars.map(({ range }) => ({ problem: error([], message), at: [range[0], range[1]] }));
  return [
    ...mark(garbledValues(document, text), `This value ${whyGarbled(text)}. ${SAVE_AS_UTF8}`),
    ...mark(encryptedValues(document), `This value is encrypted with SOPS. ${DECRYPT_FIRST}`),
  ];
}

/** Preserves line and column numbers. Text from a web page may be indented with no-break spaces. */
export function normalise(text: string): string {
  const layout = /^[ \u00a0-]*([\w./]+:[ \u00a0]+)?/gm;
  return text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replace(layout, (start) => start.replaceAll('\u00a0', ' '));
}

interface Placement {
  path?: string;
  /** The offset of this file's first character. Offsets continue across all files of a spec. */
  start?: number;
  mostDocuments?: number;
}

/** Parses one file into trees, and maps offsets back to lines. */
export class YamlFile {
  readonly path: string | undefined;
  readonly start: number;
  /** One tree per document, or one empty tree if there is none. No trees if a limit is exceeded. */
  readonly roots: TreeNode[] = [];
  /** After this error's position, the tree may not be what the author meant. */
  readonly syntaxError: PlacedProblem | undefined;
  readonly problems: PlacedProblem[] = [];
  private readonly lines = new LineCounter();

  constructor(
    readonly text: string,
    { path, start = 0, mostDocuments = 1 }: Placement = {},
  ) {
    [this.path, this.start] = [path, start];
    for (const { index } of `\n${text}`.matchAll(/\n/g)) this.lines.addNewLine(index);
    const shift = ({ problem, at }: PlacedProblem): PlacedProblem => {
      return { problem, at: [start + at[0], start + at[1]] };
    };
    let builder: TreeBuilder | undefined;
    try {
      const documents = parseDocuments(text, mostDocuments);
      const wanted = documents.slice(0, mostDocuments);
      builder = new TreeBuilder(start);
      this.roots = builder.buildAll(wanted.map(({ contents }) => contents));
      const unusable = wanted.flatMap((document) => unusableValues(document, text));
      this.problems = [...builder.problems, ...unusable.map(shift)];
      const syntaxError = syntaxProblem(text, documents, mostDocuments);
      this.syntaxError = syntaxError && shift(syntaxError);
    } catch (cause) {
      if (!(cause instanceof UnreadableError)) throw cause;
      const refusal = { problem: error([], cause.message), at: cause.at };
      // The builder's offsets are shifted already.
      this.syntaxError = builder ? refusal : shift(refusal);
    }
  }

  /** The span never extends past the end of its first line. */
  spanOf(at: Offsets): Span {
    const [start, end] = [at[0] - this.start, at[1] - this.start];
    const { line, col } = this.lines.linePos(start);
    const nextLine = this.lines.lineStarts[line];
    const lineEnd = nextLine === undefined ? this.text.length : nextLine - 1;
    const length = Math.max(0, Math.min(end, lineEnd) - start);
    const file = this.path !== undefined && { file: this.path };
    return { ...file, line, column: col, endLine: line, endColumn: col + length };
  }

  lineAt(line: number): string {
    const { lineStarts } = this.lines;
    return this.text.slice(lineStarts[line - 1], lineStarts[line]);
  }

  textAt([start, end]: Offsets): string {
    return this.text.slice(start - this.start, end - this.start);
  }
}

import { validateText } from '../../../operations/validate';
import type {
  ClusterSpec,
  LocatedProblem,
  Machine,
  Problem,
  Span,
  SpecPath,
} from '../../../spec/model';
import { MAX_SPEC_BYTES, normalise } from '../../../spec/parse';
import { SpecDocument } from '../../../spec/yaml/document';

/** Counts from 0, as an editor does. */
export interface Position {
  line: number;
  character: number;
}

/** One version of a spec's text, with all that can be read from it. */
export class SpecText {
  readonly spec: ClusterSpec | undefined;
  readonly machines: Machine[];
  readonly problems: LocatedProblem[];
  readonly locate: (problem: Problem) => LocatedProblem;
  /** With LF line ends. Empty for a file that is too large to read. */
  readonly source: string;
  readonly lines: string[];
  private parsedDocument: SpecDocument | undefined;

  constructor(text: string) {
    ({
      spec: this.spec,
      machines: this.machines,
      problems: this.problems,
      locate: this.locate,
    } = validateText(text));
    this.source = Buffer.byteLength(text) > MAX_SPEC_BYTES ? '' : normalise(text);
    this.lines = this.source.split('\n');
  }

  /** Parsed when first needed, which showing the problems is not. */
  get document(): SpecDocument {
    return (this.parsedDocument ??= new SpecDocument(this.source));
  }

  get errorCount(): number {
    return this.problems.filter(({ severity }) => severity === 'error').length;
  }

  /** Known even while the rest of the spec has errors. */
  get connectionName(): string | undefined {
    const node = this.document.nodeAt(['proxmox', 'connection']);
    const written = node?.kind === 'scalar' && node.text ? node.text : undefined;
    return this.spec ? this.spec.proxmox.connection : written;
  }

  offsetAt({ line, character }: Position): number {
    const before = this.lines.slice(0, line).reduce((sum, text) => sum + text.length + 1, 0);
    return before + character;
  }

  keySpan(path: SpecPath): Span {
    return this.document.spanOf(this.document.offsetsOf(path, true));
  }

  /** Keeps the problems whose marked text an edit left alone, so that they do not flicker. */
  carryOver<P extends LocatedProblem>(problems: P[], earlier: SpecText): P[] {
    return problems.flatMap((problem) => {
      const moved = { ...problem, ...this.locate(problem) };
      return this.textOf(moved) === earlier.textOf(problem) ? [moved] : [];
    });
  }

  private textOf({ line, column, endColumn }: Span): string | undefined {
    return this.lines[line - 1]?.slice(column - 1, endColumn - 1);
  }
}

/** A name as YAML reads it back, in brackets too. */
export function yamlValue(value: string): string {
  const isPlain = /^\w([\w./() -]*[\w)])?$/.test(value) && !/^null$/i.test(value);
  return isPlain ? value : JSON.stringify(value);
}

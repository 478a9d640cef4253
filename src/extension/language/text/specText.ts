import { basename } from 'node:path';
import { validateText } from '../../../operations/validate';
import type { SpecDocument } from '../../../spec/files/document';
import type { SpecOrigin } from '../../../spec/files/sources';
import type {
  ClusterSpec,
  LocatedProblem,
  Machine,
  Problem,
  Span,
  SpecPath,
} from '../../../spec/model';
import { groupBy } from '../../../support/collections';
import { plural } from '../../../support/format';
import type { ShownProblem } from '../../specs/problemLayers';

const MAX_RELATED = 10;

/** Counts from 0, as an editor does. */
export interface Position {
  line: number;
  character: number;
}

/** One version of a spec's text, with everything that is parsed from it. */
export class SpecText {
  readonly spec: ClusterSpec | undefined;
  readonly machines: Machine[];
  readonly problems: LocatedProblem[];
  readonly problemsAsBase: LocatedProblem[] | undefined;
  readonly document: SpecDocument;
  readonly locate: (problem: Problem) => LocatedProblem;
  /** With LF line ends. Empty for a file that is too large to read. */
  readonly source: string;
  readonly lines: string[];

  constructor(text: string, origin?: SpecOrigin) {
    ({
      spec: this.spec,
      machines: this.machines,
      problems: this.problems,
      problemsAsBase: this.problemsAsBase,
      locate: this.locate,
      document: this.document,
    } = validateText(text, origin));
    this.source = this.document.sources.main.text;
    this.lines = this.source.split('\n');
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

  /** Whether the span is in this text, and not in a base or patch file. */
  isOwn({ file }: Span): boolean {
    return file === this.document.sources.main.path;
  }

  /** "line 4", or "base.slipway.yaml, line 4". */
  lineOf(span: Span): string {
    return `${this.isOwn(span) ? '' : `${basename(span.file ?? '')}, `}line ${span.line}`;
  }

  /** For each other file that has errors, an error on the line of this spec that includes it. */
  errorsElsewhere(problems: LocatedProblem[]): ShownProblem[] {
    const { document } = this;
    const errors = problems.filter((one) => one.severity === 'error' && !this.isOwn(one));
    return [...groupBy(errors, ({ file = '' }) => file)].flatMap(([file, found]) => {
      const direct = document.sources.namedAt(file);
      const span = [direct, document.inclusions[0]?.at]
        .flatMap((at) => (at ? document.spanOf(at) : []))
        .find((place) => this.isOwn(place));
      const message = `${basename(file)} has ${plural(found.length, 'error')}.`;
      const related = found.slice(0, MAX_RELATED);
      return span ? { severity: 'error', code: 'spec', path: [], message, related, ...span } : [];
    });
  }

  /** Keeps the problems whose marked text an edit left alone, so that they do not flicker. */
  carryOver<P extends LocatedProblem>(problems: P[], earlier: SpecText): P[] {
    return problems.flatMap((problem) => {
      const moved = { ...problem, ...this.locate(problem) };
      return this.textOf(moved) === earlier.textOf(problem) ? [moved] : [];
    });
  }

  private textOf({ file, line, column, endColumn }: Span): string | undefined {
    const holder = this.document.files.find(({ path }) => path === file);
    return holder?.lineAt(line).slice(column - 1, endColumn - 1);
  }
}

/** Quotes a name if YAML would otherwise misread it, including inside a flow collection. */
export function yamlValue(value: string): string {
  const isPlain = /^\w(([\w./()+ -]|:(?=\w))*[\w)])?$/.test(value) && !/^null$/i.test(value);
  return isPlain ? value : JSON.stringify(value);
}

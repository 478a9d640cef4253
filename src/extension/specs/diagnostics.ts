import { EventEmitter } from 'node:events';
import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { LocatedProblem, Span } from '../../spec/model';
import { ProblemLayers, type ShownProblem } from './problemLayers';

export function rangeOf({ line, column, endLine, endColumn }: Span): vscode.Range {
  return new vscode.Range(line - 1, column - 1, endLine - 1, endColumn - 1);
}

/** The file that a span of this spec is in. */
export function uriOf({ file }: Span, spec: vscode.Uri): vscode.Uri {
  return file === undefined || file === spec.fsPath ? spec : vscode.Uri.file(file);
}

/** A problem, and the spec that it was found for. It may be in a base or patch file of the spec. */
export interface SpecProblem {
  spec: vscode.Uri;
  problem: ShownProblem;
}

export function diagnosticOf({ spec, problem }: SpecProblem): vscode.Diagnostic {
  const { Error, Warning, Information } = vscode.DiagnosticSeverity;
  const severity = problem.severity === 'error' ? Error : problem.isNotice ? Information : Warning;
  const diagnostic = new vscode.Diagnostic(rangeOf(problem), problem.message, severity);
  const isOwn = uriOf(problem, spec) === spec;
  diagnostic.source = isOwn ? 'Slipway' : `Slipway, for ${basename(spec.fsPath)}`;
  diagnostic.relatedInformation = problem.related?.map((other) => {
    return {
      location: new vscode.Location(uriOf(other, spec), rangeOf(other)),
      message: other.message,
    };
  });
  return diagnostic;
}

/**
 * Shows every spec's problems on their lines. Emits `planned` when a command has checked a spec.
 */
export class SpecDiagnostics extends EventEmitter<{ planned: [vscode.Uri] }> {
  private readonly collection = vscode.languages.createDiagnosticCollection('slipway');
  private readonly layers = new Map<string, { spec: vscode.Uri; layers: ProblemLayers }>();
  private readonly subscriptions = vscode.Disposable.from(
    this.collection,
    vscode.workspace.onDidCloseTextDocument(({ uri }) => {
      if (this.layers.has(uri.toString()))
        this.change(uri, () => this.layers.delete(uri.toString()));
    }),
    vscode.workspace.onDidChangeTextDocument(({ document: { uri }, contentChanges }) => {
      if (contentChanges.length === 0) return;
      for (const spec of new Set([uri, ...this.allIn(uri).map((found) => found.spec)])) {
        this.dropPlanned(spec);
      }
    }),
  );

  /** Shows the problems that a command found. */
  show(uri: vscode.Uri, problems: LocatedProblem[]): void {
    this.change(uri, (layers) => layers.setPlanned(problems));
    this.emit('planned', uri);
  }

  /** Shows the problems that are found as the user types. */
  showChecked(uri: vscode.Uri, parsed: LocatedProblem[], live: ShownProblem[]): void {
    this.change(uri, (layers) => layers.setChecked(parsed, live));
  }

  /** Call when the spec, or a file that it uses, was edited. */
  dropPlanned(uri: vscode.Uri): void {
    if (this.layers.has(uri.toString())) this.change(uri, (layers) => layers.dropPlanned());
  }

  /** A problem that several specs find in the same base is listed once. */
  problemsIn(file: vscode.Uri): SpecProblem[] {
    const isOwn = ({ spec }: SpecProblem): boolean => spec.toString() === file.toString();
    const keyOf = ({ problem }: SpecProblem): string =>
      [problem.line, problem.column, problem.message].join();
    const all = this.allIn(file);
    const own = all.filter(isOwn);
    const others = new Map(all.map((found) => [keyOf(found), found]));
    for (const found of own) others.delete(keyOf(found));
    return [...own, ...others.values()];
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private allIn(file: vscode.Uri): SpecProblem[] {
    return [...this.layers.values()].flatMap(({ spec, layers }) =>
      layers.all
        .filter((problem) => uriOf(problem, spec).toString() === file.toString())
        .map((problem) => ({ spec, problem })),
    );
  }

  private change(spec: vscode.Uri, apply: (layers: ProblemLayers) => void): void {
    const layers = this.layers.get(spec.toString())?.layers ?? new ProblemLayers();
    this.layers.set(spec.toString(), { spec, layers });
    const before = layers.all;
    apply(layers);
    const files = [spec, ...[...before, ...layers.all].map((problem) => uriOf(problem, spec))];
    for (const file of new Map(files.map((uri) => [uri.toString(), uri])).values()) {
      this.collection.set(file, this.problemsIn(file).map(diagnosticOf));
    }
  }
}

import { EventEmitter } from 'node:events';
import * as vscode from 'vscode';
import type { LocatedProblem, Span } from '../../spec/model';
import { ProblemLayers, type ShownProblem } from './problemLayers';

export function rangeOf({ line, column, endLine, endColumn }: Span): vscode.Range {
  return new vscode.Range(line - 1, column - 1, endLine - 1, endColumn - 1);
}

export function diagnosticOf(problem: ShownProblem): vscode.Diagnostic {
  const { Error, Warning, Information } = vscode.DiagnosticSeverity;
  const severity = problem.severity === 'error' ? Error : problem.isNotice ? Information : Warning;
  const diagnostic = new vscode.Diagnostic(rangeOf(problem), problem.message, severity);
  diagnostic.source = 'Slipway';
  return diagnostic;
}

/** Every spec's problems, on their lines. Emits `planned` when a command has looked at a spec. */
export class SpecDiagnostics extends EventEmitter<{ planned: [vscode.Uri] }> {
  private readonly collection = vscode.languages.createDiagnosticCollection('slipway');
  private readonly layers = new Map<string, ProblemLayers>();
  private readonly subscriptions = vscode.Disposable.from(
    this.collection,
    vscode.workspace.onDidCloseTextDocument(({ uri }) => {
      if (this.layers.delete(uri.toString())) this.collection.delete(uri);
    }),
    vscode.workspace.onDidChangeTextDocument(({ document: { uri }, contentChanges }) => {
      if (contentChanges.length === 0 || !this.layers.has(uri.toString())) return;
      this.change(uri, (layers) => layers.dropPlanned());
    }),
  );

  /** For what a command found. */
  show(uri: vscode.Uri, problems: LocatedProblem[]): void {
    this.change(uri, (layers) => layers.setPlanned(problems));
    this.emit('planned', uri);
  }

  /** For what is found as the user types. */
  showChecked(uri: vscode.Uri, parsed: LocatedProblem[], live: ShownProblem[]): void {
    this.change(uri, (layers) => layers.setChecked(parsed, live));
  }

  problemsOf(uri: vscode.Uri): ShownProblem[] {
    return this.layers.get(uri.toString())?.all ?? [];
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private change(uri: vscode.Uri, apply: (layers: ProblemLayers) => void): void {
    const layers = this.layers.get(uri.toString()) ?? new ProblemLayers();
    this.layers.set(uri.toString(), layers);
    apply(layers);
    this.collection.set(uri, layers.all.map(diagnosticOf));
  }
}

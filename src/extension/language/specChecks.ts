import * as vscode from 'vscode';
import { SECOND } from '../../support/wait';
import type { Services } from '../services';
import { onFileEvent } from '../specs/fileEvents';
import { EDITABLE_SPECS } from './ids';
import { SpecCheck } from './specCheck';

const REFRESH_MS = 30 * SECOND;

/** The checks of all specs that have been shown, and when they run. */
export class SpecChecks {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly checks = new Map<vscode.TextDocument, SpecCheck>();
  private readonly timer = setInterval(() => this.refreshVisible(), REFRESH_MS);
  private readonly subscriptions = vscode.Disposable.from(
    this.changed,
    vscode.window.onDidChangeVisibleTextEditors(() => this.refreshVisible()),
    vscode.window.onDidChangeWindowState(() => this.refreshVisible()),
    vscode.workspace.onDidOpenTextDocument(() => this.refreshVisible()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => this.restartAll()),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0) this.checks.get(document)?.restart();
      // Also runs without content changes, such as when the document has only become dirty.
      this.followChangeOf(document.uri);
    }),
    onFileEvent((uri) => this.followChangeOf(uri)),
    vscode.workspace.onDidCloseTextDocument((document) => {
      this.checks.get(document)?.dispose();
      this.checks.delete(document);
      this.followChangeOf(document.uri);
    }),
  );

  constructor(private readonly services: Services) {
    services.connections.on('change', () => this.restartAll());
    services.diagnostics.on('planned', (uri) => {
      for (const [document, check] of this.checks) {
        if (document.uri.toString() === uri.toString()) check.restartAfresh();
      }
    });
    services.specs.on('change', () => {
      for (const check of this.checks.values()) check.reconsider();
    });
    services.runs.on('start', () => this.restartAll());
    this.refreshVisible();
  }

  of(document: vscode.TextDocument): SpecCheck {
    const known = this.checks.get(document);
    if (known) return known;
    const check = new SpecCheck(this.services, document, () => this.changed.fire());
    this.checks.set(document, check);
    check.refresh();
    return check;
  }

  dispose(): void {
    clearInterval(this.timer);
    this.subscriptions.dispose();
    for (const check of this.checks.values()) check.dispose();
    this.checks.clear();
  }

  private followChangeOf(uri: vscode.Uri): void {
    for (const check of this.checks.values()) check.followChangeOf(uri);
  }

  private restartAll(): void {
    for (const check of this.checks.values()) check.restart();
  }

  /** While the window is in the background, only a spec that is new to it is checked. */
  private refreshVisible(): void {
    for (const { document } of vscode.window.visibleTextEditors) {
      if (vscode.languages.match(EDITABLE_SPECS, document) === 0) continue;
      const check = this.of(document);
      if (vscode.window.state.focused) check.refresh();
    }
  }
}

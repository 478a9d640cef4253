/** Read-only documents for text from Proxmox and its guests: configs and logs. */
import * as vscode from 'vscode';
import { printable } from '../../support/lines';
import { plain } from './text';
import { throttle } from './throttle';

const SCHEME = 'slipway-text';
const REDRAW_MS = 200;
const MOST_LINES = 50_000;

interface Contents {
  title: string;
  /** Distinguishes documents that have the same title. */
  scope?: string;
  language: string;
  lines: string[];
}

interface Comparison extends Omit<Contents, 'lines'> {
  from: string;
  to: string;
}

export interface ShownText {
  /** Aborts when its tab is closed, or when the same document is shown again. */
  closed: AbortSignal;
  /** The editor scrolls to the new line, unless the user has scrolled up. */
  append: (line: string) => void;
}

function urisIn({ input }: vscode.Tab): string[] {
  if (input instanceof vscode.TabInputTextDiff) return [input.original, input.modified].map(String);
  return input instanceof vscode.TabInputText ? [String(input.uri)] : [];
}

function isInATab(key: string): boolean {
  return vscode.window.tabGroups.all.some(({ tabs }) => tabs.flatMap(urisIn).includes(key));
}

export class TextDocuments {
  private readonly shown = new Map<string, { lines: string[]; closing: AbortController }>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly growing = new WeakSet<vscode.TextDocument>();
  private readonly places = new WeakMap<vscode.TextEditor, { top: number; isFollowing: boolean }>();
  private readonly subscriptions = vscode.Disposable.from(
    this.changed,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: this.changed.event,
      provideTextDocumentContent: (uri) => this.textOf(uri),
    }),
    vscode.workspace.onDidChangeTextDocument(({ document }) => this.follow(document)),
    vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor }) =>
      this.notePlace(textEditor),
    ),
    vscode.window.tabGroups.onDidChangeTabs(({ closed }) => this.release(closed)),
  );

  async show(contents: Contents): Promise<ShownText> {
    const { lines } = contents;
    const closing = new AbortController();
    const coloured = await this.open(contents, closing);
    const { uri } = coloured;
    await vscode.window.showTextDocument(coloured, { preview: false });

    const redraw = throttle(REDRAW_MS, () => {
      if (lines.length > MOST_LINES) lines.splice(0, lines.length - MOST_LINES, '[...]');
      this.growing.add(coloured);
      this.changed.fire(uri);
    });
    const append = (line: string): void => {
      lines.push(line);
      redraw.request();
    };
    return { closed: closing.signal, append };
  }

  /** Opens VS Code's diff editor. */
  async compare({ from, to, scope, ...contents }: Comparison): Promise<void> {
    const openSide = (side: string, text: string): Promise<vscode.TextDocument> =>
      this.open({ ...contents, scope: `${scope} ${side}`, lines: [text] });
    const [before, after] = await Promise.all([openSide('from', from), openSide('to', to)]);
    const title = plain(`${contents.title} (now ↔ planned)`);
    await vscode.commands.executeCommand('vscode.diff', before.uri, after.uri, title);
  }

  dispose(): void {
    for (const { closing } of this.shown.values()) closing.abort();
    this.subscriptions.dispose();
  }

  private async open(
    { title, scope, language, lines }: Contents,
    closing = new AbortController(),
  ): Promise<vscode.TextDocument> {
    const path = printable(title).replace(/[/\\]/g, '-');
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query: scope });
    this.shown.get(String(uri))?.closing.abort();
    this.shown.set(String(uri), { lines, closing });
    this.changed.fire(uri);
    const document = await vscode.workspace.openTextDocument(uri);
    return vscode.languages.setTextDocumentLanguage(document, language);
  }

  private textOf(uri: vscode.Uri): string {
    const lines = this.shown.get(String(uri))?.lines ?? [
      'Run the command again to see this document.',
    ];
    return printable(`${lines.join('\n').trimEnd()}\n`);
  }

  /** Scrolling up stops an editor from following, and scrolling to the end resumes it. */
  private notePlace(editor: vscode.TextEditor): void {
    const [range] = editor.visibleRanges;
    if (!range || !this.growing.has(editor.document)) return;
    const before = this.places.get(editor) ?? { top: 0, isFollowing: true };
    const top = range.start.line;
    const isAtEnd = range.end.line >= editor.document.lineCount - 2;
    this.places.set(editor, {
      top,
      isFollowing: isAtEnd || (before.isFollowing && top >= before.top),
    });
  }

  private follow(document: vscode.TextDocument): void {
    if (!this.growing.has(document)) return;
    const end = document.lineAt(document.lineCount - 1).range;
    for (const editor of vscode.window.visibleTextEditors) {
      const isFollowing = this.places.get(editor)?.isFollowing ?? true;
      if (editor.document === document && isFollowing) editor.revealRange(end);
    }
  }

  private release(closed: readonly vscode.Tab[]): void {
    for (const key of closed.flatMap(urisIn)) {
      if (isInATab(key)) continue;
      this.shown.get(key)?.closing.abort();
      this.shown.delete(key);
    }
  }
}

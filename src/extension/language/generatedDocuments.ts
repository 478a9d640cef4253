import * as vscode from 'vscode';
import { describeError } from '../../support/errors';
import type { Services } from '../services';
import { throttle } from '../ui/throttle';
import { GENERATED_SCHEME } from './ids';

const REDRAW_MS = 500;

interface Subject {
  spec: string;
  machine: string;
  path: string;
}

/** The URI holds all inputs of the document, so the document survives a window reload. */
export function generatedUri(subject: Subject): vscode.Uri {
  const path = `/${subject.machine}/${subject.path.replace(/^\//, '')}`;
  const query = new URLSearchParams({ ...subject }).toString();
  return vscode.Uri.from({ scheme: GENERATED_SCHEME, path, query });
}

function subjectOf({ query }: vscode.Uri): Subject {
  const { spec = '', machine = '', path = '' } = Object.fromEntries(new URLSearchParams(query));
  return { spec, machine, path };
}

/** Read-only previews of a machine's generated files. They update as the spec is edited. */
export class GeneratedDocuments implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly redraw = throttle(REDRAW_MS, () => this.announce());
  private readonly subscriptions = vscode.Disposable.from(
    this.changed,
    this.redraw,
    vscode.workspace.onDidChangeTextDocument(({ document: { uri } }) => {
      // Any such file may be a base or a patch file of a spec.
      if (uri.scheme === 'file' && /\.(ya?ml|json)$/.test(uri.path)) this.redraw.request();
    }),
  );

  constructor(private readonly services: Services) {}

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const { spec, machine, path } = subjectOf(uri);
    try {
      const { generatedText } = await import('./showGeneratedFiles');
      return await generatedText(this.services, vscode.Uri.parse(spec, true), machine, path);
    } catch (error) {
      return `${describeError(error).replace(/^/gm, '# ')}\n`;
    }
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private announce(): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === GENERATED_SCHEME) this.changed.fire(uri);
    }
  }
}

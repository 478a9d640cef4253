import * as vscode from 'vscode';
import type { Services } from '../services';
import { reportingErrors } from '../ui/messages';
import { GeneratedDocuments } from './generatedDocuments';
import { GENERATED_SCHEME, LANGUAGE_ID } from './ids';

/** The parser and the providers load only when the first spec opens. */
export function registerLanguage(
  services: Services,
  { subscriptions }: vscode.ExtensionContext,
): void {
  let isStarted = false;
  function startFor({ languageId }: vscode.TextDocument): void {
    if (isStarted || languageId !== LANGUAGE_ID) return;
    isStarted = true;
    void reportingErrors(services.log, async () => {
      const { registerProviders } = await import('./providers/register');
      subscriptions.push(registerProviders(services));
    });
  }

  const generated = new GeneratedDocuments(services);
  subscriptions.push(
    generated,
    vscode.workspace.registerTextDocumentContentProvider(GENERATED_SCHEME, generated),
    vscode.workspace.onDidOpenTextDocument(startFor),
  );
  vscode.workspace.textDocuments.forEach(startFor);
}

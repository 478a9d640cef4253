import * as vscode from 'vscode';
import { rangeOf, uriOf } from '../../specs/diagnostics';
import type { SpecChecks } from '../specChecks';
import { valueAt } from '../text/cursor';
import { overriddenAt } from '../text/inherited';
import { pathAt } from '../text/valueKinds';

/** From a path to its file, and from a key to the same key in a base. */
export function definitions(checks: SpecChecks): vscode.DefinitionProvider {
  return {
    async provideDefinition(document, position) {
      const { text } = checks.of(document);
      const span = overriddenAt(text, position)?.span;
      if (span) return new vscode.Location(uriOf(span, document.uri), rangeOf(span));

      const { sources } = text.document;
      const cursor = sources.origin && valueAt(text, position);
      const path = cursor && pathAt(text, cursor);
      if (!cursor || !path) return undefined;
      const targetUri = vscode.Uri.file(sources.resolve(path, [0, 0]));
      const stat = await vscode.workspace.fs.stat(targetUri).then(undefined, () => undefined);
      if (!stat || !(stat.type & vscode.FileType.File)) return undefined;
      const targetRange = new vscode.Range(0, 0, 0, 0);
      return [{ originSelectionRange: rangeOf(cursor.span), targetUri, targetRange }];
    },
  };
}

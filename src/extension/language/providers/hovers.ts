import * as vscode from 'vscode';
import { rangeOf } from '../../specs/diagnostics';
import type { SpecChecks } from '../specChecks';
import { overriddenAt } from '../text/inherited';
import { poolHoverAt } from '../text/poolHover';

export function hovers(checks: SpecChecks): vscode.HoverProvider {
  return {
    async provideHover(document, position) {
      const { text, preview } = checks.of(document);
      const pool = poolHoverAt(text, position, preview?.machines);
      const { schemaHover } = await import('../text/yamlService');
      const parts = [
        await schemaHover(document.getText(), position),
        overriddenAt(text, position)?.markdown,
        pool?.markdown,
      ];
      const contents = parts.flatMap((part) => (part ? new vscode.MarkdownString(part) : []));
      return contents.length > 0
        ? new vscode.Hover(contents, pool && rangeOf(pool.span))
        : undefined;
    },
  };
}

import * as vscode from 'vscode';
import type { MissingContent } from '../../../spec/model';
import { listInWords } from '../../../support/format';
import type { Services } from '../../services';
import { diagnosticOf, rangeOf, uriOf } from '../../specs/diagnostics';
import type { CommandId } from '../../ui/commands';
import { plain } from '../../ui/text';
import type { ContentRequest } from '../enableContent';
import type { SpecChecks } from '../specChecks';
import { fixesFor, type Fix } from '../text/fixes';

function editing(uri: vscode.Uri, { title, span, newText }: Fix): vscode.CodeAction {
  const action = new vscode.CodeAction(plain(title), vscode.CodeActionKind.QuickFix);
  action.edit = new vscode.WorkspaceEdit();
  action.edit.replace(uriOf(span, uri), rangeOf(span), newText);
  return action;
}

function enabling(uri: vscode.Uri, missing: MissingContent): vscode.CodeAction {
  const title = plain(`Allow ${listInWords(missing.content)} content on ${missing.storage}…`);
  const action = new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix);
  const request: ContentRequest = { spec: uri.toString(), ...missing };
  action.command = {
    title,
    command: 'slipway.enableContent' satisfies CommandId,
    arguments: [request],
  };
  return action;
}

export function quickFixes(
  { diagnostics }: Services,
  checks: SpecChecks,
): vscode.CodeActionProvider {
  return {
    provideCodeActions(document, range) {
      const here = diagnostics
        .problemsIn(document.uri)
        .filter(({ problem }) => rangeOf(problem).intersection(range));
      const actions = here.flatMap(({ spec, problem }) => {
        const owner = vscode.workspace.textDocuments.find(
          ({ uri }) => uri.toString() === spec.toString(),
        );
        const fixes = owner ? fixesFor(checks.of(owner).text, problem) : [];
        const offered = fixes.map((fix) => editing(spec, fix));
        if (offered[0]) offered[0].isPreferred = offered.length === 1;
        if (problem.missingContent) offered.push(enabling(spec, problem.missingContent));
        for (const action of offered) action.diagnostics = [diagnosticOf({ spec, problem })];
        return offered;
      });
      // A value that is wrong on three hosts has three problems, with the same fixes.
      const keyed = actions.map(
        (action) =>
          [`${action.title} ${JSON.stringify(action.diagnostics?.[0]?.range)}`, action] as const,
      );
      return [...new Map(keyed).values()];
    },
  };
}

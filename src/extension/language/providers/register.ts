import * as vscode from 'vscode';
import type { Services } from '../../services';
import { EDITABLE_SPECS, LANGUAGE_ID } from '../ids';
import { SpecChecks } from '../specChecks';
import { codeLenses } from './codeLenses';
import { completions, TRIGGER_CHARACTERS } from './completions';
import { definitions } from './definitions';
import { hovers } from './hovers';
import { quickFixes } from './quickFixes';
import { symbols } from './symbols';

/** A base or a patch file does not need a spec's file extension. */
const OTHER_YAML = { scheme: 'file', language: 'yaml' };

export function registerProviders(services: Services): vscode.Disposable {
  const { languages } = vscode;
  const checks = new SpecChecks(services);
  return vscode.Disposable.from(
    checks,
    languages.registerCompletionItemProvider(
      EDITABLE_SPECS,
      completions(services, checks),
      ...TRIGGER_CHARACTERS,
    ),
    languages.registerHoverProvider(EDITABLE_SPECS, hovers(checks)),
    languages.registerDefinitionProvider(EDITABLE_SPECS, definitions(checks)),
    languages.registerCodeActionsProvider(
      [...EDITABLE_SPECS, OTHER_YAML],
      quickFixes(services, checks),
      {
        providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
      },
    ),
    languages.registerCodeLensProvider(EDITABLE_SPECS, codeLenses(checks)),
    languages.registerDocumentSymbolProvider(LANGUAGE_ID, symbols),
  );
}

import * as vscode from 'vscode';
import { readNetworkFacts } from '../../../operations/preview/networkFacts';
import type { LocatedProblem, MissingContent } from '../../../spec/model';
import { listInWords } from '../../../support/format';
import { SECOND } from '../../../support/wait';
import type { Services } from '../../services';
import { diagnosticOf, rangeOf, uriOf } from '../../specs/diagnostics';
import { blocksInSpecs } from '../../specs/takenAddresses';
import type { CommandId } from '../../ui/commands';
import { plain } from '../../ui/text';
import type { ContentRequest } from '../enableContent';
import { connectionStateOf, readerOf, tryWithin } from '../liveProxmox';
import type { SpecChecks } from '../specChecks';
import { addressFix, isAddressConflict } from '../text/addressFix';
import { fixesFor, type Fix } from '../text/fixes';
import type { SpecText } from '../text/specText';

/** Guest agents are queried too, and an unresponsive agent gets 4 seconds. */
const ADDRESSES_TIMEOUT_MS = 8 * SECOND;
/** Each unresponsive agent takes 3 s, so without this limit a few would use up the timeout. */
const AGENTS = { hostTimeMs: 2 * SECOND };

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

async function findFixes(
  services: Services,
  spec: vscode.Uri,
  text: SpecText,
  problem: LocatedProblem,
): Promise<Fix[]> {
  if (!isAddressConflict(problem)) return fixesFor(text, problem);
  const state = connectionStateOf(services, spec, text.connectionName);
  if (state.kind !== 'connected') return [];
  const fix = await tryWithin(services.log, ADDRESSES_TIMEOUT_MS, async (signal) => {
    const [facts, others] = await Promise.all([
      readNetworkFacts(await readerOf(services, state.connection), signal, AGENTS),
      blocksInSpecs(vscode.Uri.joinPath(spec, '..'), spec),
    ]);
    const blocks = others.map(({ block }) => block);
    return addressFix(text, problem, facts, blocks);
  });
  return fix ? [fix] : [];
}

export function quickFixes(services: Services, checks: SpecChecks): vscode.CodeActionProvider {
  return {
    async provideCodeActions(document, range) {
      const here = services.diagnostics
        .problemsIn(document.uri)
        .filter(({ problem }) => rangeOf(problem).intersection(range));
      const actions = here.map(async ({ spec, problem }) => {
        const owner = vscode.workspace.textDocuments.find(
          ({ uri }) => uri.toString() === spec.toString(),
        );
        const fixes = owner ? await findFixes(services, spec, checks.of(owner).text, problem) : [];
        const offered = fixes.map((fix) => editing(spec, fix));
        if (offered[0]) offered[0].isPreferred = offered.length === 1;
        if (problem.missingContent) offered.push(enabling(spec, problem.missingContent));
        for (const action of offered) action.diagnostics = [diagnosticOf({ spec, problem })];
        return offered;
      });
      // A value that is wrong on three hosts has three problems, with the same fixes.
      const keyed = (await Promise.all(actions))
        .flat()
        .map(
          (action) =>
            [`${action.title} ${JSON.stringify(action.diagnostics?.[0]?.range)}`, action] as const,
        );
      return [...new Map(keyed).values()];
    },
  };
}

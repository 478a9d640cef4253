/** Finds the spec that a command acts on, and reads it from the editor, with unsaved edits. */
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { parseSpec } from '../../distributions/parseSpec';
import type { LocatedProblem } from '../../spec/model';
import { inFileOrder } from '../../spec/problems';
import { SlipwayError } from '../../support/errors';
import { plural } from '../../support/format';
import { clusterRowOf } from '../inventory/nodes';
import type { SpecFile } from '../runs/target';
import type { Services } from '../services';
import { rangeOf, uriOf } from '../specs/diagnostics';
import { originInEditor } from '../specs/editorOrigin';
import { isSpecFile } from '../specs/specFinder';
import { commandOffer } from '../ui/commands';
import { ErrorWithOffers } from '../ui/messages';
import { choose } from '../ui/prompts';
import { activeSpec, type SpecPlace } from './activeSpec';
import { rowInPlaceOf } from './selectedCluster';

const MAX_SPECS_LISTED = 200;

/** VS Code keeps a document for minutes after its tab has closed, even if the file is deleted. */
function specsInTabs(): vscode.Uri[] {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs
    .flatMap(({ input }) => (input instanceof vscode.TabInputText ? [input.uri] : []))
    .filter(isSpecFile);
}

async function listSpecs(): Promise<[vscode.Uri, ...vscode.Uri[]]> {
  const open = specsInTabs();
  const pattern = '**/*.slipway.{yaml,yml}';
  const found = await vscode.workspace.findFiles(pattern, '**/node_modules', MAX_SPECS_LISTED);
  const specs = [...new Map([...open, ...found].map((uri) => [uri.toString(), uri])).values()];
  const [first, ...others] = specs;
  if (!first) {
    throw new SlipwayError('No spec is open, and this workspace contains none.', {
      hint: 'Open a file whose name ends in .slipway.yaml. "Proxmox: Try the Demo" opens an example.',
    });
  }
  return [first, ...others];
}

function chooseSpec(specs: vscode.Uri[]): Promise<vscode.Uri> {
  const choices = specs.map((uri) => ({ label: vscode.workspace.asRelativePath(uri), value: uri }));
  return choose('Which cluster?', 'Choose a spec', choices);
}

function requireTrust(): void {
  if (vscode.workspace.isTrusted) return;
  const refusal = new SlipwayError('Slipway does not act on a spec in an untrusted workspace.', {
    hint: 'A spec can refer to files on this computer and run commands on the machines of its cluster. Review the spec, then trust the workspace.',
  });
  throw new ErrorWithOffers(refusal, [
    commandOffer('Manage Workspace Trust', 'workbench.trust.manage'),
  ]);
}

/** Shows the first error in the editor, and rejects. Does nothing if there are no errors. */
export async function refuseErrors(uri: vscode.Uri, problems: LocatedProblem[]): Promise<void> {
  const errors = problems.filter(({ severity }) => severity === 'error');
  const [first] = inFileOrder(errors);
  if (!first) return;
  const { start } = rangeOf(first);
  const file = uriOf(first, uri);
  const line = file === uri ? `Line ${first.line}` : `${basename(file.fsPath)}, line ${first.line}`;
  await vscode.window.showTextDocument(file, { selection: new vscode.Range(start, start) });
  const count = `${basename(uri.fsPath)} has ${plural(errors.length, 'error')}`;
  throw new ErrorWithOffers(
    new SlipwayError(`${count}, so nothing was changed. ${line}: ${first.message}`, {
      code: first.code === 'host-ssh' ? first.code : undefined,
    }),
    [commandOffer('Show Problems', 'workbench.actions.view.problems')],
  );
}

/** `argument` is what the command was given: a menu's file or row, or nothing from the palette. */
export async function findSpec(services: Services, argument: unknown): Promise<SpecPlace> {
  requireTrust();
  if (argument instanceof vscode.Uri) return { uri: argument };
  const row = clusterRowOf(argument);
  if (row) {
    const { connection, cluster } = row;
    return { uri: await services.specs.find(connection, cluster.name), connection, row };
  }
  let place = activeSpec(services);
  if (!place) {
    const specs = await listSpecs();
    if (specs.length > 1) return { uri: await chooseSpec(specs) };
    place = { uri: specs[0] };
  }
  const selected = await rowInPlaceOf(services, place.uri);
  return selected ? findSpec(services, selected) : place;
}

export async function openSpec({ diagnostics }: Services, { uri }: SpecPlace): Promise<SpecFile> {
  const document = await vscode.workspace.openTextDocument(uri);
  const parsed = parseSpec(document.getText(), originInEditor(uri));
  diagnostics.show(uri, parsed.problems);
  await refuseErrors(uri, parsed.problems);
  if (!parsed.spec) throw new Error('A spec without errors was not resolved.');
  const isUnsaved = vscode.workspace.textDocuments.some((other) => {
    return other.isDirty && (other === document || parsed.document.usesFile(other.uri.fsPath));
  });
  const path = vscode.workspace.asRelativePath(uri);
  return { ...parsed, spec: parsed.spec, uri, path, isUnsaved };
}

import * as vscode from 'vscode';
import { parseSpec } from '../../distributions/parseSpec';
import {
  generatedFiles,
  machinesOf,
  type ExistingMachines,
} from '../../operations/preview/generatedFiles';
import { discoverNow } from '../../operations/preview/quickObservation';
import type { ClusterSpec } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { SECOND } from '../../support/wait';
import { findSpec, openSpec } from '../editor/specDocument';
import type { Services } from '../services';
import { originInEditor } from '../specs/editorOrigin';
import { inform } from '../ui/messages';
import { choose } from '../ui/prompts';
import { generatedUri } from './generatedDocuments';
import { tryWithin, connectionStateOf, readerOf } from './liveProxmox';

const TIMEOUT_MS = 3 * SECOND;

/** Undefined if Proxmox is unavailable. */
async function existingMachines(
  services: Services,
  uri: vscode.Uri,
  spec: ClusterSpec,
): Promise<ExistingMachines | undefined> {
  const state = connectionStateOf(services, uri, spec.proxmox.connection);
  if (state.kind !== 'connected') return undefined;
  return tryWithin(services.log, TIMEOUT_MS, async (signal) => {
    const client = await readerOf(services, state.connection);
    return (await discoverNow(client, spec, signal)).machines;
  });
}

export async function generatedText(
  services: Services,
  uri: vscode.Uri,
  machine: string,
  path: string,
): Promise<string> {
  const document = await vscode.workspace.openTextDocument(uri);
  const { spec } = parseSpec(document.getText(), originInEditor(uri));
  if (!spec) throw new SlipwayError('Fix the errors in the spec to see this file again.');
  const existing = (await existingMachines(services, uri, spec)) ?? [];
  const file = generatedFiles(spec, existing, machine).find((other) => other.path === path);
  if (!file) throw new SlipwayError(`Slipway no longer generates ${path} for ${machine}.`);
  return file.content;
}

export async function showGeneratedFiles(services: Services, argument: unknown): Promise<void> {
  const { uri, spec } = await openSpec(services, await findSpec(services, argument));
  const existing = await existingMachines(services, uri, spec);
  const choices = machinesOf(spec, existing ?? []).map(({ name, role, address }) => {
    return { label: name, description: [role, address].filter(Boolean).join(', '), value: name };
  });
  const machine = await choose('Show Generated Files', 'Choose a machine', choices);

  let viewColumn = vscode.ViewColumn.Beside;
  for (const { path } of generatedFiles(spec, existing ?? [], machine)) {
    const document = await vscode.workspace.openTextDocument(
      generatedUri({ spec: uri.toString(), machine, path }),
    );
    if (path === 'network-config') await vscode.languages.setTextDocumentLanguage(document, 'yaml');
    const editor: vscode.TextEditor = await vscode.window.showTextDocument(document.uri, {
      viewColumn,
      preview: false,
    });
    viewColumn = editor.viewColumn ?? viewColumn;
  }
  if (existing) return;
  inform(
    services.log,
    'Proxmox was not read, so these files show the addresses and version that a new cluster would get.',
  );
}

/** The addresses of other specs, which Proxmox cannot report until their clusters are built. */
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { parseSpec } from '../../distributions/parseSpec';
import { uniqueBy } from '../../support/collections';
import { originInEditor } from './editorOrigin';
import { isSpecFile } from './specFinder';
import { blocksTakenBy } from './writtenAddresses';

const MOST_SPECS = 200;

export interface SpecBlock {
  block: string;
  /** Such as "the spec lab.slipway.yaml". */
  holder: string;
}

function blocksOf(uri: vscode.Uri): SpecBlock[] {
  const origin = originInEditor(uri);
  const holder = `the spec ${basename(uri.fsPath)}`;
  try {
    const blocks = origin ? blocksTakenBy(parseSpec(origin.read(uri.fsPath), origin)) : [];
    return blocks.map((block) => ({ block, holder }));
  } catch {
    // A file that cannot be read cannot be provisioned either.
    return [];
  }
}

/** The addresses of specs that are in the workspace, in `folder` or open, with unsaved edits. */
export async function blocksInSpecs(folder: vscode.Uri, except?: vscode.Uri): Promise<SpecBlock[]> {
  const { workspace } = vscode;
  const [found, beside] = await Promise.all([
    workspace.findFiles('**/*.slipway.{yaml,yml}', '**/node_modules', MOST_SPECS),
    workspace.fs.readDirectory(folder).then(undefined, () => []),
  ]);
  const uris = [
    ...found,
    ...beside.map(([name]) => vscode.Uri.joinPath(folder, name)),
    ...workspace.textDocuments.map(({ uri }) => uri),
  ];
  const others = uris.filter((uri) => isSpecFile(uri) && String(uri) !== String(except));
  return uniqueBy(others, String).flatMap(blocksOf);
}

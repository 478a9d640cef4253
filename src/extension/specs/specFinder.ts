import { EventEmitter } from 'node:events';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { SpecInFolder } from '../../operations/backup';
import { uniqueBy } from '../../support/collections';
import { SlipwayError } from '../../support/errors';
import type { Connection } from '../connections/connections';
import { choose } from '../ui/prompts';
import { onFileEvent } from './fileEvents';
import { specsOf, type SavedSpec } from './specMatching';

const PATTERN = '**/*.slipway.{yaml,yml}';
const MOST_SPECS = 200;

export function isSpecFile({ scheme, path }: vscode.Uri): boolean {
  return scheme === 'file' && /\.slipway\.ya?ml$/.test(path);
}

/** `before` is the previous result, which supplies the names that a syntax error now hides. */
async function readSpec(uri: vscode.Uri, before: SavedSpec | undefined): Promise<SavedSpec[]> {
  const { parseSpecAt } = await import('../../operations/validate');
  const bytes = await vscode.workspace.fs.readFile(uri);
  const { spec, document, problems } = parseSpecAt(uri.fsPath, bytes);
  const files = document.sources.namedPaths;
  if (spec) return [{ uri, spec, name: spec.name, connection: spec.proxmox.connection, files }];
  const textAt = (...path: string[]): string | undefined => {
    const node = document.nodeAt(path);
    return node?.kind === 'scalar' ? node.text : undefined;
  };
  const name = textAt('name') ?? before?.name;
  const connection = textAt('proxmox', 'connection') ?? before?.connection;
  const firstError = problems.find(({ severity }) => severity === 'error');
  return [{ uri, spec, firstError, name, connection, files }];
}

async function readAll(before: SavedSpec[]): Promise<SavedSpec[]> {
  const open = vscode.workspace.textDocuments.map(({ uri }) => uri).filter(isSpecFile);
  const saved = await vscode.workspace.findFiles(PATTERN, '**/node_modules', MOST_SPECS);
  const uris = [...saved.sort((a, b) => a.path.localeCompare(b.path)), ...open];
  const reads = uniqueBy(uris, String).map((uri) => {
    const known = before.find((other) => String(other.uri) === String(uri));
    return readSpec(uri, known).catch(() => []);
  });
  return (await Promise.all(reads)).flat();
}

/**
 * Finds the saved spec that describes a cluster. It reads nothing until it is first used. Emits
 * `read` when a spec was added, removed or changed in meaning.
 */
export class SpecFinder extends EventEmitter<{ change: []; read: [] }> {
  private specs: SavedSpec[] = [];
  private reading: Promise<void> | undefined;
  private watching: vscode.Disposable | undefined;

  /** Returns the cached result, and emits `change` after any read that this starts. */
  known(connection: Connection, cluster: string): SavedSpec[] {
    void this.read();
    return specsOf(this.specs, connection, cluster);
  }

  /** Whether a saved spec extends this one. Like `known`, it uses the cached result. */
  isExtended(uri: vscode.Uri): boolean {
    void this.read();
    return this.isUsed(uri);
  }

  async candidates(connection: Connection, cluster: string): Promise<SavedSpec[]> {
    await this.read();
    return this.known(connection, cluster);
  }

  /** For callers that cannot prompt. Undefined unless exactly one spec matches and it is valid. */
  async lookUp(connection: Connection, cluster: string): Promise<SpecInFolder | undefined> {
    const [only, ...others] = await this.candidates(connection, cluster);
    if (!only?.spec || others.length > 0) return undefined;
    return { spec: only.spec, specFolder: dirname(only.uri.fsPath) };
  }

  /** Asks the user if several specs match. The spec may have errors. */
  async find(connection: Connection, cluster: string): Promise<vscode.Uri> {
    const found = await this.candidates(connection, cluster);
    const [first] = found;
    if (!first) {
      throw new SlipwayError(`This workspace has no spec for ${cluster}.`, {
        hint: 'Open the folder that holds its *.slipway.yaml file.',
      });
    }
    if (found.length === 1) return first.uri;
    const choices = found.map(({ uri, spec }) => {
      const description = spec ? undefined : 'has an error';
      return { label: vscode.workspace.asRelativePath(uri), description, value: uri };
    });
    return choose(`${found.length} specs describe ${cluster}`, 'Choose the file to use', choices);
  }

  dispose(): void {
    this.watching?.dispose();
  }

  private isUsed({ fsPath }: vscode.Uri): boolean {
    return this.specs.some(({ files }) => files.includes(fsPath));
  }

  private read(): Promise<void> {
    this.watching ??= this.watch();
    const reading: Promise<void> = (this.reading ??= readAll(this.specs).then((specs) => {
      // A file changed meanwhile, so this result is already out of date.
      if (this.reading !== reading) return this.read();
      const meanings = (all: SavedSpec[]): unknown => all.map(({ spec }) => spec);
      const isSame = isDeepStrictEqual(meanings(specs), meanings(this.specs));
      this.specs = specs;
      this.emit('change');
      if (!isSame) this.emit('read');
    }));
    return reading;
  }

  private watch(): vscode.Disposable {
    const expire = (): void => {
      this.reading = undefined;
      this.emit('change');
    };
    return vscode.Disposable.from(
      onFileEvent((uri) => (isSpecFile(uri) || this.isUsed(uri)) && expire()),
      vscode.workspace.onDidOpenTextDocument(({ uri }) => isSpecFile(uri) && expire()),
    );
  }
}

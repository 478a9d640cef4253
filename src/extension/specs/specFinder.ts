import { EventEmitter } from 'node:events';
import { dirname } from 'node:path';
import * as vscode from 'vscode';
import type { SpecInFolder } from '../../operations/backup';
import type { ClusterSpec } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { isSameName, type Connection } from '../connections/connections';

interface FoundSpec {
  uri: vscode.Uri;
  spec: ClusterSpec;
}

interface ReadSpec {
  uri: vscode.Uri;
  spec: ClusterSpec | undefined;
  /** The paths of its bases and patch files. */
  files: string[];
}

const PATTERN = '**/*.slipway.{yaml,yml}';
const MOST_SPECS = 200;

export function isSpecFile({ scheme, path }: vscode.Uri): boolean {
  return scheme === 'file' && /\.slipway\.ya?ml$/.test(path);
}

/** A base or a patch file may have any name. */
export function onFileEvent(listener: (uri: vscode.Uri) => unknown): vscode.Disposable {
  const watcher = vscode.workspace.createFileSystemWatcher('**/*');
  return vscode.Disposable.from(
    watcher.onDidCreate(listener),
    watcher.onDidChange(listener),
    watcher.onDidDelete(listener),
    watcher,
  );
}

async function readSpec(uri: vscode.Uri): Promise<ReadSpec[]> {
  const { parseSpec } = await import('../../distributions/parseSpec');
  const { originOnDisk } = await import('../../operations/validate');
  const bytes = await vscode.workspace.fs.readFile(uri);
  const { spec, document } = parseSpec(bytes, originOnDisk(uri.fsPath));
  return [{ uri, spec, files: document.sources.namedPaths }];
}

async function readAll(): Promise<ReadSpec[]> {
  const open = vscode.workspace.textDocuments.map(({ uri }) => uri).filter(isSpecFile);
  const saved = await vscode.workspace.findFiles(PATTERN, '**/node_modules', MOST_SPECS);
  const uris = [...saved.sort((a, b) => a.path.localeCompare(b.path)), ...open];
  return (await Promise.all(uris.map((uri) => readSpec(uri).catch(() => [])))).flat();
}

/** Which saved spec describes a cluster. It reads nothing until it is first asked. */
export class SpecFinder extends EventEmitter<{ change: [] }> {
  private specs: ReadSpec[] = [];
  private reading: Promise<void> | undefined;
  private watching: vscode.Disposable | undefined;

  /** Answers from what was last read, and emits `change` if it then knows more. */
  known(connection: Connection, cluster: string): vscode.Uri | undefined {
    void this.read();
    return this.match(connection, cluster)?.uri;
  }

  /** Whether a saved spec extends this one. It answers as `known` does. */
  isExtended(uri: vscode.Uri): boolean {
    void this.read();
    return this.isUsed(uri);
  }

  async lookUp(connection: Connection, cluster: string): Promise<SpecInFolder | undefined> {
    await this.read();
    const found = this.match(connection, cluster);
    return found && { spec: found.spec, specFolder: dirname(found.uri.fsPath) };
  }

  async find(connection: Connection, cluster: string): Promise<vscode.Uri> {
    await this.read();
    const uri = this.known(connection, cluster);
    if (uri) return uri;
    throw new SlipwayError(`This workspace has no valid spec for ${cluster}.`, {
      hint: 'Open the folder that holds its *.slipway.yaml file.',
    });
  }

  dispose(): void {
    this.watching?.dispose();
  }

  private isUsed({ fsPath }: vscode.Uri): boolean {
    return this.specs.some(({ files }) => files.includes(fsPath));
  }

  private match(connection: Connection, cluster: string): FoundSpec | undefined {
    // A spec that keeps the name of its base describes the cluster in more detail.
    const named = this.specs
      .flatMap(({ uri, spec }) => (spec?.name === cluster ? [{ uri, spec }] : []))
      .sort((a, b) => Number(this.isUsed(a.uri)) - Number(this.isUsed(b.uri)));
    const exact = named.find(({ spec }) =>
      isSameName(spec.proxmox.connection ?? '', connection.name),
    );
    return exact ?? named.find(({ spec }) => spec.proxmox.connection === undefined);
  }

  private read(): Promise<void> {
    this.watching ??= this.watch();
    return (this.reading ??= readAll().then((specs) => {
      this.specs = specs;
      this.emit('change');
    }));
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

import { EventEmitter } from 'node:events';
import * as vscode from 'vscode';
import { SlipwayError } from '../../support/errors';
import { isSameName, type Connection } from '../connections/connections';

interface FoundSpec {
  uri: vscode.Uri;
  cluster: string;
  connection?: string;
}

const PATTERN = '**/*.slipway.{yaml,yml}';
const MOST_SPECS = 200;

export function isSpecFile({ scheme, path }: vscode.Uri): boolean {
  return scheme === 'file' && /\.slipway\.ya?ml$/.test(path);
}

async function readSpec(uri: vscode.Uri): Promise<FoundSpec[]> {
  const { parseSpec } = await import('../../distributions/parseSpec');
  const { decodeText } = await import('../../support/text');
  const { spec } = parseSpec(decodeText(await vscode.workspace.fs.readFile(uri)));
  return spec ? [{ uri, cluster: spec.name, connection: spec.proxmox.connection }] : [];
}

async function readAll(): Promise<FoundSpec[]> {
  const open = vscode.workspace.textDocuments.map(({ uri }) => uri).filter(isSpecFile);
  const saved = await vscode.workspace.findFiles(PATTERN, '**/node_modules', MOST_SPECS);
  const uris = [...saved.sort((a, b) => a.path.localeCompare(b.path)), ...open];
  return (await Promise.all(uris.map((uri) => readSpec(uri).catch(() => [])))).flat();
}

/** Which saved spec describes a cluster. It reads nothing until it is first asked. */
export class SpecFinder extends EventEmitter<{ change: [] }> {
  private specs: FoundSpec[] = [];
  private reading: Promise<void> | undefined;
  private watching: vscode.Disposable | undefined;

  /** Answers from what was last read, and emits `change` if it then knows more. */
  known(connection: Connection, cluster: string): vscode.Uri | undefined {
    void this.read();
    const named = this.specs.filter((spec) => spec.cluster === cluster);
    const exact = named.find((spec) => isSameName(spec.connection ?? '', connection.name));
    return (exact ?? named.find((spec) => spec.connection === undefined))?.uri;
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
    const watcher = vscode.workspace.createFileSystemWatcher(PATTERN);
    return vscode.Disposable.from(
      watcher.onDidCreate(expire),
      watcher.onDidChange(expire),
      watcher.onDidDelete(expire),
      vscode.workspace.onDidOpenTextDocument(({ uri }) => isSpecFile(uri) && expire()),
      watcher,
    );
  }
}

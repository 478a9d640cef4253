import * as vscode from 'vscode';
import { Connections } from './connections/connections';
import { QUESTIONS } from './connections/questions';
import { ConnectionStore } from './connections/store';
import { DemoHost } from './demo/demoHost';
import { AddressBook } from './inventory/addressBook';
import { ClusterDirectory } from './inventory/clusterDirectory';
import { Inventory } from './inventory/inventory';
import { ProxmoxReader } from './inventory/reader';
import { ViewState } from './inventory/viewState';
import type { ClusterPanel } from './panel/clusterPanel';
import { Runs } from './runs/runs';
import { setting } from './settings';
import { SpecDiagnostics } from './specs/diagnostics';
import { SpecFinder } from './specs/specFinder';
import { OpenTerminals } from './terminals/openTerminals';
import { TextDocuments } from './ui/textDocuments';

/** The services that live as long as the window. Commands and views receive them. */
export interface Services {
  log: vscode.LogOutputChannel;
  extensionUri: vscode.Uri;
  /** For the extension's own files. */
  storageFolder: string;
  connections: Connections;
  inventory: Inventory;
  addresses: AddressBook;
  clusters: ClusterDirectory;
  specs: SpecFinder;
  view: ViewState;
  documents: TextDocuments;
  terminals: OpenTerminals;
  runs: Runs;
  /** Keyed by the URI of the panel's spec. */
  panels: Map<string, ClusterPanel>;
  diagnostics: SpecDiagnostics;
  demo: DemoHost;
}

export function createServices(context: vscode.ExtensionContext): Services {
  function owned<T extends vscode.Disposable>(service: T): T {
    context.subscriptions.push(service);
    return service;
  }

  const storageFolder = context.globalStorageUri.fsPath;
  const runs = owned(new Runs());
  const store = new ConnectionStore(context.globalState, context.secrets);
  const connections = owned(new Connections(store, process.env, QUESTIONS));
  const specs = owned(new SpecFinder());
  // A spec names secrets and where to send them, so never contact an untrusted spec's bucket.
  const reader = new ProxmoxReader(
    connections,
    async (connection, cluster) =>
      vscode.workspace.isTrusted ? specs.lookUp(connection, cluster) : undefined,
    () => setting('clusters.checkForReleases') !== false,
  );
  const panels = new Map<string, ClusterPanel>();
  owned({ dispose: () => panels.forEach((panel) => panel.dispose()) });
  return {
    log: owned(vscode.window.createOutputChannel('Slipway', { log: true })),
    extensionUri: context.extensionUri,
    storageFolder,
    connections,
    inventory: new Inventory((connection) => reader.resources(connection)),
    addresses: new AddressBook((connection, guest) => reader.addresses(connection, guest)),
    clusters: new ClusterDirectory(reader),
    specs,
    view: new ViewState(),
    documents: owned(new TextDocuments()),
    terminals: owned(new OpenTerminals(connections)),
    runs,
    panels,
    diagnostics: owned(new SpecDiagnostics()),
    demo: owned(new DemoHost(context.extensionPath, storageFolder, connections, runs)),
  };
}

/** Decides when Proxmox is read again and when the two views are redrawn. */
import * as vscode from 'vscode';
import { SECOND } from '../../support/wait';
import type { Connection } from '../connections/connections';
import { failureKindOf } from '../inventory/failures';
import type { Snapshot } from '../inventory/inventory';
import { nodesOf, type TreeNode } from '../inventory/nodes';
import type { ClusterRun } from '../runs/clusterRun';
import type { Services } from '../services';
import { setting } from '../settings';
import { CLUSTERS_VIEW, INVENTORY_VIEW } from '../ui/commands';
import { summarize, warn } from '../ui/messages';
import { plain } from '../ui/text';
import { throttle } from '../ui/throttle';
import { clusterRows } from './clusterRows';
import { inventoryRows } from './inventoryRows';
import { RowProvider, type RowSource } from './provider';
import { Redraws } from './redraws';
import { noteSelectedGuests } from './selectedGuests';

const REDRAW_MS = 100;
/** VS Code merges changes that come within 200 ms of each other, and loses their order. */
const REDRAW_GAP_MS = 250;
const RUN_POLL_MS = 500;
const REFRESH_SECONDS = { least: 2, most: 3600, usual: 10 };

interface View extends vscode.Disposable {
  tree: vscode.TreeView<TreeNode>;
  provider: RowProvider;
  redraw(): void;
}

function pollIntervalMs(): number {
  const { least, most, usual } = REFRESH_SECONDS;
  // VS Code does not validate the value in the settings file.
  const seconds = Number(setting('inventory.refreshSeconds')) || usual;
  return Math.min(Math.max(seconds, least), most) * SECOND;
}

function setContext(key: string, value: boolean): void {
  void vscode.commands.executeCommand('setContext', key, value);
}

function createView(services: Services, id: string, rows: RowSource): View {
  const provider = new RowProvider(services, rows);
  const options = { treeDataProvider: provider, showCollapseAll: true, canSelectMany: true };
  const tree = vscode.window.createTreeView(id, options);
  const redraws = new Redraws(provider.shown);
  // VS Code treats a view as empty until its rows arrive, and would flash the welcome text.
  const noteEmptiness = (): void =>
    setContext(`${id}.isEmpty`, provider.currentRows().length === 0);
  const draw = (): void => {
    noteSelectedGuests(id, tree.selection);
    noteEmptiness();
    const rows = redraws.next(tree.selection);
    provider.redraw(rows);
    if (rows.length > 0 && redraws.isRepairDue) redraw.request();
  };
  const redraw = throttle(REDRAW_MS, draw, REDRAW_GAP_MS);
  noteEmptiness();
  tree.onDidChangeSelection(({ selection }) => {
    noteSelectedGuests(id, tree.selection);
    redraws.noteSelection(selection);
    // The event lacks the rows that were being redrawn at the moment of the click.
    services.view.selection = () =>
      tree.selection.length > selection.length ? tree.selection : selection;
    redraw.request();
  });
  const parts = vscode.Disposable.from(redraw, tree, provider);
  return { tree, provider, redraw: () => redraw.request(), dispose: () => void parts.dispose() };
}

function explainCertificate({ log }: Services, connection: Connection, error: unknown): void {
  const row = { kind: 'connection', connection };
  const run = (): unknown => vscode.commands.executeCommand('slipway.reviewCertificate', row);
  const text = `Slipway has stopped using ${connection.name}. ${summarize(error)}`;
  warn(log, text, [{ title: 'Review Certificate', run }]);
}

export function registerViews(services: Services): vscode.Disposable {
  const { connections, inventory, addresses, clusters, specs, runs, view } = services;
  const inventoryView = createView(services, INVENTORY_VIEW, inventoryRows);
  const clustersView = createView(services, CLUSTERS_VIEW, clusterRows);
  const views = [inventoryView, clustersView];
  const isVisible = (): boolean => views.some(({ tree }) => tree.visible);
  const redraw = (): void => views.forEach((each) => each.redraw());
  let timer: NodeJS.Timeout | undefined;

  function pollWhileVisible(): void {
    clearTimeout(timer);
    const roots = nodesOf(['connection'], inventoryView.provider.currentRows());
    setContext('slipway.hasConnections', roots.length > 0);
    if (!isVisible()) return;
    timer = setTimeout(pollWhileVisible, pollIntervalMs());
    for (const { connection } of roots) void inventory.poll(connection);
  }

  function readDetails(connection: Connection, snapshot: Snapshot): void {
    if ('error' in snapshot) {
      const isCertificate = failureKindOf(snapshot.error) === 'certificate';
      if (isCertificate) explainCertificate(services, connection, snapshot.error);
      return;
    }
    const { resources } = snapshot;
    const isAnswering = (): boolean => 'resources' in (inventory.snapshotOf(connection) ?? {});
    const busy = runs.clustersOn(connection);
    if (busy.length === 0) {
      const isWanted = (): boolean => inventoryView.tree.visible && isAnswering();
      void addresses.fill(connection, resources.guests, isWanted);
    }
    if (clustersView.tree.visible) void clusters.update(connection, resources, busy);
  }

  function follow(run: ClusterRun, connection: Connection): void {
    const poll = throttle(RUN_POLL_MS, () => void (isVisible() && inventory.poll(connection)));
    run.on('event', ({ type }) => {
      if (type === 'done') poll.request();
      if (type !== 'log') redraw();
    });
    run.once('end', () => {
      clusters.expire();
      poll.request();
      redraw();
    });
  }

  function showArrangement(): void {
    inventoryView.tree.description = view.filter && plain(`Filter: ${view.filter}`);
    setContext('slipway.isFiltered', view.filter !== '');
    inventoryView.redraw();
  }

  connections.on('reset', (id) => {
    for (const holder of [inventory, addresses, clusters]) holder.forget(id);
  });
  connections.on('change', pollWhileVisible).on('change', redraw);
  inventory.on('read', readDetails).on('change', redraw);
  addresses.on('change', inventoryView.redraw);
  clusters.on('change', clustersView.redraw);
  specs.on('change', clustersView.redraw).on('read', () => {
    clusters.expireComparisons();
    pollWhileVisible();
  });
  view.on('change', showArrangement);
  runs.on('start', follow);
  pollWhileVisible();
  return vscode.Disposable.from(
    { dispose: () => clearTimeout(timer) },
    ...views.map(({ tree }) => tree.onDidChangeVisibility(pollWhileVisible)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('slipway.inventory')) showArrangement();
    }),
    ...views,
  );
}

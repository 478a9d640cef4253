import * as vscode from 'vscode';
import { failureNotice } from '../inventory/failures';
import type { TreeNode } from '../inventory/nodes';
import type { Services } from '../services';
import { clusterItem, machineAppearance } from './clusterItems';
import { guestItem, guestTooltip, isStale } from './guestItem';
import { connectionItem, groupItem, hostItem, noticeItem, storageItem } from './items';
import { ShownRows, type Appearance } from './shownRows';
import { SteadyHosts } from './steadyHosts';

export type RowSource = (services: Services, parent: TreeNode | undefined) => TreeNode[];

/** Draws what the services hold, and never waits for the network. Both views use one. */
export class RowProvider implements vscode.TreeDataProvider<TreeNode> {
  private readonly changed = new vscode.EventEmitter<TreeNode[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly hosts = new SteadyHosts();
  readonly shown = new ShownRows(
    (parent) => this.currentRows(parent),
    (node) => this.appearanceOf(node),
  );

  constructor(
    private readonly services: Services,
    private readonly rowsUnder: RowSource,
  ) {}

  redraw(rows: TreeNode[] | 'all'): void {
    if (rows === 'all') this.changed.fire(undefined);
    else if (rows.length > 0) this.changed.fire(rows);
  }

  getChildren(node?: TreeNode): TreeNode[] {
    return this.shown.under(node);
  }

  /** The rows as the next redraw will show them. */
  currentRows(node?: TreeNode): TreeNode[] {
    try {
      return this.rowsUnder(this.services, node);
    } catch (error) {
      return [failureNotice(error)];
    }
  }

  getTreeItem(node: TreeNode): vscode.TreeItem {
    const { services } = this;
    switch (node.kind) {
      case 'connection':
        return connectionItem(node, services.inventory.snapshotOf(node.connection));
      case 'host': {
        const host = this.hosts.of(`${node.connection.id}/${node.host.name}`, node.host);
        return hostItem({ ...node, host }, isStale(services, node));
      }
      case 'group':
        return groupItem(node);
      case 'guest':
        return guestItem(services, node, node.member && machineAppearance(node.member));
      case 'storage':
        return storageItem(node);
      case 'cluster':
        return clusterItem(services, node);
      case 'notice':
        return noticeItem(node);
    }
  }

  async resolveTreeItem(item: vscode.TreeItem, node: TreeNode): Promise<vscode.TreeItem> {
    if (node.kind !== 'guest') return item;
    return { ...item, tooltip: await guestTooltip(this.services, node) };
  }

  dispose(): void {
    this.changed.dispose();
  }

  private appearanceOf(node: TreeNode): Appearance {
    const item = this.getTreeItem(node);
    // VS Code keeps a guest's tooltip until its row is redrawn.
    return { id: item.id, text: JSON.stringify([item, node.kind === 'guest' && node.guest]) };
  }
}

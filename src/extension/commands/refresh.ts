import * as vscode from 'vscode';
import type { Services } from '../services';
import { INVENTORY_VIEW } from '../ui/commands';

export async function refresh({ connections, inventory, clusters }: Services): Promise<void> {
  clusters.expire();
  await vscode.window.withProgress({ location: { viewId: INVENTORY_VIEW } }, () => {
    return Promise.all(connections.list().map((connection) => inventory.refresh(connection)));
  });
}

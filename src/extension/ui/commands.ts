import * as vscode from 'vscode';

export const INVENTORY_VIEW = 'slipway.inventory';
export const CLUSTERS_VIEW = 'slipway.clusters';

/** The commands that buttons, rows and code lenses run. The command table must have each. */
export type CommandId =
  | 'slipway.addConnection'
  | 'slipway.backUpCluster'
  | 'slipway.editConnection'
  | 'slipway.enableContent'
  | 'slipway.filterInventory'
  | 'slipway.giveUpLostHost'
  | 'slipway.logIn'
  | 'slipway.mergeKubeconfig'
  | 'slipway.newCluster'
  | 'slipway.openClusterSpec'
  | 'slipway.patchCluster'
  | 'slipway.planCluster'
  | 'slipway.provisionCluster'
  | 'slipway.refresh'
  | 'slipway.renewCertificates'
  | 'slipway.restartCluster'
  | 'slipway.restoreHost'
  | 'slipway.reviewCertificate'
  | 'slipway.showClusterPanel'
  | 'slipway.showGeneratedFiles'
  | 'slipway.showTokenCommands'
  | 'slipway.startCluster'
  | 'slipway.tryDemo'
  | 'slipway.upgradeCluster';

type EditorCommandId =
  `${typeof INVENTORY_VIEW}.focus` | 'workbench.actions.view.problems' | 'workbench.trust.manage';

/** A button on a notification. */
export interface Offer {
  title: string;
  run: () => unknown;
}

export async function runCommand(id: CommandId | EditorCommandId): Promise<void> {
  await vscode.commands.executeCommand(id);
}

export function commandOffer(title: string, id: CommandId | EditorCommandId): Offer {
  return { title, run: () => runCommand(id) };
}

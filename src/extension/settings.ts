import * as vscode from 'vscode';

export type Grouping = 'host' | 'pool' | 'tag';

/** The settings under `slipway.`, as package.json declares them. */
interface Settings {
  'inventory.refreshSeconds': number;
  'inventory.groupBy': Grouping;
  'clusters.checkForReleases': boolean;
  'kubeconfig.separateFile': boolean;
}

export function setting<Key extends keyof Settings>(key: Key): Settings[Key] | undefined {
  return vscode.workspace.getConfiguration('slipway').get(key);
}

export async function changeSetting<Key extends keyof Settings>(
  key: Key,
  value: Settings[Key],
): Promise<void> {
  await vscode.workspace
    .getConfiguration('slipway')
    .update(key, value, vscode.ConfigurationTarget.Global);
}

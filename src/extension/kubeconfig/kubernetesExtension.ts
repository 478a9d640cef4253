/** Waits for the optional Kubernetes extension to activate. Slipway never activates it. */
import * as vscode from 'vscode';
import type { Services } from '../services';
import { reportingErrors } from '../ui/messages';

const EXTENSION_ID = 'ms-kubernetes-tools.vscode-kubernetes-tools';
/** VS Code has no event for another extension's activation. */
const POLL_MS = 500;

export function followKubernetesExtension(
  services: Services,
  { subscriptions }: vscode.ExtensionContext,
): void {
  let timer: NodeJS.Timeout | undefined;
  const installs = vscode.extensions.onDidChange(look);
  subscriptions.push(installs, { dispose: () => clearTimeout(timer) });
  look();

  function look(): void {
    clearTimeout(timer);
    const extension = vscode.extensions.getExtension(EXTENSION_ID);
    if (!extension) return;
    if (!extension.isActive) {
      timer = setTimeout(look, POLL_MS);
      return;
    }
    installs.dispose();
    void reportingErrors(services.log, async () => {
      const { registerCloud } = await import('./cloudExplorer');
      await registerCloud(services);
    });
  }
}

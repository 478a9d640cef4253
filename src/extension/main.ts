/** Activation only wires things up. The engine and its libraries load with the first command. */
import type * as vscode from 'vscode';
import { overrideProxy } from '../support/proxyOverrides';
import { registerCommands } from './commands/register';
import { httpProxySettings } from './connections/httpProxy';
import { followKubernetesExtension } from './kubeconfig/kubernetesExtension';
import { registerLanguage } from './language/register';
import { createServices } from './services';
import { registerViews } from './tree/view';

export function activate(context: vscode.ExtensionContext): void {
  overrideProxy(httpProxySettings);
  const services = createServices(context);
  context.subscriptions.push(
    context.secrets.onDidChange(({ key }) => services.connections.noteSecretChange(key)),
  );
  context.subscriptions.push(registerCommands(services), registerViews(services));
  registerLanguage(services, context);
  followKubernetesExtension(services, context);
}

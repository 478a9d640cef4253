/** Activation only wires things up. The engine and its libraries load with the first command. */
import type * as vscode from 'vscode';
import { registerCommands } from './commands/register';
import { followKubernetesExtension } from './kubeconfig/kubernetesExtension';
import { registerLanguage } from './language/register';
import { createServices } from './services';
import { registerViews } from './tree/view';

export function activate(context: vscode.ExtensionContext): void {
  const services = createServices(context);
  context.subscriptions.push(registerCommands(services), registerViews(services));
  registerLanguage(services, context);
  followKubernetesExtension(services, context);
}

import { createHash } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import * as vscode from 'vscode';
import type { MergeResult } from '../../kubernetes/kubeconfig/merge';
import { printable } from '../../support/lines';
import type { Connection } from '../connections/connections';
import { plain } from '../ui/text';

/**
 * kubectl takes the current context from the first file that sets one. This file sets nothing
 * else, so it points one terminal at a cluster without changing the user's current context.
 */
async function writeContextFile(storageFolder: string, context: string): Promise<string> {
  const folder = join(storageFolder, 'contexts');
  const file = join(folder, createHash('sha256').update(context).digest('hex').slice(0, 16));
  const config = { apiVersion: 'v1', kind: 'Config', 'current-context': context };
  await mkdir(folder, { recursive: true });
  await writeFile(file, JSON.stringify(config));
  return file;
}

export async function showKubectlTerminal(
  storageFolder: string,
  connection: Connection | undefined,
  { file, context }: MergeResult,
): Promise<void> {
  const label = connection ? `${context} on ${connection.name}` : context;
  const terminal = vscode.window.createTerminal({
    name: plain(label),
    env: { KUBECONFIG: [await writeContextFile(storageFolder, context), file].join(delimiter) },
    message: printable(`In this terminal, KUBECONFIG selects ${label}. Try: kubectl get nodes`),
    isTransient: connection?.simulated,
  });
  terminal.show();
}

import { parse } from 'node:path';
import * as vscode from 'vscode';
import { readKubeconfigFile } from '../../kubernetes/kubeconfig/access';
import { findEarlierName } from '../../kubernetes/kubeconfig/earlierName';
import { resolveServer } from '../../kubernetes/kubeconfig/server';
import * as engine from '../../operations/kubeconfig/guest';
import { CancelledError, SlipwayError } from '../../support/errors';
import { announceMerge } from '../kubeconfig/announce';
import { askContextName, mergeFrom } from '../kubeconfig/merge';
import type { Services } from '../services';
import { setting } from '../settings';
import { ask } from '../ui/prompts';

const TITLE = 'Merge Kubeconfig File';

async function askFile(): Promise<vscode.Uri> {
  const [uri] = (await vscode.window.showOpenDialog({ title: TITLE, openLabel: 'Merge' })) ?? [];
  if (!uri) throw new CancelledError();
  return uri;
}

function requireTrustIn(uri: vscode.Uri): void {
  if (vscode.workspace.isTrusted || !vscode.workspace.getWorkspaceFolder(uri)) return;
  throw new SlipwayError('Slipway does not merge a kubeconfig from an untrusted workspace.', {
    hint: 'A kubeconfig can refer to files on this computer and send them to a server. Review the file, then trust the workspace.',
  });
}

export async function mergeKubeconfigFile(services: Services, argument: unknown): Promise<void> {
  const uri = argument instanceof vscode.Uri ? argument : await askFile();
  requireTrustIn(uri);
  const file = uri.fsPath;
  const access = await readKubeconfigFile(file);
  const prompt = "Enter a name for the file's current context, and for its cluster and user.";
  const { env } = process;
  const usual = { name: parse(file).name, env, separateFile: setting('kubeconfig.separateFile') };
  const earlier = await findEarlierName({ ...usual, access, atAnyServer: true });
  const name = await askContextName(prompt, earlier ?? usual.name);
  const server = await ask({
    title: TITLE,
    prompt:
      'Enter the API server address to use from this computer. A file copied from a node often has 127.0.0.1.',
    value: access.server,
    accept: (text) => resolveServer(access.server, text.trim() || undefined),
  });
  const result = await mergeFrom(services, {
    label: name,
    otherName: `${name}-2`,
    merge: (choices, activity) => {
      const named = { ...choices, name: choices.name ?? name, server };
      return engine.mergeKubeconfigFile(file, named, env, activity);
    },
  });
  announceMerge(services, { result, env });
}

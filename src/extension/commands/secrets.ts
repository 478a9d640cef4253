import { dirname, join } from 'node:path';
import * as vscode from 'vscode';
import * as engine from '../../operations/secrets';
import { identityOf } from '../../spec/identity';
import { CancelledError } from '../../support/errors';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withActivity } from '../ui/progress';

export async function exportSecrets(services: Services, argument: unknown): Promise<void> {
  const { file, session, label } = await findTarget(services, argument);
  // Suggest a path next to Slipway's home folder, because the spec's folder is often in Git.
  const suggestion = join(dirname(session.settings.home), `${file.spec.name}.secrets.yaml`);
  const uri = await vscode.window.showSaveDialog({
    title: 'Export Cluster Secrets',
    defaultUri: vscode.Uri.file(suggestion),
  });
  if (!uri) throw new CancelledError();
  await withActivity(services.log, `Exporting the secrets of ${label}`, (activity) => {
    return engine.exportSecrets(session, identityOf(file.spec), uri.fsPath, activity);
  });
  inform(
    services.log,
    `The secrets are in ${uri.fsPath}. Anyone who has this file has full control of ${label}.`,
  );
}

export async function importSecrets(services: Services, argument: unknown): Promise<void> {
  const { file, session, label } = await findTarget(services, argument);
  const [uri] = (await vscode.window.showOpenDialog({ title: 'Import Cluster Secrets' })) ?? [];
  if (!uri) throw new CancelledError();
  const path = await withActivity(services.log, `Importing the secrets of ${label}`, (activity) => {
    return engine.importSecrets(session, identityOf(file.spec), uri.fsPath, activity);
  });
  inform(services.log, `The secrets of ${label} are stored in ${path}.`);
}

export async function recoverSecrets(services: Services, argument: unknown): Promise<void> {
  const { file, session, label } = await findTarget(services, argument);
  const [uri] =
    (await vscode.window.showOpenDialog({ title: "Choose an Administrator's talosconfig" })) ?? [];
  if (!uri) throw new CancelledError();
  const path = await withActivity(
    services.log,
    `Recovering the secrets of ${label}`,
    (activity) => {
      return engine.recoverSecrets(session, identityOf(file.spec), uri.fsPath, activity);
    },
  );
  inform(services.log, `The secrets of ${label} are stored in ${path}.`);
}

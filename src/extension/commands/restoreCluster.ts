import { dirname } from 'node:path';
import * as vscode from 'vscode';
import { listBackups } from '../../operations/backup';
import { restore } from '../../operations/restore';
import { uniqueBy } from '../../support/collections';
import { CancelledError, hasCode } from '../../support/errors';
import { formatFileSize } from '../../support/format';
import { findTarget } from '../editor/target';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { summarize, warn } from '../ui/messages';
import { withActivity } from '../ui/progress';
import { choose } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

async function chooseFile(title: string): Promise<string> {
  const [uri] = (await vscode.window.showOpenDialog({ title })) ?? [];
  if (!uri) throw new CancelledError();
  return uri.fsPath;
}

async function chooseBackup({ log }: Services, { session, file, label }: Target): Promise<string> {
  const cluster = { spec: file.spec, specFolder: dirname(file.uri.fsPath) };
  const { backups, bucketError } = await withActivity(
    log,
    `Listing the backups of ${label}`,
    (activity) => listBackups(session.settings, cluster, activity),
  );
  if (bucketError)
    warn(log, `The backups in the bucket could not be listed. ${summarize(bucketError)}`);
  const choices = uniqueBy(backups, ({ name }) => name).map((backup) => ({
    label: backup.takenAt.toLocaleString(),
    description: [
      backup.label,
      backup.place === 'bucket' ? 'in the bucket' : 'on this computer',
      formatFileSize(backup.sizeBytes),
    ]
      .filter(Boolean)
      .join(', '),
    detail: backup.name,
    value: backup.name,
  }));
  const name = await choose<string | undefined>(
    'Restore Cluster',
    'Choose a backup. You will review the plan next.',
    [...choices, { label: 'Another file...', value: undefined }],
  );
  return name ?? chooseFile('Choose a Backup');
}

export async function restoreCluster(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const source = await chooseBackup(services, target);
  try {
    await propose(services, target, restore({ source }));
  } catch (error) {
    if (!hasCode(error, 'identity-needed')) throw error;
    const identityFile = await chooseFile("Choose the age Identity with the Backup's Private Key");
    await propose(services, target, restore({ source, identityFile }));
  }
}

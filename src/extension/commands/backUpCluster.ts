import { dirname } from 'node:path';
import * as vscode from 'vscode';
import { backUp, type Backup, type BackupTarget } from '../../operations/backup';
import { reportUncoveredVolumes } from '../../operations/volumeCoverage';
import { formatFileSize, plural } from '../../support/format';
import { clusterFor, type ClusterTarget } from '../clusters/choose';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { inform, warn } from '../ui/messages';
import { withActivity } from '../ui/progress';
import { confirm } from '../ui/prompts';

const CONTENTS: Record<Backup['holds'], string> = {
  etcd: "etcd and the cluster's keys",
  postgres: "PostgreSQL and the cluster's keys",
  keys: "only the cluster's keys",
};

/** Only the spec says whether to encrypt, so a backup without it needs consent. */
async function backupTarget(services: Services, target: ClusterTarget): Promise<BackupTarget> {
  const { connection, cluster, specFolder } = target;
  if (cluster.spec && specFolder) return { spec: cluster.spec, specFolder };
  if ((await services.specs.candidates(connection, cluster.name)).length > 0) {
    const { file } = await findTarget(services, { kind: 'cluster', connection, cluster });
    return { spec: file.spec, specFolder: dirname(file.uri.fsPath) };
  }
  await confirm(
    `Back up ${cluster.name} without encryption?`,
    'This workspace has no spec for the cluster, so Slipway does not know whether to encrypt or upload the backup. The file would contain every Secret in plain text.',
    'Back Up Unencrypted',
  );
  return { cluster };
}

function describe({ file, sizeBytes, holds, encrypted, uploadedTo }: Backup): string {
  const copy = uploadedTo ? ` and to ${uploadedTo}` : '';
  const secrecy = encrypted ? 'encrypted with age' : 'so keep it private';
  return `${file} (${formatFileSize(sizeBytes)})${copy}. It contains ${CONTENTS[holds]}, ${secrecy}.`;
}

export async function backUpCluster(services: Services, argument: unknown): Promise<void> {
  const { log, connections, clusters } = services;
  const chosen = await clusterFor(services, argument, 'Back Up Cluster');
  const target = await backupTarget(services, chosen);
  const session = await connections.session(chosen.connection);
  const label = `${chosen.cluster.name} on ${chosen.connection.name}`;
  const saved = await withActivity(log, `Backing up ${label}`, (activity) => {
    return backUp(session, target, activity);
  }).finally(() => clusters.expire());
  inform(log, `${label} is backed up to ${describe(saved)}`, [
    { title: 'Copy Path', run: () => vscode.env.clipboard.writeText(saved.file) },
  ]);

  // VS Code drops notifications that arrive in a burst, so only the first warning is shown.
  const warnings: string[] = [];
  await withActivity(log, `Checking the volumes of ${label}`, (activity) => {
    const collecting = { ...activity, warn: (text: string) => void warnings.push(text) };
    return reportUncoveredVolumes(session, chosen.cluster, collecting);
  });
  const [first, ...others] = warnings;
  for (const text of others) log.warn(text);
  const more = others.length > 0 ? ` The log has ${plural(others.length, 'more warning')}.` : '';
  if (first) warn(log, first + more);
}

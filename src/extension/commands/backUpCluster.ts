import * as vscode from 'vscode';
import { backUp, type Backup } from '../../operations/backup';
import { formatBytes } from '../../support/format';
import { clusterFor } from '../clusters/choose';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withActivity } from '../ui/progress';

const CONTENTS: Record<Backup['holds'], string> = {
  etcd: "etcd and the cluster's keys",
  postgres: "PostgreSQL and the cluster's keys",
  keys: "only the cluster's keys",
};

export async function backUpCluster(services: Services, argument: unknown): Promise<void> {
  const { log, connections } = services;
  const { connection, cluster } = await clusterFor(services, argument, 'Back Up Cluster');
  const session = await connections.session(connection);
  const label = `${cluster.name} on ${connection.name}`;
  const { file, sizeBytes, holds } = await withActivity(log, `Backing up ${label}`, (activity) => {
    return backUp(session, { cluster }, activity);
  });
  inform(
    log,
    `${label} is backed up to ${file} (${formatBytes(sizeBytes)}). It holds ${CONTENTS[holds]}, so keep it private.`,
    [{ title: 'Copy Path', run: () => vscode.env.clipboard.writeText(file) }],
  );
}

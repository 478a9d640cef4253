/** Marks a finished panel as outdated when its spec or its cluster changes. */
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import { parseSpec } from '../../distributions/parseSpec';
import { clusterStatus } from '../../operations/status/status';
import type { Resources } from '../../proxmox/cluster';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec } from '../../spec/model';
import { quietActivity } from '../../support/activity';
import { MINUTE } from '../../support/wait';
import type { Connection } from '../connections/connections';
import type { Snapshot } from '../inventory/inventory';
import type { ClusterPanel } from '../panel/clusterPanel';
import type { ClusterJob } from '../runs/clusterJob';
import type { Services } from '../services';
import { originInEditor } from '../specs/editorOrigin';
import { onFileEvent } from '../specs/fileEvents';

/** A fingerprint of the job's machines in Proxmox's resource list. */
function lookOf({ state }: ClusterJob, { guests }: Resources): string {
  const vmids = new Set(state.health?.machines.map(({ vmid }) => vmid));
  const own = guests.filter(({ vmid }) => vmids.has(vmid));
  return own.map((one) => [one.vmid, one.host, one.status, one.cpus, one.memoryBytes]).join();
}

/** If the read fails, the panel keeps the old health and the time when that was read. */
async function readHealth(job: ClusterJob): Promise<void> {
  const { session, file } = job.proposal.target;
  const activity = quietActivity(AbortSignal.timeout(MINUTE));
  const health = await clusterStatus(session, identityOf(file.spec), activity).catch(() => {});
  if (health) job.update({ health, checkedAt: new Date() });
}

async function specNow(uri: vscode.Uri): Promise<ClusterSpec | undefined> {
  const document = await vscode.workspace.openTextDocument(uri);
  return parseSpec(document.getText(), originInEditor(uri)).spec;
}

export function followChanges({ inventory }: Services, panel: ClusterPanel): vscode.Disposable {
  const looks = new WeakMap<ClusterJob, string>();

  function onRead(connection: Connection, snapshot: Snapshot): void {
    const { job } = panel;
    const { target, resources } = job.proposal;
    if ('error' in snapshot || connection.id !== target.connection.id) return;
    if (!job.state.health || job.isBusy || !panel.isVisible) return;
    const look = lookOf(job, snapshot.resources);
    if (look === (looks.get(job) ?? lookOf(job, resources))) return;
    looks.set(job, look);
    job.update({ isOutdated: true });
    void readHealth(job);
  }

  async function onFileChange(uri: vscode.Uri): Promise<void> {
    const { job } = panel;
    const { file } = job.proposal.target;
    const isUsed = String(uri) === String(file.uri) || file.document.usesFile(uri.fsPath);
    if (!isUsed || job.stage !== 'done' || job.state.isOutdated) return;
    const spec = await specNow(file.uri).catch(() => undefined);
    if (!isDeepStrictEqual(spec, file.spec)) job.update({ isOutdated: true });
  }

  inventory.on('read', onRead);
  return vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(({ document }) => onFileChange(document.uri)),
    onFileEvent(onFileChange),
    { dispose: () => inventory.off('read', onRead) },
  );
}

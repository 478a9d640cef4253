import * as vscode from 'vscode';
import { apply } from '../../operations/apply';
import { newerPatchRelease } from '../../operations/status/newerRelease';
import { clusterStatus } from '../../operations/status/status';
import { identityOf } from '../../spec/identity';
import { SlipwayError } from '../../support/errors';
import { findTarget } from '../editor/target';
import { versionEdit } from '../editor/versionEdit';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withActivity } from '../ui/progress';
import { confirm } from '../ui/prompts';
import { propose } from '../workflow/openPlan';

async function writeVersion({ file }: Target, version: string): Promise<void> {
  const document = await vscode.workspace.openTextDocument(file.uri);
  const wasSaved = !document.isDirty;
  const change = versionEdit(document.getText(), version);
  const edit = new vscode.WorkspaceEdit();
  if (change) {
    const range = new vscode.Range(
      document.positionAt(change.start),
      document.positionAt(change.end),
    );
    edit.replace(file.uri, range, change.text);
  }
  if (!change || !(await vscode.workspace.applyEdit(edit))) {
    throw new SlipwayError(`${file.path} could not be edited.`, {
      hint: `Set \`version: ${version}\` in the spec, then run "Proxmox: Plan Cluster".`,
    });
  }
  // If the user had unsaved edits, leave saving to them.
  if (wasSaved) await document.save();
}

/** Writes the newest patch release into the spec, and plans the upgrade. */
export async function upgradeCluster(services: Services, argument: unknown): Promise<void> {
  const target = await findTarget(services, argument);
  const { session, file, label, connection } = target;
  const title = `Looking for a newer release for ${label}`;
  const [running, newer] = await withActivity(services.log, title, async (activity) => {
    const { version } = await clusterStatus(session, identityOf(file.spec), activity);
    if (version)
      return [version, await newerPatchRelease(session, file.spec, version, activity.signal)];
    throw new SlipwayError(`${label} has no machine to upgrade.`, {
      hint: 'Run "Proxmox: Provision Cluster" to create the cluster.',
    });
  });
  if (!newer)
    return inform(services.log, `${label} runs ${running}, which is the newest patch release.`);
  if (file.spec.version !== newer) {
    const detail = `${label} runs ${running}. You will review the upgrade plan next.`;
    await confirm(`Set the version in ${file.path} to ${newer}?`, detail, 'Edit Spec');
    await writeVersion(target, newer);
  }
  await propose(services, await findTarget(services, file.uri, connection), apply);
}

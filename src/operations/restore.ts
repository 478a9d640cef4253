/** Restores a cluster from a backup. It reuses existing machines and creates the missing ones. */
import type { Readable } from 'node:stream';
import { backupMethodOf } from '../distributions/backups';
import { distributionCalled } from '../distributions/registry';
import { checkBackup } from '../engine/backup/read';
import { LATEST, PIPED } from '../engine/backup/source';
import { checkBackupFits } from '../engine/checks/restore';
import type { CheckedBackup } from '../engine/model/backup';
import { refusedPlan, type Plan } from '../engine/model/plan';
import { unfinishedRestore } from '../engine/model/restore';
import { discoverCluster } from '../engine/observe/clusterAccess';
import { error, hasErrors } from '../engine/problems';
import { identityOf } from '../spec/identity';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { printable } from '../support/lines';
import { planCluster } from './apply';
import type { Operation, OperationTarget, Outcome } from './operation';
import { healthHeading } from './outcomes';
import type { ClusterStatus } from './status/status';

export interface RestoreOptions {
  /** A file, a name from the list of backups, `latest`, or an archive that is piped in. */
  source: string | Readable;
  /** The age identity that decrypts it. */
  identityFile?: string;
  lostHosts?: string[];
}

const SHARED_BUCKET =
  'The restored cluster uploads and prunes backups as the original did. If this is only a test restore, remove `backup.schedule` and `backup.keep` first.';

function whyNotRestorable({ distribution, join }: ClusterSpec): string | undefined {
  if (join)
    return `These machines join the cluster at ${join.server}, which holds their state. Restore that cluster instead.`;
  const { title, restore, backup } = distributionCalled(distribution);
  if (restore) return undefined;
  return [`Slipway does not restore ${title}.`, backup.ownRestore].filter(Boolean).join(' ');
}

/** A newer backup may have been written since an unfinished restore began. */
async function readBackup(
  { session, spec, specFolder }: OperationTarget,
  { source, identityFile }: RestoreOptions,
  activity: Activity,
): Promise<CheckedBackup> {
  const request = { spec, specFolder, source, identityFile };
  if (source !== LATEST) return checkBackup(session, request, activity);
  const { machines } = await discoverCluster(session, identityOf(spec), activity.signal);
  const begun = unfinishedRestore(machines)?.backup;
  if (!begun) return checkBackup(session, request, activity);
  if (begun === PIPED) {
    throw new SlipwayError(`The unfinished restore of ${spec.name} read its backup from a pipe.`, {
      hint: 'Pipe that backup in again, or specify the backup to use.',
    });
  }
  activity.warn(
    `An unfinished restore began with ${printable(begun)}, so Slipway continues with that backup. To use another backup, specify its name.`,
  );
  return checkBackup(session, { ...request, source: begun }, activity);
}

function notesOn({ spec }: OperationTarget, { facts }: CheckedBackup, plan: Plan): string[] {
  const notes = [
    'The data in persistent volumes is not part of a backup. Spec changes to existing machines are left for a later apply.',
  ];
  if (plan.machines.some(({ action }) => action === 'update'))
    notes.unshift('Every node reboots, so all workloads stop for a while.');
  if (facts.holds === 'keys')
    notes.unshift(
      'This backup holds only the keys. Restore your external database with its own tools first, while the cluster is stopped.',
    );
  if (!plan.machines.some(({ action }) => action === 'update'))
    notes.push(
      'If the cluster that this backup came from is still running anywhere, shut it down first.',
      ...(spec.backup.schedule ? [SHARED_BUCKET] : []),
    );
  const address = plan.machines.find(({ role }) => role === 'control-plane')?.address;
  if (!spec.api.address && facts.address && address !== facts.address)
    notes.push(
      `The API was at ${facts.address}, and moves to ${address ?? 'an address from DHCP'}. Update the address in your other kubeconfigs.`,
    );
  return notes;
}

async function planRestore(
  target: OperationTarget,
  options: RestoreOptions,
  activity: Activity,
): Promise<Plan> {
  const { session, spec, specFolder } = target;
  const method = distributionCalled(spec.distribution).restore;
  const refusal = whyNotRestorable(spec);
  if (refusal || !method) return refusedPlan(spec.name, [error(['distribution'], refusal ?? '')]);

  const backup = await readBackup(target, options, activity);
  const mismatches = checkBackupFits(spec, backup);
  if (hasErrors(mismatches)) return refusedPlan(spec.name, mismatches);
  const { name, facts, keys } = backup;
  const features = [
    ...(facts.settings?.features ?? []),
    ...(method.featuresFor?.(spec, keys) ?? []),
  ];
  const restore = {
    backup,
    method,
    identity: await backupMethodOf(spec.distribution).identityOf(keys),
    features: [...new Set(features)],
    startedAt: new Date(),
  };
  const { lostHosts } = options;
  const plan = await planCluster(session, spec, activity, specFolder, { restore, lostHosts });
  if (hasErrors(plan.problems)) return plan;
  return {
    ...plan,
    restores: { name, takenAt: facts.takenAt },
    // A restore deletes only machines that never joined, and guests on a lost host that came back.
    replaced: plan.machines.filter(({ action }) => action === 'create').map((one) => one.name),
    notes: [...notesOn(target, backup, plan), ...plan.notes],
  };
}

function outcome({ cluster, restores }: Plan, status?: ClusterStatus): Outcome {
  const { state = 'unknown', notes = [], awaitsCni } = status ?? {};
  const restored = `${cluster} is restored from ${restores?.name}`;
  const heading = healthHeading(cluster, status, 'restored');
  if (state === 'ready' || awaitsCni)
    return { isSuccess: true, report: [`${restored}.`, ...notes], heading };
  const doubt = state === 'unknown' ? 'its state is unknown' : 'it is not ready';
  return {
    isSuccess: state === 'unknown',
    report: [`${restored}, but ${doubt}.`, ...notes],
    heading,
  };
}

export function restore(options: RestoreOptions): Operation {
  return {
    wording: {
      verb: 'Restore',
      doing: 'Restoring',
      updateVerb: 'reset',
      finished: (label) => `${label} is restored.`,
    },
    appliesSpec: true,
    leavesRunning: true,
    plan: (target, activity) => planRestore(target, options, activity),
    outcome,
  };
}

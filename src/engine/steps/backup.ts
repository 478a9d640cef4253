/** The backup that a run takes before an irreversible upgrade or control-plane removal. */
import type { Activity } from '../../support/activity';
import {
  describeError,
  detailsOf,
  messageOf,
  SlipwayError,
  throwIfCancelled,
} from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { NoBackupSourceError, saveBackup } from '../backup/save';
import { isJoinedControlPlane } from '../model/controlPlane';
import { hasStarted, type ClusterScope } from '../model/machines';
import { NO_WORK, type Step, type Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { awaitHealthy } from './health';

const WITHOUT_BACKUP =
  'Slipway needs no backup to remove a control-plane node that you have already deleted in Proxmox. If etcd cannot be repaired, restore an earlier backup.';

/** A started upgrade already has its backup, and the cluster may be too unhealthy for another. */
function hasBegunUpgrade({ desiredMachines, cluster }: ClusterScope): boolean {
  return desiredMachines.some(({ existing }) => {
    if (!existing) return false;
    const { upgradingTo, awaitsUpgrade, unfinished, cluster: has } = existing.record;
    const isInstalled = has.version === cluster.version && unfinished?.includes('upgrade');
    return upgradingTo !== undefined || awaitsUpgrade === true || isInstalled === true;
  });
}

function departingControlPlanes({ toRemove }: ClusterScope): string[] {
  return toRemove.filter(isJoinedControlPlane).map(({ record }) => record.name);
}

/**
 * A control plane is marked as leaving only after the backup. An already deleted machine needs no
 * backup: removing its etcd member loses no data, and recovery must not depend on this computer's
 * disk.
 */
export function needsBackupForRemoval(scope: ClusterScope): boolean {
  const { toRemove, backedUpFor = [] } = scope;
  const hasBegun = toRemove.some((one) => isJoinedControlPlane(one) && one.record.leaving);
  const isDue = departingControlPlanes(scope).some((name) => !backedUpFor.includes(name));
  return hasStarted(scope) && isDue && !hasBegun;
}

async function save(scope: ClusterScope, context: StepContext, activity: Activity): Promise<void> {
  const { session, specFolder } = context;
  const request = {
    spec: scope.cluster.spec,
    specFolder,
    askedLast: departingControlPlanes(scope),
  };
  const { file } = await saveBackup(session, request, activity);
  activity.status(`The backup is in ${file}`);
}

/** Removing a control plane may be a repair, so this waits only for machines that the run started. */
async function saveFromAny(
  scope: ClusterScope,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const isStarting = scope.desiredMachines.some(
    ({ existing, machine }) =>
      existing?.running === false && ['control-plane', 'database'].includes(machine.role),
  );
  const wait = {
    what: 'a control-plane node to provide a backup',
    timeoutMs: 3 * MINUTE,
    hint: 'Repair one of the control-plane nodes, then try again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  try {
    await waitFor(wait, () =>
      save(scope, context, activity).catch((error: unknown) => {
        if (!(isStarting && error instanceof NoBackupSourceError)) throw error;
        return new NotYet(describeError(error), error);
      }),
    );
  } catch (error) {
    throwIfCancelled(activity.signal);
    const details = detailsOf(error);
    const hint = [details.hint, WITHOUT_BACKUP].filter(Boolean).join(' ');
    const message = `${messageOf(error)} Nothing was removed, because the backup failed.`;
    throw new SlipwayError(message, { ...details, hint });
  }
}

function backingUp(occasion: string, run: Step['run']): Work {
  const summary = `The cluster's state, saved as a backup on this computer before ${occasion}`;
  return {
    changes: [{ action: 'create', target: 'backup', summary }],
    steps: [{ key: { kind: 'backup' }, title: 'Back up the cluster', run }],
  };
}

/** A run takes at most one backup. A removal's backup comes first, so it covers an upgrade too. */
export function backupWork(scope: ClusterScope, isNewRelease: boolean): Work {
  if (needsBackupForRemoval(scope)) {
    const occasion = 'a control-plane node is removed';
    return backingUp(occasion, (context, activity) => saveFromAny(scope, context, activity));
  }
  if (!isNewRelease || hasBegunUpgrade(scope)) return NO_WORK;
  return backingUp('the upgrade', async (context, activity) => {
    await awaitHealthy(scope, scope.desiredMachines, context, activity);
    await save(scope, context, activity);
  });
}

/** The steps that a restore adds to an apply. */
import { attachedSlots } from '../../addons/csi/restore';
import { keepSecrets } from '../../distributions/keptSecrets';
import { removeTimer } from '../../machines/backupTimer/install';
import { startMachine } from '../../machines/power';
import { WORK_FOLDER } from '../../machines/preparation';
import type { MachineRecord } from '../../machines/record';
import type { Activity } from '../../support/activity';
import { describeInLine } from '../../support/errors';
import { NoBackupSourceError, saveBackup } from '../backup/save';
import { isJoinedControlPlane } from '../model/controlPlane';
import { matchedIn, type ClusterScope, type MatchedMachine } from '../model/machines';
import { combine, NO_WORK, type Change, type Step, type Work } from '../model/plan';
import { needsReset, withoutClusterState, type Restore } from '../model/restore';
import type { StepContext } from '../model/stepContext';
import type { Observation } from '../observe/observe';
import type { ObservedRestore } from '../observe/restore';
import { awaitPowerOff, shutDown } from './shutdown';
import { distributionToolKeys, LOGINS_STEP, stepOf, withInputs } from './stepOf';

/** Such as `20260131T120000`. */
export function startOf({ mark }: Restore): string {
  return mark.startedAt.replace(/[-:]|\..*/g, '');
}

function readStep({ cluster, distribution }: ClusterScope, restore: Restore): Step {
  const { backup, identity, hasData } = restore;
  return {
    key: { kind: 'read-backup' },
    title: 'Read the backup',
    after: [LOGINS_STEP],
    async run(context, activity) {
      if (!hasData) await context.stagedData(backup, activity);
      const { home } = context.session.settings;
      const path = distribution.secrets?.path(home, cluster.spec.name, identity);
      if (path && !distribution.secrets?.inSpec?.(cluster.spec))
        await keepSecrets(path, backup.keys.toString());
    },
  };
}

/** Without a working API the state may be unreadable, which must not block the restore. */
function saveWork(
  scope: ClusterScope,
  restore: ObservedRestore,
  { recorded = [] }: Observation,
): Work {
  const controlPlanes = recorded.filter(isJoinedControlPlane);
  const stages = controlPlanes.map(({ record }) => record.restoring?.stage);
  // The run that marked the machines saved the state. Only a working cluster has changed since.
  const holdsState = stages.some(
    (stage) =>
      stage === undefined || stage === 'joined' || (stage === 'planned' && restore.isReadable),
  );
  if (restore.hasData || !holdsState) return NO_WORK;
  const step: Step = {
    key: { kind: 'backup' },
    title: 'Back up the current state',
    async run(context, activity) {
      try {
        const { session, specFolder } = context;
        const request = { spec: scope.cluster.spec, specFolder, label: 'before-restore' };
        const { file } = await saveBackup(session, request, activity);
        activity.status(`The state from before this restore is in ${file}`);
      } catch (error) {
        if (restore.isReadable || !(error instanceof NoBackupSourceError)) throw error;
        activity.warn(`The current state could not be saved. ${describeInLine(error)}`);
      }
    },
  };
  const condition = restore.isReadable ? '' : ', if a control-plane node can provide it';
  const summary = `The cluster's current state, saved as a backup on this computer${condition}`;
  return { changes: [{ action: 'create', target: 'backup', summary }], steps: [step] };
}

function markFor(
  { joinTarget }: ClusterScope,
  desired: MatchedMachine,
  record: MachineRecord,
): Partial<MachineRecord> {
  const { existing, record: wanted } = desired;
  const founder = desired === joinTarget || undefined;
  const { peers, services } = wanted;
  return {
    restoring: existing.record.restoring,
    ...(existing.rejoins && withoutClusterState(record)),
    ...(record.role === 'control-plane' && { founder, peers, services }),
  };
}

function beginStep(scope: ClusterScope): Step {
  return {
    key: { kind: 'begin-restore' },
    title: 'Record that a restore has begun',
    async run(context, activity) {
      for (const desired of matchedIn(scope)) {
        await context.edit(desired, activity, ({ record }) => ({
          record: markFor(scope, desired, record),
        }));
      }
    },
  };
}

function holdsState({ method }: Restore, { machine }: MatchedMachine): boolean {
  return !method.erasesControlPlanes || machine.role === 'control-plane';
}

function reachStep(scope: ClusterScope, desired: MatchedMachine): Step {
  const title = 'Check that the machine responds';
  const step = stepOf(desired, 'reach-node', title, {}, async (context, activity) => {
    await startMachine(context.session.client, context.guest(desired), activity);
    await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
  });
  return withInputs(step, distributionToolKeys(scope));
}

async function reset(
  { cluster: { spec }, distribution }: ClusterScope,
  restore: Restore,
  desired: MatchedMachine,
  { context, activity }: { context: StepContext; activity: Activity },
): Promise<void> {
  if (!holdsState(restore, desired)) return shutDown(context, context.guest(desired), activity);
  const keepIn = `${WORK_FOLDER}/before-restore-${startOf(restore)}`;
  const node = context.node(desired, activity);
  // The timer would back up the half-restored cluster, and might prune the backup in use.
  if (distribution.backupScript && desired.machine.role === 'control-plane')
    await removeTimer(node.shell);
  await restore.method.reset({ spec, node, keepIn, activity });
  const guest = context.guest(desired);
  if (restore.method.erasesControlPlanes)
    await awaitPowerOff(context.session.client, guest, activity);
  else await shutDown(context, guest, activity);
}

/** Ends with the machine off, because a running pod would keep what it read of the newer state. */
function resetStep(scope: ClusterScope, restore: Restore, desired: MatchedMachine): Step {
  const title = 'Reset and shut down the machine';
  return stepOf(
    desired,
    'reset-node',
    title,
    { after: ['reach-node'] },
    async (context, activity) => {
      await reset(scope, restore, desired, { context, activity });
      await context.edit(desired, activity, ({ config }) => ({
        params: { delete: attachedSlots(config).join(',') || undefined },
        record: { restoring: { ...restore.mark, stage: 'reset' } },
      }));
    },
  );
}

function finishStep({ desiredMachines, joinTarget }: ClusterScope): Step {
  return {
    key: { kind: 'finish-restore' },
    title: 'Record that the restore has ended',
    async run(context, activity) {
      // Clear the join target's mark last: while it remains, an unmarked machine is known to be
      // done.
      const others = desiredMachines.filter((desired) => desired !== joinTarget);
      for (const desired of [...others, ...(joinTarget ? [joinTarget] : [])]) {
        await context.edit(desired, activity, ({ record }) =>
          record.restoring ? { record: { restoring: undefined } } : {},
        );
      }
    },
  };
}

function describeRestore(scope: ClusterScope, { backup, hasData }: Restore): Change[] {
  const { name, facts } = backup;
  const target = `cluster/${scope.cluster.spec.name}`;
  if (hasData)
    return [{ action: 'update', target, summary: `Finish restoring the cluster from ${name}` }];
  const time = `${new Date(facts.takenAt).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
  const summary = `Start the cluster from ${name}, which was taken at ${time}`;
  const losesState = matchedIn(scope).length > 0 && facts.holds !== 'keys';
  const loss = `Every change to the cluster's objects since ${time} is lost`;
  return [
    { action: 'update', target, summary },
    ...(losesState ? [{ action: 'delete' as const, target: 'state', summary: loss }] : []),
  ];
}

export function restoreWork(scope: ClusterScope, observed: Observation): Work {
  const { restore } = observed;
  if (!restore) return NO_WORK;
  const existing = matchedIn(scope);
  const toReset = existing.filter((desired) => needsReset(desired.existing));
  const steps = [
    readStep(scope, restore),
    ...toReset.filter((one) => holdsState(restore, one)).map((one) => reachStep(scope, one)),
    ...(existing.length > 0 && !restore.hasData ? [beginStep(scope)] : []),
    ...toReset.map((desired) => resetStep(scope, restore, desired)),
    finishStep(scope),
  ];
  return combine([
    { changes: describeRestore(scope, restore), steps },
    saveWork(scope, restore, observed),
  ]);
}

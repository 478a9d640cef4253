import { installTimer, missingPackages, removeTimer } from '../../machines/backupTimer/install';
import type { BackupScript } from '../../machines/backupTimer/script';
import { keysText, settingsDigest, type TimerSettings } from '../../machines/backupTimer/settings';
import { BEGUN } from '../../machines/givenSettings';
import { packagesScript } from '../../machines/preparation';
import { runScript } from '../../machines/prepareOverSsh';
import type { MachineRecord } from '../../machines/record';
import { refreshPackageLists } from '../../machines/updates';
import type { S3Settings } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { saltedDigest } from '../../support/saltedDigest';
import { describeInLine, SlipwayError, throwIfCancelled } from '../../support/errors';
import type { ClusterScope, DesiredMachine } from '../model/machines';
import { heldPackagesOf } from '../model/packages';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { stepOf } from './stepOf';

export function bucketKeysStep(s3: S3Settings): Step {
  return {
    key: { kind: 'bucket-keys' },
    title: "Read the backup bucket's keys",
    async run(context, activity) {
      await context.bucketKeys(s3, activity);
    },
  };
}

/** Once `work` has started, the next run revisits the timer, whatever its spec says. */
function recordedStep(
  desired: DesiredMachine,
  title: string,
  work: (context: StepContext, activity: Activity) => Promise<MachineRecord['backupTimer']>,
): Step {
  return stepOf(desired, 'backup-timer', title, {}, async (context, activity) => {
    const begun = { settings: BEGUN, since: desired.existing?.record.backupTimer?.since };
    await context.edit(desired, activity, () => ({ record: { backupTimer: begun } }));
    const backupTimer = await work(context, activity);
    await context.edit(desired, activity, () => ({ record: { backupTimer } }));
  });
}

export function installTimerStep(
  scope: ClusterScope,
  desired: DesiredMachine,
  { script, settings }: { script: BackupScript; settings: TimerSettings },
): Step {
  return recordedStep(desired, 'Set up the backup timer', async (context, activity) => {
    const keys = await context.bucketKeys(settings.s3, activity);
    const { shell, machine } = context.node(desired, activity);
    const packages = await missingPackages(shell, settings);
    if (packages.length > 0) {
      activity.status('Installing packages');
      await refreshPackageLists(shell, heldPackagesOf(scope, desired), activity);
      const installation = packagesScript(scope.cluster.spec, desired.machine, packages);
      await runScript(shell, 'backup-packages', installation);
    }
    activity.status(`Testing access to the bucket from ${machine.name}`);
    const timer = { script, settings, keys, address: machine.address };
    await installTimer(shell, timer);
    const since = desired.existing?.record.backupTimer?.since ?? new Date().toISOString();
    return { settings: settingsDigest(settings), keys: await saltedDigest(keysText(keys)), since };
  });
}

export function removeTimerStep(desired: DesiredMachine): Step {
  return recordedStep(desired, 'Remove the backup timer', async (context, activity) => {
    await removeTimer(context.node(desired, activity).shell);
    return undefined;
  });
}

/** An unreachable bucket must not leave a restore unfinished. The next apply retries the timer. */
export function onlyWarning(step: Step): Step {
  return {
    ...step,
    run: (context, activity) =>
      step.run(context, activity).catch((error: unknown) => {
        throwIfCancelled(activity.signal);
        if (!(error instanceof SlipwayError)) throw error;
        activity.warn(
          `This machine takes no scheduled backups until the next apply. ${describeInLine(error)}`,
        );
      }),
  };
}

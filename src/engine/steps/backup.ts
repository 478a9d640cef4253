import { canBackUp } from '../../distributions/backups';
import { saveBackup } from '../backup/save';
import type { ClusterScope } from '../model/machines';
import { NO_WORK, type Step, type Work } from '../model/plan';
import { awaitHealthy } from './health';

/** Then its backup exists, and the cluster may be too unhealthy for another. */
export function hasBegunUpgrade({ desiredMachines, cluster }: ClusterScope): boolean {
  return desiredMachines.some(({ existing }) => {
    if (!existing) return false;
    const { upgradingTo, awaitsUpgrade, unfinished, cluster: has } = existing.record;
    const isInstalled = has.version === cluster.version && unfinished?.includes('upgrade');
    return upgradingTo !== undefined || awaitsUpgrade === true || isInstalled === true;
  });
}

/** Comes before the first node gets a new release, from which there is no other way back. */
export function backupWork(scope: ClusterScope): Work {
  const { spec } = scope.cluster;
  if (!canBackUp(spec.distribution)) return NO_WORK;
  const step: Step = {
    key: { kind: 'backup' },
    title: 'Back up the cluster',
    async run(context, activity) {
      await awaitHealthy(scope, scope.desiredMachines, context, activity);
      const { session, specFolder } = context;
      const { file } = await saveBackup(session, { spec, specFolder }, activity);
      activity.status(`The backup is in ${file}`);
    },
  };
  const summary =
    "The cluster's state, saved under SLIPWAY_HOME on this computer before the upgrade";
  return { changes: [{ action: 'create', target: 'backup', summary }], steps: [step] };
}

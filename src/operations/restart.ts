/** A rolling reboot. */
import { restartAction } from '../engine/steps/maintenance';
import { runsKubernetes } from '../spec/defaults';
import {
  limitedTo,
  refusal,
  rollingOutcome,
  rollingWork,
  whyNotRolling,
} from './maintenance/rolling';
import type { Operation } from './operation';
import { powerReport } from './outcomes';
import { planOnRunningCluster, type PlannedWork, type RunningCluster } from './runningCluster';

function decide(cluster: RunningCluster): PlannedWork {
  const { selected } = cluster;
  // A reboot may be the way to recover an unresponsive control-plane node.
  const mayRepair = selected.length === 1 && selected[0]?.machine.role === 'control-plane';
  const obstacle = whyNotRolling(cluster, mayRepair);
  if (obstacle) return refusal(obstacle);
  const updates = selected.map((desired) => ({
    desired,
    disruptions: ['reboot' as const],
    words: runsKubernetes(desired.machine.role) ? 'drain and reboot it' : 'reboot it',
  }));
  // Slipway never logs in to a node whose secrets are stored on this computer.
  const logins = selected
    .filter(({ existing: { record, running } }) => running && record.ssh && !record.secretsId)
    .map(({ record }) => record);
  return { ...rollingWork(cluster, updates, restartAction), logins };
}

/** `only` names machines and pools. */
export function restart(only?: string[]): Operation {
  const done = limitedTo(only, 'restarted');
  return {
    wording: {
      verb: 'Restart',
      doing: 'Restarting',
      updateVerb: 'restart',
      finished: (label, plan) => powerReport(label, plan, done).join(' '),
    },
    leavesRunning: true,
    plan: (target, activity) =>
      planOnRunningCluster(target, activity, { only, resumesReboots: true }, decide),
    outcome: (plan, status) => rollingOutcome(plan, status, done),
  };
}

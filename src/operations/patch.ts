/** Installs OS updates, and reboots the machines that need it. */
import { withLinks } from '../engine/connections/guestLinks';
import type { ClusterScope, MatchedMachine } from '../engine/model/machines';
import { heldPackagesOf } from '../engine/model/packages';
import { isInMidReboot } from '../engine/schedule/maintenance';
import { patchAction } from '../engine/steps/maintenance';
import type { Session } from '../machines/access/session';
import { whyRebootRequired } from '../machines/rebootRequired';
import type { Shell } from '../machines/shell';
import { listUpdates, needingReboot, refreshPackageLists } from '../machines/updates';
import { runsKubernetes } from '../spec/defaults';
import type { Activity } from '../support/activity';
import { describeError, throwIfCancelled } from '../support/errors';
import { listInWords } from '../support/format';
import {
  limitedTo,
  refusal,
  rollingOutcome,
  rollingWork,
  whyNotRolling,
  type DescribedUpdate,
} from './maintenance/rolling';
import type { Operation } from './operation';
import { powerReport } from './outcomes';
import { planOnRunningCluster, type PlannedWork, type RunningCluster } from './runningCluster';

const NAMES_SHOWN = 5;

function listPackages(names: string[]): string {
  if (names.length <= NAMES_SHOWN + 1) return listInWords(names);
  return listInWords([...names.slice(0, NAMES_SHOWN), `${names.length - NAMES_SHOWN} more`]);
}

/** Undefined for a machine that is up to date. */
async function findUpdate(
  scope: ClusterScope,
  desired: MatchedMachine,
  shell: Shell,
  activity: Activity,
): Promise<DescribedUpdate | undefined> {
  const { record } = desired.existing;
  if (isInMidReboot(desired)) {
    const words = 'install its updates, and finish the reboot that an earlier run began';
    return { desired, disruptions: ['packages', 'reboot'], words };
  }
  const held = heldPackagesOf(scope, desired);
  await refreshPackageLists(shell, held, activity);
  const updates = await listUpdates(shell, held);
  const causes = needingReboot(updates, record);
  const required = await whyRebootRequired(shell, record);
  const reason =
    causes.length > 0 ? `for ${listPackages(causes)}` : required && `because ${required}`;
  const words = [
    ...(updates.length > 0 ? [`update ${listPackages(updates)}`] : []),
    ...(reason ? [`${runsKubernetes(record.role) ? 'drain and ' : ''}reboot it, ${reason}`] : []),
  ].join('; ');
  if (!words && !record.unfinished) return undefined;
  return {
    desired,
    disruptions: reason ? ['packages', 'reboot'] : ['packages'],
    words: words || 'finish an earlier change',
  };
}

function whyNoPatching({ scope, selected }: RunningCluster): string | undefined {
  const reason = scope.distribution.whyNoPatching;
  if (!reason || !selected.some(({ machine }) => runsKubernetes(machine.role))) return undefined;
  const other = scope.desiredMachines.find(({ machine }) => !runsKubernetes(machine.role));
  if (!other) return reason;
  return `${reason} To patch its other machines, add \`--only ${other.machine.pool}\`.`;
}

async function decide(
  session: Session,
  cluster: RunningCluster,
  activity: Activity,
): Promise<PlannedWork> {
  const obstacle = whyNoPatching(cluster) ?? whyNotRolling(cluster);
  if (obstacle) return refusal(obstacle);
  activity.status('Looking for updates');
  const faults: string[] = [];
  const found = await withLinks(session, (links) => {
    const looks = cluster.selected.map((desired) => {
      const shell = links.shell(desired.record, activity);
      return findUpdate(cluster.scope, desired, shell, activity).catch((error: unknown) => {
        throwIfCancelled(activity.signal);
        faults.push(`Cannot check ${desired.record.name} for updates. ${describeError(error)}`);
      });
    });
    return Promise.all(looks);
  });
  if (faults.length > 0) return refusal(...faults.sort());
  const updates = found.flatMap((update) => update ?? []);
  return rollingWork(cluster, updates, patchAction);
}

/** `only` names machines and pools. Its plan refreshes apt's lists, and changes nothing else. */
export function patch(only?: string[]): Operation {
  const done = limitedTo(only, 'patched');
  return {
    wording: {
      verb: 'Patch',
      doing: 'Patching',
      updateVerb: 'patch',
      finished: (label, plan) => powerReport(label, plan, done).join(' '),
    },
    leavesRunning: true,
    plan: (target, activity) =>
      planOnRunningCluster(target, activity, { only, resumesReboots: true }, (cluster) =>
        decide(target.session, cluster, activity),
      ),
    outcome: (plan, status) => rollingOutcome(plan, status, done),
  };
}

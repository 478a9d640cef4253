/** Finds the control planes whose backup timers differ from the spec. */
import { settingsDigest, type TimerSettings } from '../../machines/backupTimer/settings';
import { proxyVariables } from '../../machines/proxy';
import { UNKNOWN } from '../../support/differences';
import { listInWords } from '../../support/format';
import { inRole, type ClusterScope, type DesiredMachine } from '../model/machines';
import type { Change } from '../model/plan';
import { isSelected } from '../model/selection';

export interface TimerChange {
  desired: DesiredMachine;
  /** Undefined when the timer is to be removed. */
  settings: TimerSettings | undefined;
}

function rankOf(scope: ClusterScope, name: string): number {
  const inRun = inRole(scope, 'control-plane').map(({ machine }) => machine);
  const others = scope.untouched.filter(({ role }) => role === 'control-plane');
  const isEarlier = (other: string): boolean =>
    other.localeCompare(name, 'en', { numeric: true }) < 0;
  return [...inRun, ...others].filter((one) => isEarlier(one.name)).length;
}

function wantedTimer(scope: ClusterScope, desired: DesiredMachine): TimerSettings | undefined {
  const { spec } = scope.cluster;
  const { schedule, s3, encryptTo, keep } = spec.backup;
  if (!schedule || !s3) return undefined;
  const { machine, record } = desired;
  const { name, distribution, datastore, podCidr, serviceCidr, ipv6, cni, features } =
    record.cluster;
  const { HTTPS_PROXY: url, NO_PROXY: except = '' } = proxyVariables(spec, machine);
  return {
    schedule,
    encryptTo,
    keep,
    s3,
    machine: machine.name,
    rank: rankOf(scope, machine.name),
    cluster: { name, distribution, datastore, podCidr, serviceCidr, ipv6, cni, features },
    proxy: url ? { url, except } : undefined,
  };
}

export function diffTimers(
  scope: ClusterScope,
  outdatedKeys: string[],
  only: string[] | undefined,
): TimerChange[] {
  return inRole(scope, 'control-plane').flatMap((desired) => {
    if (!isSelected(only, desired.machine)) return [];
    const settings = wantedTimer(scope, desired);
    const has = desired.existing?.record.backupTimer;
    const isSame = has?.settings === (settings && settingsDigest(settings));
    return isSame && !outdatedKeys.includes(desired.machine.name) ? [] : { desired, settings };
  });
}

/** One plan row for all the timers. */
export function describeTimers(changes: [TimerChange, ...TimerChange[]]): Change {
  const [{ settings }] = changes;
  const target = 'backup/schedule';
  const names = listInWords(changes.map(({ desired }) => desired.machine.name));
  if (!settings) {
    const summary = `Remove the backup timer from ${names}. The backups stay in the bucket`;
    return { action: 'update', target, summary, effect: 'live' };
  }
  const { schedule, keep, s3 } = settings;
  const place = [s3.endpoint, s3.bucket, s3.prefix].filter(Boolean).join('/');
  const kept = keep ? `keep the newest ${keep}` : 'keep all';
  const summary = `A timer on ${names}: back up at "${schedule}" (UTC) to ${place}, and ${kept}`;
  const isNew = changes.every(({ desired }) => !desired.existing?.record.backupTimer);
  const details = [{ key: 'backup', from: UNKNOWN, to: { schedule, keep, s3: place } }];
  return isNew
    ? { action: 'create', target, summary }
    : { action: 'update', target, summary, effect: 'live', details };
}

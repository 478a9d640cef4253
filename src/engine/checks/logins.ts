/** Finds, at plan time, machines that would refuse this computer's SSH access mid-run. */
import type { Addon } from '../../addons/addon';
import type { Session } from '../../machines/access/session';
import type { MachineRecord } from '../../machines/record';
import { HostKeyMismatchError, SshAuthenticationError } from '../../net/errors';
import { runsKubernetes } from '../../spec/defaults';
import type { Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { withLinks } from '../connections/guestLinks';
import { disruptionsOf, hasChange } from '../model/changes';
import { SYSTEM_SETTINGS } from '../model/firstBootSettings';
import { stageOf, type ClusterScope, type DesiredMachine } from '../model/machines';
import { isInUse } from '../model/nodes';
import { error } from '../problems';

export function loginsFor(scope: ClusterScope, pendingAddons: Addon[]): MachineRecord[] {
  const { desiredMachines, toRemove, joinTarget } = scope;
  const isChangedInside = (desired: DesiredMachine): boolean => {
    if (!desired.existing) return false;
    if (hasChange(desired, 'sshKeys', 'backends', 'disk', 'registration')) return true;
    if (hasChange(desired, 'extraDisks', 'nics', ...SYSTEM_SETTINGS)) return true;
    return disruptionsOf(desired).some((one) => one !== 'cordon');
  };
  const changed = desiredMachines.filter(isChangedInside);
  const joins = desiredMachines.some(
    (one) => runsKubernetes(one.machine.role) && stageOf(one) === 'created',
  );
  const asksApi = joins || changed.length + toRemove.length + pendingAddons.length > 0;
  return desiredMachines.flatMap((desired) => {
    // A node with cluster secrets is managed through its own API, never over SSH.
    if (desired.existing?.record.secretsId) return [];
    if (desired.existing?.rejoins) return desired.existing.record;
    const isNeeded = changed.includes(desired) || (asksApi && desired === joinTarget);
    return isNeeded && desired.existing?.record.ssh && isInUse(desired)
      ? desired.existing.record
      : [];
  });
}

/** An unreachable machine does not block the plan, because the run may be what repairs it. */
export async function checkLogins(
  session: Session,
  machines: MachineRecord[],
  activity: Activity,
): Promise<Problem[]> {
  const tryLogin = async (record: MachineRecord): Promise<Problem[]> => {
    try {
      await withLinks(session, (links) => links.shell(record, activity).run(['true']));
      return [];
    } catch (fault) {
      throwIfCancelled(activity.signal);
      const isRefused = fault instanceof SshAuthenticationError;
      if (!isRefused && !(fault instanceof HostKeyMismatchError)) return [];
      const remedy = isRefused
        ? "Apply the spec first, which installs this computer's key."
        : 'Check whether another machine uses its address, or replace the machine.';
      const message = `This plan needs SSH access to ${record.name}, but Slipway cannot log in. ${messageOf(fault)} ${remedy}`;
      return [error(['ssh'], message)];
    }
  };
  return (await Promise.all(machines.map(tryLogin))).flat();
}

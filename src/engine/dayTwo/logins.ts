/** Finds in the plan the machine that would turn this computer away in the middle of a run. */
import type { Addon } from '../../addons/addon';
import type { MachineRecord } from '../../machines/record';
import { HostKeyMismatchError, SshAuthenticationError } from '../../net/errors';
import { runsKubernetes } from '../../spec/defaults';
import type { Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { messageOf, throwIfCancelled } from '../../support/errors';
import { GuestLinks } from '../guestLinks';
import { sshKeyPath } from '../home';
import { stageOf, type Blueprint, type Member } from '../plan/members';
import { error } from '../problems';
import type { Session } from '../session';
import { pendingUpdates } from '../steps/updates';
import { alterationsOf, isInUse } from './alterations';

export function loginsFor(blueprint: Blueprint, pendingAddons: Addon[]): MachineRecord[] {
  const { members, leavers, seed, distribution } = blueprint;
  const isChangedInside = (member: Member): boolean => {
    if (!member.existing) return false;
    const { disruptions, growsDisk, rejoins } = alterationsOf(member, distribution.lifecycle);
    const updates = pendingUpdates(member).some((one) => one === 'keys' || one === 'service');
    return updates || growsDisk || rejoins || disruptions.some((one) => one !== 'cordon');
  };
  const changed = members.filter(isChangedInside);
  const joins = members.some(
    (one) => runsKubernetes(one.machine.role) && stageOf(one) === 'created',
  );
  const asksApi = joins || changed.length + leavers.length + pendingAddons.length > 0;
  return members.flatMap((member) => {
    // Such a node is run through its API with the cluster's kept secrets, and never logged in to.
    if (member.existing?.record.secretsId) return [];
    const isNeeded = changed.includes(member) || (asksApi && member === seed);
    return isNeeded && member.existing?.record.ssh && isInUse(member) ? member.existing.record : [];
  });
}

/** A machine that does not answer at all is left to the run, whose change may be what repairs it. */
export async function checkLogins(
  session: Session,
  machines: MachineRecord[],
  activity: Activity,
): Promise<Problem[]> {
  const links = new GuestLinks(session);
  const tryLogin = async (record: MachineRecord): Promise<Problem[]> => {
    try {
      await links.shell(record, activity).run(['true']);
      return [];
    } catch (fault) {
      throwIfCancelled(activity.signal);
      const isRefused = fault instanceof SshAuthenticationError;
      if (!isRefused && !(fault instanceof HostKeyMismatchError)) return [];
      const remedy = isRefused
        ? `Put a key from \`ssh.authorizedKeys\` into ssh-agent or ~/.ssh, or copy ${sshKeyPath(session.settings.home)} from the computer that made that machine.`
        : 'Check what has its address, or replace the machine.';
      const message = `This plan must log in to ${record.name}, and cannot. ${messageOf(fault)} ${remedy}`;
      return [error(['ssh'], message)];
    }
  };
  try {
    return (await Promise.all(machines.map(tryLogin))).flat();
  } finally {
    await links.close();
  }
}

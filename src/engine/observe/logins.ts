/** Checks which machines accept this computer's SSH key, and if Proxmox can access the rest. */
import { readOwnKey } from '../../machines/access/home';
import { isTurnedAway, tryLogin } from '../../machines/access/machineSsh';
import type { Session } from '../../machines/access/session';
import { readAuthorizedKeys, type AuthorizedKey } from '../../machines/authorizedKeys';
import { listsKey, mayHaveRevokedKey, revocationsOf } from '../../machines/keyRecord';
import { SshAuthenticationError } from '../../net/errors';
import { getVersion } from '../../proxmox/cluster';
import type { Permissions } from '../../proxmox/permissions';
import { agentExecPrivilege } from '../../proxmox/privileges';
import type { Activity } from '../../support/activity';
import { describeInLine, throwIfCancelled } from '../../support/errors';
import { withLinks } from '../connections/guestLinks';
import type { ObservedMachine } from '../model/machines';

/**
 * `recorded`: not tried, because the record lists this computer's key. `not-up`: stopped, or in its
 * first boot. `hung-up`: sshd closed the connection, as it does after repeated failed logins.
 */
export type LoginResult =
  'own-key' | 'user-key' | 'recorded' | 'refused' | 'hung-up' | 'no-answer' | 'not-up';

export interface ObservedLogins {
  /** Undefined until this computer has a key. */
  ownKey?: AuthorizedKey;
  results: Map<ObservedMachine, LoginResult>;
}

/** Why Slipway cannot access a machine through Proxmox. */
export type Obstacle = { privilege: string } | { privilege?: undefined; fault: string };

export function isUp({ running, record }: ObservedMachine): boolean {
  return running && record.stage !== 'created';
}

async function probe(
  session: Session,
  { record }: ObservedMachine,
  { signal }: Activity,
): Promise<LoginResult> {
  try {
    return await tryLogin(session, record, signal);
  } catch (error) {
    throwIfCancelled(signal);
    if (error instanceof SshAuthenticationError) return 'refused';
    return isTurnedAway(error) ? 'hung-up' : 'no-answer';
  }
}

/**
 * Trusts a record that lists this computer's key, unless the plan depends on that machine or some
 * machine refuses the key. An unchanged cluster therefore needs only one SSH connection.
 */
export async function observeLogins(
  session: Session,
  machines: ObservedMachine[],
  needed: ObservedMachine[],
  activity: Activity,
): Promise<ObservedLogins> {
  const ownKey = await readOwnKey(session.settings.home);
  const revoked = revocationsOf(machines);
  const results = new Map<ObservedMachine, LoginResult>();
  for (const machine of machines) {
    const isListed = ownKey && listsKey(machine.record, ownKey.fingerprint);
    results.set(machine, isListed ? 'recorded' : 'not-up');
  }
  const probeAll = async (chosen: ObservedMachine[]): Promise<void> => {
    await Promise.all(
      chosen.map(async (one) => results.set(one, await probe(session, one, activity))),
    );
  };

  const up = machines.filter(isUp);
  const sample = up.find(({ record }) => record.role === 'control-plane') ?? up[0];
  const isTrusted = (machine: ObservedMachine): boolean =>
    results.get(machine) === 'recorded' &&
    ![sample, ...needed].includes(machine) &&
    !mayHaveRevokedKey(machine.record, revoked);
  const trusted = up.filter(isTrusted);
  await probeAll(up.filter((machine) => !trusted.includes(machine)));
  if ([...results.values()].includes('refused')) await probeAll(trusted);
  return { ownKey, results };
}

/** The guest agent privilege, if the Proxmox user lacks it on any of these VMs. */
export async function missingAgentPrivilege(
  { client }: Session,
  { vmids, permissions, pool }: { vmids: number[]; permissions: Permissions; pool?: string },
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const isGranted = (privilege: string): boolean =>
    vmids.every((vmid) => permissions.has(privilege, `/vms/${vmid}`, pool));
  // Each Proxmox version has only one of the two privileges, so either is enough.
  if ([8, 9].some((major) => isGranted(agentExecPrivilege({ major })))) return undefined;
  return agentExecPrivilege(await getVersion(client, signal));
}

/** For a machine that is not up, only the privilege or SSH to its host can be checked. */
export async function findObstacle(
  session: Session,
  machine: ObservedMachine,
  permissions: Permissions,
  activity: Activity,
): Promise<Obstacle | undefined> {
  const { ref, record } = machine;
  const vmids = ref.type === 'qemu' ? [ref.vmid] : [];
  const privilege = await missingAgentPrivilege(session, { vmids, permissions }, activity.signal);
  if (privilege) return { privilege };
  try {
    await withLinks(session, async (links) => {
      if (isUp(machine) && record.ssh) {
        const shell = await links.shellThroughProxmox(machine, activity);
        await readAuthorizedKeys({ shell, user: record.ssh.user });
      } else if (ref.type === 'lxc') {
        await links.hostShell(ref.host, activity).run(['true']);
      }
    });
    return undefined;
  } catch (error) {
    throwIfCancelled(activity.signal);
    return { fault: describeInLine(error) };
  }
}

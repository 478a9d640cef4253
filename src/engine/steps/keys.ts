/** The steps that install and remove SSH keys. Each writes the key file, then the record. */
import { ensureSshKey } from '../../machines/access/home';
import { isTurnedAway, tryLogin } from '../../machines/access/machineSsh';
import {
  addAuthorizedKeys,
  readAuthorizedKeys,
  removeAuthorizedKeys,
  type KeyFile,
} from '../../machines/authorizedKeys';
import { onceReachable } from '../../machines/awaitShell';
import {
  afterInstalling,
  afterRevoking,
  hasManagedKeys,
  isRevoked,
  type Revocations,
} from '../../machines/keyRecord';
import { editOwned, readOwned, type OwnedGuest } from '../../machines/owned';
import type { MachineRecord } from '../../machines/record';
import { SshAuthenticationError } from '../../net/errors';
import { isAgentDown } from '../../proxmox/agent';
import type { Activity } from '../../support/activity';
import { digestOf } from '../../support/config';
import { describeInLine, messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import {
  holdsSecrets,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
  type ObservedMachine,
} from '../model/machines';
import type { MachineStepKind } from '../model/stepKey';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { stepOf } from './stepOf';

export type KeyRoute = 'ssh' | 'proxmox';

/** Reads the record again, because this run may have added its address or host key. */
async function openKeyFile(
  { session, links }: StepContext,
  guest: OwnedGuest,
  route: KeyRoute,
  activity: Activity,
): Promise<KeyFile> {
  const owned = await readOwned(session.client, guest, activity.signal);
  const shell =
    route === 'ssh'
      ? links.shell(owned.record, activity)
      : await links.shellThroughProxmox(owned, activity);
  return { shell, user: owned.record.ssh?.user ?? shell.user };
}

function recordKeys(
  { session }: StepContext,
  guest: OwnedGuest,
  { signal }: Activity,
  change: (record: MachineRecord) => MachineRecord['sshKeys'],
): Promise<OwnedGuest> {
  const edit: Parameters<typeof editOwned>[2] = ({ record }) => {
    const sshKeys = change(record);
    return digestOf(sshKeys) === digestOf(record.sshKeys ?? {}) ? {} : { record: { sshKeys } };
  };
  return editOwned(session.client, guest, edit, signal);
}

function onceAgentRuns(name: string, activity: Activity, work: () => Promise<void>): Promise<void> {
  const wait = {
    what: `the guest agent of ${name}`,
    code: 'no-answer' as const,
    timeoutMs: 10 * MINUTE,
    hint: 'Start qemu-guest-agent from its console, or replace the machine.',
    signal: activity.signal,
    onWait: activity.status,
  };
  return waitFor(wait, () =>
    work().catch((error: unknown) => {
      if (isAgentDown(error)) return new NotYet(messageOf(error));
      throw error;
    }),
  );
}

/** An unreachable machine is left to the later steps, which wait for it or repair it. */
async function confirmLogin(
  { session }: StepContext,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const { signal, status: onWait } = activity;
  const { record } = await readOwned(session.client, guest, signal);
  const what = `${record.name} to accept SSH connections from this computer again`;
  const hint =
    'After failed attempts to log in, sshd blocks an address for up to ten minutes. Apply again.';
  const result = await waitFor({ what, hint, timeoutMs: 11 * MINUTE, signal, onWait }, () =>
    tryLogin(session, record, signal).catch((error: unknown) => {
      throwIfCancelled(signal);
      if (error instanceof SshAuthenticationError) return 'refused';
      return isTurnedAway(error) ? new NotYet(messageOf(error)) : 'no-answer';
    }),
  );
  if (result === 'own-key' || result === 'no-answer') return;
  throw new SlipwayError(
    `${record.name} rejects this computer's SSH key, although the key is now installed.`,
    {
      code: 'ssh-refused',
      hint: `At its console, check sshd's AuthorizedKeysFile, and that only ${record.ssh?.user} can write to that user's home folder.`,
    },
  );
}

export function installKeyStep(guest: OwnedGuest, route: KeyRoute): Step {
  const title = "Install this computer's SSH key";
  return stepOf(guest, 'install-key', title, {}, async (context, activity) => {
    const key = await ensureSshKey(context.session.settings.home);
    await onceAgentRuns(guest.record.name, activity, async () =>
      addAuthorizedKeys(await openKeyFile(context, guest, route, activity), [key]),
    );
    await confirmLogin(context, guest, activity);
    await recordKeys(context, guest, activity, ({ sshKeys }) => afterInstalling(sshKeys, [key]));
  });
}

export function readKeysStep(sources: ObservedMachine[], revoked: Revocations): Step {
  const run: Step['run'] = async (context, activity) => {
    const readFrom = async (machine: ObservedMachine): Promise<void> => {
      const file = await openKeyFile(context, machine, 'ssh', activity);
      if (!machine.running) await onceReachable(file.shell, activity, async () => {});
      for (const { source, fingerprint, line } of await readAuthorizedKeys(file))
        if (source === 'slipway' && !isRevoked(revoked, fingerprint)) context.rememberKey(line);
    };
    const faults: string[] = [];
    const note = (error: unknown): void => void faults.push(describeInLine(error));
    await Promise.all(sources.map((source) => readFrom(source).catch(note)));
    throwIfCancelled(activity.signal);
    if (faults.length === 0 || faults.length < sources.length) return;
    activity.warn(
      `The new machines will not get the SSH keys of other computers, so each of those computers must apply the spec once. ${faults[0]}`,
    );
  };
  return { key: { kind: 'read-keys' }, title: "Read the cluster's SSH keys", run };
}

export function copyKeysStep(desired: DesiredMachine): Step {
  const title = "Install the cluster's SSH keys";
  return stepOf(
    desired,
    'copy-keys',
    title,
    { needs: ['boot'], after: ['update-ssh-keys'] },
    async (context, activity) => {
      const { shell } = context.node(desired, activity);
      const lines = context.keys();
      await addAuthorizedKeys({ shell, user: shell.user }, lines);
      await recordKeys(context, context.guest(desired), activity, ({ sshKeys }) =>
        afterInstalling(sshKeys, lines),
      );
    },
  );
}

/** Runs before any key is removed, so that a killed run still leaves a record of the revocation. */
export function recordRevocationStep(guest: OwnedGuest, revoked: Revocations): Step {
  const title = 'Record that the key is revoked';
  return stepOf(guest, 'record-revocation', title, {}, async (context, activity) => {
    await recordKeys(context, guest, activity, ({ sshKeys }) =>
      afterRevoking(sshKeys, revoked, { isRemoved: false }),
    );
  });
}

export function removeKeysStep(guest: OwnedGuest, route: KeyRoute, revoked: Revocations): Step {
  const after: MachineStepKind[] = ['boot', 'install-key', 'update-ssh-keys', 'copy-keys'];
  return stepOf(
    guest,
    'remove-keys',
    'Remove revoked SSH keys',
    { after },
    async (context, activity) => {
      const file = await openKeyFile(context, guest, route, activity);
      await removeAuthorizedKeys(file, ({ fingerprint }) => isRevoked(revoked, fingerprint));
      await recordKeys(context, guest, activity, ({ sshKeys }) =>
        afterRevoking(sshKeys, revoked, { isRemoved: true }),
      );
    },
  );
}

/** Whether the machine is being set up in a cluster whose other machines may have more SSH keys. */
export function takesClusterKeys(scope: ClusterScope, desired: DesiredMachine): boolean {
  if (stageOf(desired) === 'ready' || desired.existing?.rejoins || holdsSecrets(desired))
    return false;
  const others = [...scope.desiredMachines.flatMap((one) => one.existing ?? []), ...scope.toRemove];
  return others.some(
    ({ record, rejoins }) => (record.stage !== 'created' || rejoins) && hasManagedKeys(record),
  );
}

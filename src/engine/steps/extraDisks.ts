/** Adds disks to a running machine. It never writes to an existing disk. */
import { UNKNOWN } from '../../machines/givenSettings';
import { hardwareWithDisk } from '../../machines/hardware';
import type { OwnedState } from '../../machines/owned';
import { runScript } from '../../machines/prepareOverSsh';
import {
  claimOf,
  driveIn,
  newDiskValue,
  NEXT_DISK,
  type AddedDisk,
} from '../../machines/settings/extraDisks';
import { listFolder } from '../../machines/settings/managedFiles';
import { extraDiskDevice, mountCommands } from '../../machines/vm/extraDisks';
import { diskFormat } from '../../machines/vm/hardware';
import { getRunningConfig } from '../../proxmox/guestState';
import { messageOf, SlipwayError } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { addedDisks } from '../model/changes';
import type { ClusterScope, MatchedMachine } from '../model/machines';
import type { Step } from '../model/plan';
import { digestsWith, type SettingsJob } from './firstBootSettings';
import { stepOf } from './stepOf';

function isClaimed({ record }: OwnedState, disk: AddedDisk): boolean {
  return record.digests.firstBootSettings?.[NEXT_DISK] === claimOf(disk);
}

async function refuseToHideFiles(
  { desired, context, activity }: SettingsJob,
  { mount }: AddedDisk,
): Promise<void> {
  if (!mount) return;
  const { shell } = context.node(desired, activity);
  if ((await listFolder(shell, mount)).length === 0) return;
  throw new SlipwayError(
    `${mount} on ${shell.machine} contains files that a new disk mounted there would hide.`,
    {
      hint: 'Empty that folder, choose another `mount`, or replace the machine. Then apply again.',
    },
  );
}

/** Proxmox may save the record even though it failed to create the disk in the same write. */
function withdrawClaim(job: SettingsJob, disk: AddedDisk): Promise<void> {
  return job.context.edit(job.desired, job.activity, (current) => {
    if (!isClaimed(current, disk) || driveIn(current.config, disk.slot)) return {};
    const kept = Object.entries(current.record.hardware ?? {}).filter(([key]) => key !== disk.slot);
    const digests = digestsWith(job, current, { [NEXT_DISK]: undefined });
    return {
      params: disk.slot in current.config ? { revert: disk.slot } : {},
      record: { hardware: Object.fromEntries(kept), digests },
    };
  });
}

/** A single write creates the disk and records it as Slipway's. */
async function attach(job: SettingsJob, disk: AddedDisk): Promise<void> {
  const { scope, desired, context, activity } = job;
  const { settings } = desired.machine.entry;
  const { storage = desired.record.settings.storage } = disk;
  const value = newDiskValue(disk, {
    type: settings.type,
    storage,
    format: diskFormat(storage, scope),
  });
  activity.status(`Adding the disk ${disk.slot}`);
  try {
    await context.edit(desired, activity, (current) => {
      if (!driveIn(current.config, disk.slot)) {
        const hardware = hardwareWithDisk(current, settings, disk.index);
        const digests = digestsWith(job, current, { [NEXT_DISK]: claimOf(disk) });
        return { params: { [disk.slot]: value }, record: { hardware, digests } };
      }
      if (isClaimed(current, disk)) return {};
      throw new SlipwayError(
        `${desired.machine.name} now has a different disk at ${disk.slot}. Slipway did not change that disk.`,
        {
          hint: 'Plan again to see the current state of the cluster.',
        },
      );
    });
  } catch (error) {
    await withdrawClaim(job, disk).catch((fault: unknown) => activity.log(messageOf(fault)));
    throw error;
  }
}

async function requirePluggedIn(
  { desired, context, activity }: SettingsJob,
  { slot }: AddedDisk,
): Promise<void> {
  const { ref } = context.guest(desired);
  if (driveIn(await getRunningConfig(context.session.client, ref, activity.signal), slot)) return;
  throw new SlipwayError(
    `Proxmox created the disk ${slot} of ${desired.machine.name}, but did not hot-plug it.`,
    {
      hint: "The machine's Hotplug option may exclude disks. Restart the machine, then apply again.",
    },
  );
}

/** Proxmox formats and mounts a container's disk itself. */
async function mount({ desired, context, activity }: SettingsJob, disk: AddedDisk): Promise<void> {
  if (!disk.mount || desired.system.type !== 'vm') return;
  const { shell } = context.node(desired, activity);
  const wait = {
    what: `${shell.machine} to detect the disk ${disk.slot}`,
    timeoutMs: MINUTE,
    hint: 'Restart the machine, then apply again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  await waitFor(wait, async () =>
    (await shell.exists(extraDiskDevice(disk.index))) ? undefined : new NotYet(),
  );
  const commands = ['set -eu', ...mountCommands(disk.mount, disk.index), ''];
  await runScript(shell, 'mount', commands.join('\n'));
}

async function isMounted(
  { desired, context, activity }: SettingsJob,
  { mount }: AddedDisk,
): Promise<boolean> {
  if (!mount) return false;
  const { shell } = context.node(desired, activity);
  return (await shell.attempt(['mountpoint', '-q', mount])).exitCode === 0;
}

async function addDisk(job: SettingsJob, disk: AddedDisk): Promise<void> {
  if (!disk.isAttached || !(await isMounted(job, disk))) await refuseToHideFiles(job, disk);
  await attach(job, disk);
  await requirePluggedIn(job, disk);
  await mount(job, disk);
  await job.context.edit(job.desired, job.activity, (current) => {
    // If the record does not describe the earlier disks, the digest must stay unknown.
    const staysUnknown =
      disk.index > 0 && current.record.digests.firstBootSettings?.extraDisks === UNKNOWN;
    const extraDisks = staysUnknown ? UNKNOWN : disk.digest;
    return {
      record: { digests: digestsWith(job, current, { extraDisks, [NEXT_DISK]: undefined }) },
    };
  });
}

export function addDisksSteps(scope: ClusterScope, desired: MatchedMachine): Step[] {
  const disks = addedDisks(desired);
  if (disks.length === 0) return [];
  const step = stepOf(
    desired,
    'add-disks',
    'Add the disks',
    {
      after: [
        'update-config',
        'configure',
        'boot',
        'eject',
        'rejoin',
        'update-ssh-keys',
        'grow-disk',
      ],
    },
    async (context, activity) => {
      for (const disk of disks) await addDisk({ scope, desired, context, activity }, disk);
    },
  );
  // More concurrent steps could time out on the lock of a storage that they share.
  return [{ ...step, queue: { name: 'added disks', width: 2 } }];
}

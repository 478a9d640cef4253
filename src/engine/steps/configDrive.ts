/** Boot media that hold cluster secrets exist only while their machine is booting. */
import { attachedBootIso, deleteBootIso, removeBootIso } from '../../machines/bootIso';
import {
  deleteFirmwareFile,
  firmwareFileOf,
  giveFirmwareFile,
  hasFirmwareFile,
  takeFirmwareFile,
} from '../../machines/firmwareFile';
import { readOwned, type OwnedState } from '../../machines/owned';
import type { BootMedia } from '../../machines/system';
import { taskOptions } from '../../machines/taskOptions';
import { BOOT_DRIVE } from '../../machines/vm/create';
import { isMissing } from '../../proxmox/errors';
import { changePower } from '../../proxmox/guests';
import { withGrace, type Activity } from '../../support/activity';
import { messageOf, throwIfCancelled } from '../../support/errors';
import type { GuestLinks } from '../connections/guestLinks';
import type { ClusterScope, DesiredMachine } from '../model/machines';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { makeBootIso, vmSystemOf } from './bootMedia';
import { stepOf, withInputs, distributionToolKeys } from './stepOf';

async function deliver(
  scope: ClusterScope,
  desired: DesiredMachine,
  place: { host: string; fileStorage: string },
  context: StepContext,
  activity: Activity,
): Promise<{ media: BootMedia; isoVolid?: string }> {
  const system = vmSystemOf(desired);
  if (!system.firmware) return makeBootIso(scope, desired, place, context, activity);
  const media = await system.makeBootMedia(await context.bootInputs(scope.cluster.spec, activity));
  const [content = ''] = Object.values(media.files);
  const guest = await readOwned(context.session.client, context.guest(desired), activity.signal);
  const host = context.links.hostShell(place.host, activity);
  await giveFirmwareFile(host, guest, { name: system.firmware.name, content });
  return { media };
}

export function attachConfigDriveStep(scope: ClusterScope, desired: DesiredMachine): Step {
  const step = stepOf(
    desired,
    'attach-config-drive',
    'Attach the config drive',
    { needs: ['configure'] },
    async (context, activity) => {
      const { client } = context.session;
      const guest = context.guest(desired);
      if (!guest.record.unseeded) return;
      const place = { host: guest.ref.host, fileStorage: guest.record.unseeded.fileStorage };
      const { media, isoVolid } = await deliver(scope, desired, place, context, activity);
      await withGrace(activity, (doing) =>
        context.edit(desired, doing, ({ config }) => ({
          params: isoVolid ? { [BOOT_DRIVE]: `${isoVolid},media=cdrom`, boot: config.boot } : {},
          record: { unseeded: undefined, secretsId: media.secretsId, ssh: media.ssh },
        })),
      );
      // The machine reads its config only when it boots.
      if (desired.existing?.running)
        await changePower(client, guest.ref, 'stop', taskOptions(activity));
    },
  );
  return withInputs(step, distributionToolKeys(scope));
}

/** Runs after a failed or cancelled run. The next run then recreates the boot media. */
export function withdrawStep(desired: DesiredMachine): Step {
  return stepOf(desired, 'eject', 'Delete the boot ISO', {}, async (context, activity) => {
    const { client } = context.session;
    const known = context.findGuest(desired);
    if (!known) return;
    const guest = await readOwned(client, known, activity.signal).catch((error: unknown) => {
      if (!isMissing(error)) throw error;
    });
    const volid = guest && attachedBootIso(guest.record.cluster.name, guest.config);
    if (volid) {
      const unseeded = { fileStorage: volid.slice(0, volid.indexOf(':')) };
      await context.edit(desired, activity, () => ({ record: { unseeded } }));
      await removeBootIso(client, known, activity);
    }
    if (guest && hasFirmwareFile(guest.record, guest.config)) {
      await context.edit(desired, activity, () => ({ record: { unseeded: { fileStorage: '' } } }));
      await takeFirmwareFile(context.links.hostShell(guest.ref.host, activity), guest);
    }
    const uploaded = context.findBootIso(desired);
    if (uploaded && uploaded !== volid)
      await deleteBootIso(client, known.ref.host, uploaded, activity);
  });
}

/** A killed run leaves this file behind. Failing to remove it must not block the deletion. */
export async function removeFirmwareLeftover(
  links: GuestLinks,
  { ref, record, config }: OwnedState,
  activity: Activity,
): Promise<void> {
  if (!hasFirmwareFile(record, config)) return;
  await deleteFirmwareFile(links.hostShell(ref.host, activity), record).catch((error: unknown) => {
    throwIfCancelled(activity.signal);
    activity.warn(
      `Delete ${firmwareFileOf(record)} from ${ref.host} yourself, because it contains the cluster's secrets. ${messageOf(error)}`,
    );
  });
}

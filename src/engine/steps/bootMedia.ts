/** Attaches a VM's boot ISO, and removes it afterwards. */
import { removeBootIso, uploadBootIso } from '../../machines/bootIso';
import { hasFirmwareFile, takeFirmwareFile } from '../../machines/firmwareFile';
import { readOwned } from '../../machines/owned';
import { applyTags } from '../../machines/settings/tags';
import type { BootMedia, VmSystem } from '../../machines/system';
import { configureClone, moveClone, stripClone } from '../../machines/vm/clone';
import type { ExtraHardware } from '../../machines/vm/hardware';
import { networkOf } from '../../spec/networks';
import { withGrace, type Activity } from '../../support/activity';
import { holdsSecrets, type ClusterScope, type DesiredMachine } from '../model/machines';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { creationQueue } from './queues';
import { stepOf } from './stepOf';

export function vmSystemOf({ system, machine }: DesiredMachine): VmSystem {
  if (system.type === 'vm') return system;
  throw new Error(`${machine.name} is a container, which has no boot ISO.`);
}

export function extraHardwareOf(
  { cluster, fileStorages }: ClusterScope,
  desired: DesiredMachine,
): ExtraHardware {
  const { extraDisks, pci, firmware } = desired.machine.entry.settings;
  const { hardware } = vmSystemOf(desired);
  const { mtu } = networkOf(cluster.spec, desired.machine.entry.settings);
  return { mtu, extraDisks, pci, firmware, hardware, fileStorages };
}

export async function makeBootIso(
  { cluster: { spec } }: ClusterScope,
  desired: DesiredMachine,
  place: { host: string; fileStorage: string },
  context: StepContext,
  activity: Activity,
): Promise<{ media: BootMedia; isoVolid: string }> {
  const media = await vmSystemOf(desired).makeBootMedia(await context.bootInputs(spec, activity));
  activity.status('Uploading the boot ISO');
  const target = {
    cluster: spec.name,
    machine: desired.machine.name,
    host: place.host,
    storage: place.fileStorage,
  };
  const upload = (doing: Activity): Promise<string> =>
    uploadBootIso(context.session.client, target, media, doing);
  const isoVolid = await (holdsSecrets(desired) ? withGrace(activity, upload) : upload(activity));
  context.rememberBootIso(desired, isoVolid);
  return { media, isoVolid };
}

export function configureCloneStep(scope: ClusterScope, desired: DesiredMachine): Step {
  const step = stepOf(
    desired,
    'configure-clone',
    'Configure the clone',
    { after: ['create'] },
    async (context, activity) => {
      const { client } = context.session;
      const place = context.guest(desired).record.clone;
      if (!place) return;
      // Runs while the record still marks the guest as a clone, so the template's tags are removed.
      context.remember(await applyTags(client, context.guest(desired), desired.record, activity));
      await stripClone(client, context.guest(desired), activity);
      const guest = await moveClone(client, context.guest(desired), place.host, activity);
      const iso = await makeBootIso(scope, desired, place, context, activity);
      context.remember(
        await configureClone(
          client,
          guest,
          { ...iso, extraHardware: extraHardwareOf(scope, desired) },
          activity,
        ),
      );
    },
  );
  return { ...step, queue: desired.placement && creationQueue(desired.placement.diskStorage) };
}

export function ejectStep(desired: DesiredMachine): Step {
  const { firmware } = vmSystemOf(desired);
  const title = firmware ? 'Delete the config file from the host' : 'Delete the boot ISO';
  return stepOf(desired, 'eject', title, { needs: ['boot'] }, async (context, activity) => {
    await vmSystemOf(desired).releaseBootMedia(context.node(desired, activity).shell);
    await removeBootIso(context.session.client, context.guest(desired), activity);
    if (!firmware) return;
    const guest = await readOwned(context.session.client, context.guest(desired), activity.signal);
    if (hasFirmwareFile(guest.record, guest.config))
      await takeFirmwareFile(context.links.hostShell(guest.ref.host, activity), guest);
  });
}

/** Giving a VM its boot ISO, and taking it away again. */
import { removeBootIso, uploadBootIso } from '../../machines/bootIso';
import { hasFirmwareFile, takeFirmwareFile } from '../../machines/firmwareFile';
import { readOwned } from '../../machines/owned';
import type { BootMedia, VmSystem } from '../../machines/system';
import { applyTags } from '../../machines/tags';
import { equipClone, moveClone, stripClone } from '../../machines/vm/clone';
import type { Fittings } from '../../machines/vm/hardware';
import { withGrace, type Activity } from '../../support/activity';
import { holdsSecrets, type Blueprint, type Member } from '../plan/members';
import type { Step } from '../plan/types';
import type { RunContext } from '../run/context';
import { diskQueue } from './queues';
import { stepOf } from './stepOf';

export function vmSystemOf({ system, machine }: Member): VmSystem {
  if (system.type === 'vm') return system;
  throw new Error(`${machine.name} is a container, which has no boot ISO.`);
}

export function fittingsOf({ cluster, fileStorages }: Blueprint, member: Member): Fittings {
  const { extraDisks, pci } = member.machine.entry.settings;
  const { hardware } = vmSystemOf(member);
  return { mtu: cluster.spec.network.mtu, extraDisks, pci, hardware, fileStorages };
}

export async function makeBootIso(
  { cluster: { spec } }: Blueprint,
  member: Member,
  place: { host: string; fileStorage: string },
  context: RunContext,
  activity: Activity,
): Promise<{ media: BootMedia; isoVolid: string }> {
  const media = await vmSystemOf(member).makeBootMedia(await context.supplies(spec, activity));
  activity.status('Uploading its boot ISO');
  const target = {
    cluster: spec.name,
    machine: member.machine.name,
    host: place.host,
    storage: place.fileStorage,
  };
  const upload = (doing: Activity): Promise<string> =>
    uploadBootIso(context.session.client, target, media, doing);
  const isoVolid = await (holdsSecrets(member) ? withGrace(activity, upload) : upload(activity));
  context.uploads.set(member.machine.name, isoVolid);
  return { media, isoVolid };
}

export function equipStep(blueprint: Blueprint, member: Member): Step {
  const step = stepOf(
    member,
    'equip',
    'Make the clone ours',
    ['create'],
    async (context, activity) => {
      const { client } = context.session;
      const place = context.guest(member).record.clone;
      if (!place) return;
      // While the record still calls it a clone, so that the template's tags go.
      context.remember(await applyTags(client, context.guest(member), member.record, activity));
      await stripClone(client, context.guest(member), activity);
      const guest = await moveClone(client, context.guest(member), place.host, activity);
      const iso = await makeBootIso(blueprint, member, place, context, activity);
      context.remember(
        await equipClone(
          client,
          guest,
          { ...iso, fittings: fittingsOf(blueprint, member) },
          activity,
        ),
      );
    },
  );
  return { ...step, queue: member.placement && diskQueue(member.placement.diskStorage) };
}

export function ejectStep(member: Member): Step {
  const { firmware } = vmSystemOf(member);
  const title = firmware ? 'Delete its config from the host' : 'Delete the boot ISO';
  return stepOf(member, 'eject', title, ['boot'], async (context, activity) => {
    await vmSystemOf(member).releaseBootMedia(context.node(member, activity).shell);
    await removeBootIso(context.session.client, context.guest(member), activity);
    if (!firmware) return;
    const guest = await readOwned(context.session.client, context.guest(member), activity.signal);
    if (hasFirmwareFile(guest.record, guest.config))
      await takeFirmwareFile(context.links.hostShell(guest.ref.host, activity), guest);
  });
}

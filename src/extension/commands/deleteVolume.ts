import { deleteClusterVolume, listVolumes, type FoundDisk } from '../../operations/volumes';
import { SlipwayError } from '../../support/errors';
import { findTarget } from '../editor/target';
import { formatVolumeSize } from '../../support/volumeSizes';
import type { Services } from '../services';
import { inform } from '../ui/messages';
import { withActivity } from '../ui/progress';
import { ask, choose } from '../ui/prompts';

const TITLE = 'Delete Volume';

async function confirmByName({ name, volid, sizeGiB }: FoundDisk): Promise<void> {
  await ask({
    title: TITLE,
    prompt: `This deletes ${volid} (${formatVolumeSize(sizeGiB)}) with all its data. Type ${name} to delete it.`,
    accept(text) {
      if (text.trim() !== name)
        throw new SlipwayError(`Type ${name}, or press Escape to keep the volume.`);
      return text;
    },
  });
}

export async function deleteVolume(services: Services, argument: unknown): Promise<void> {
  const { log } = services;
  const { file, session, label } = await findTarget(services, argument);
  const { spec } = file;
  const disks = await withActivity(log, `Finding the volumes of ${label}`, ({ signal }) => {
    return listVolumes(session, spec.name, label, signal);
  });
  if (disks.length === 0) return inform(log, `${label} has no volumes.`);
  const choices = disks.map(({ name, volid }) => ({
    label: name,
    description: volid,
    value: name,
  }));
  const name = await choose(TITLE, 'Choose a volume', choices);
  const { volid } = await withActivity(log, `Deleting the volume ${name}`, (activity) => {
    return deleteClusterVolume(session, { spec, name }, confirmByName, activity);
  });
  inform(log, `Deleted ${volid}.`);
}

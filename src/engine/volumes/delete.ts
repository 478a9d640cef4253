/** Deleting a volume is an act of its own: neither apply nor destroy ever does it. */
import { findVolume, volumePath } from '../../kubernetes/volumes';
import { drivesOf } from '../../machines/drives';
import { taskOptions } from '../../machines/taskOptions';
import { getPermissions } from '../../proxmox/permissions';
import { deleteVolume } from '../../proxmox/storage';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { isCancellation, SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { fetchAccess, surveyCluster } from '../clusterAccess';
import { GuestLinks } from '../guestLinks';
import { ClusterLock } from '../lock/lock';
import { describeUnlisted, type UnlistedStorage } from '../observe/files';
import { identityOf, type Survey } from '../observe/survey';
import { checkSameCluster } from '../preflight/sameCluster';
import type { Session } from '../session';
import { findDisks, type FoundDisk } from './disks';

interface VolumeOfCluster {
  spec: ClusterSpec;
  name: string;
}

function refuse(message: string, hint: string): never {
  throw new SlipwayError(`${message} Nothing was deleted.`, { hint });
}

function checkUnused(disk: FoundDisk, spec: ClusterSpec, survey: Survey): void {
  if (Object.hasOwn(spec.volumes, disk.name) && survey.machines.length > 0) {
    refuse(`The spec still has the volume ${disk.name}.`, 'Remove it from `volumes` first.');
  }
  const [doubtful] = survey.doubtful;
  if (doubtful)
    refuse(`Guest ${doubtful.guest.vmid} may use it, but ${doubtful.reason}.`, 'Mend that first.');
  const user = survey.readings.find(({ guest, config }) => {
    return (
      guest.host === (disk.host ?? guest.host) &&
      drivesOf(config).some(({ volid }) => volid === disk.volid)
    );
  });
  if (user)
    refuse(
      `${disk.volid} is attached to guest ${user.guest.vmid}.`,
      'Stop the pod that uses it, or detach it in Proxmox.',
    );
}

async function removeFromCluster(
  session: Session,
  spec: ClusterSpec,
  survey: Survey,
  name: string,
  activity: Activity,
): Promise<void> {
  const links = new GuestLinks(session);
  try {
    const api = links.api((await fetchAccess(links, spec.name, survey.machines, activity)).access);
    const volume = await findVolume(api, name, activity.signal);
    if (volume?.claim)
      refuse(
        `The claim ${volume.claim.namespace}/${volume.claim.name} is bound to ${name}.`,
        'Delete that claim first.',
      );
    if (volume?.handle?.includes(`_pv-${name}_disk`))
      await api.delete(volumePath(name), activity.signal);
  } finally {
    await links.close();
  }
}

async function findUnused(
  session: Session,
  { spec, name }: VolumeOfCluster,
  activity: Activity,
): Promise<{ survey: Survey; disk: FoundDisk }> {
  const survey = await surveyCluster(session, identityOf(spec), activity.signal);
  await survey.readAll();
  const [mismatch] = checkSameCluster(spec, survey.machines, 'change');
  if (mismatch) refuse(mismatch.message, 'Use the spec of that cluster.');
  const unlisted: UnlistedStorage[] = [];
  const disks = await findDisks(
    session.client,
    survey.resources,
    spec.name,
    activity.signal,
    unlisted,
  );
  for (const storage of unlisted) activity.warn(describeUnlisted(storage));
  const [disk, twin] = disks.filter((candidate) => candidate.name === name);
  const names = listInWords(disks.map((other) => other.name)) || 'none';
  if (!disk && unlisted[0])
    refuse(describeUnlisted(unlisted[0]), `Repair it, since the volume "${name}" may be there.`);
  if (!disk)
    refuse(`${spec.name} has no volume "${name}" on an online host.`, `Its volumes are: ${names}.`);
  if (twin)
    refuse(`There are several disks for ${name}.`, 'Delete the one that you mean in Proxmox.');
  checkUnused(disk, spec, survey);
  return { survey, disk };
}

/** `confirm` is given the disk, and rejects to keep it. */
export async function deleteClusterVolume(
  session: Session,
  volume: VolumeOfCluster,
  confirm: (disk: FoundDisk) => Promise<void>,
  activity: Activity,
): Promise<FoundDisk> {
  const { spec, name } = volume;
  // A login that cannot see every guest cannot tell that none uses the disk.
  if (!(await getPermissions(session.client, activity.signal)).has('VM.Audit', '/vms')) {
    refuse('This login lacks VM.Audit on /vms.', 'Grant that, or delete the disk in Proxmox.');
  }
  await confirm((await findUnused(session, volume, activity)).disk);

  const lock = new ClusterLock(session.client, spec.name, spec.proxmox.fileStorage);
  try {
    await lock.acquire(activity);
    const signal = activity.signal ? AbortSignal.any([activity.signal, lock.lost]) : lock.lost;
    const locked = { ...activity, signal };
    // The question may have stood open for long.
    const { survey, disk } = await findUnused(session, volume, locked);
    if (survey.machines.length > 0) await removeFromCluster(session, spec, survey, name, locked);
    await deleteVolume(session.client, disk.seenOn, disk.volid, taskOptions(locked));
    return disk;
  } catch (error) {
    throw lock.lost.aborted && isCancellation(error) ? lock.lost.reason : error;
  } finally {
    await lock.release();
  }
}

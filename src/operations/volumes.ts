/** Deleting a volume is a separate command. Neither apply nor destroy ever deletes one. */
import { checkSameCluster } from '../engine/checks/sameCluster';
import { withLinks } from '../engine/connections/guestLinks';
import { ClusterLock } from '../engine/lock/lock';
import { discoverCluster, fetchAccess } from '../engine/observe/clusterAccess';
import type { Discovery } from '../engine/observe/discovery';
import { describeUnlisted, type UnlistedStorage } from '../engine/observe/files';
import { findDisks, type FoundDisk } from '../engine/observe/volumeDisks';
import { findVolume, volumePath } from '../kubernetes/volumes';
import type { Session } from '../machines/access/session';
import { drivesOf } from '../machines/drives';
import { taskOptions } from '../machines/taskOptions';
import { listResources } from '../proxmox/cluster';
import { getPermissions } from '../proxmox/permissions';
import { deleteVolume } from '../proxmox/storage';
import { identityOf } from '../spec/identity';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { listInWords } from '../support/format';

export type { FoundDisk };

interface VolumeOfCluster {
  spec: ClusterSpec;
  name: string;
}

function refuse(message: string, hint: string): never {
  throw new SlipwayError(`${message} Nothing was deleted.`, { hint });
}

function checkUnused(disk: FoundDisk, spec: ClusterSpec, discovery: Discovery): void {
  if (Object.hasOwn(spec.volumes, disk.name) && discovery.machines.length > 0) {
    refuse(`The spec still has the volume ${disk.name}.`, 'Remove it from `volumes` first.');
  }
  const [unverified] = discovery.unverified;
  if (unverified)
    refuse(
      `Guest ${unverified.guest.vmid} may be using the volume, but ${unverified.reason}.`,
      'Fix that problem first.',
    );
  const user = discovery.readings.find(({ guest, config }) => {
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
  discovery: Discovery,
  name: string,
  activity: Activity,
): Promise<void> {
  await withLinks(session, async (links) => {
    const api = links.api(
      (await fetchAccess(links, spec.name, discovery.machines, activity)).access,
    );
    const volume = await findVolume(api, name, activity.signal);
    if (volume?.claim)
      refuse(
        `The claim ${volume.claim.namespace}/${volume.claim.name} is bound to ${name}.`,
        'Delete that claim first.',
      );
    if (volume?.handle?.includes(`_pv-${name}_disk`))
      await api.delete(volumePath(name), activity.signal);
  });
}

/** Rejects if it finds no volume and a storage could not be listed, since some may be there. */
export async function listVolumes(
  { client }: Session,
  cluster: string,
  label: string,
  signal?: AbortSignal,
): Promise<FoundDisk[]> {
  const unlisted: UnlistedStorage[] = [];
  const disks = await findDisks(
    client,
    await listResources(client, signal),
    cluster,
    signal,
    unlisted,
  );
  if (disks.length > 0 || !unlisted[0]) return disks;
  throw new SlipwayError(describeUnlisted(unlisted[0]), {
    hint: `Repair the storage, because it may hold volumes of ${label}.`,
  });
}

async function findUnused(
  session: Session,
  { spec, name }: VolumeOfCluster,
  activity: Activity,
): Promise<{ discovery: Discovery; disk: FoundDisk }> {
  const discovery = await discoverCluster(session, identityOf(spec), activity.signal);
  await discovery.readAll();
  const [mismatch] = checkSameCluster(spec, discovery.machines, 'change');
  if (mismatch) refuse(mismatch.message, 'Use the spec of that cluster.');
  const unlisted: UnlistedStorage[] = [];
  const disks = await findDisks(
    session.client,
    discovery.resources,
    spec.name,
    activity.signal,
    unlisted,
  );
  for (const storage of unlisted) activity.warn(describeUnlisted(storage));
  const [disk, twin] = disks.filter((candidate) => candidate.name === name);
  const names = listInWords(disks.map((other) => other.name)) || 'none';
  if (!disk && unlisted[0])
    refuse(
      describeUnlisted(unlisted[0]),
      `Repair the storage, because it may hold the volume "${name}".`,
    );
  if (!disk)
    refuse(`${spec.name} has no volume "${name}" on an online host.`, `Its volumes are: ${names}.`);
  if (twin)
    refuse(
      `There are several disks for ${name}.`,
      'Choose the correct disk in Proxmox, and delete it there.',
    );
  checkUnused(disk, spec, discovery);
  return { discovery, disk };
}

/** `confirm` receives the disk, and rejects to cancel the deletion. */
export async function deleteClusterVolume(
  session: Session,
  volume: VolumeOfCluster,
  confirm: (disk: FoundDisk) => Promise<void>,
  activity: Activity,
): Promise<FoundDisk> {
  const { spec, name } = volume;
  // A user who cannot see every guest cannot confirm that the disk is unused.
  if (!(await getPermissions(session.client, activity.signal)).has('VM.Audit', '/vms')) {
    refuse(
      'The Proxmox user or token lacks VM.Audit on /vms.',
      'Grant that privilege, or delete the disk in Proxmox.',
    );
  }
  await confirm((await findUnused(session, volume, activity)).disk);

  const lock = new ClusterLock(session.client, spec.name, spec.proxmox.fileStorage);
  return lock.hold(activity, async (signal) => {
    const locked = { ...activity, signal };
    // Check again, because the user may have taken a long time to confirm.
    const { discovery, disk } = await findUnused(session, volume, locked);
    if (discovery.machines.length > 0)
      await removeFromCluster(session, spec, discovery, name, locked);
    await deleteVolume(session.client, disk.seenOn, disk.volid, taskOptions(locked));
    return disk;
  });
}

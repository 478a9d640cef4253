/** The boot ISO gives a new machine its identity. It contains a host key, so it is short-lived. */
import { randomBytes } from 'node:crypto';
import type { ProxmoxClient } from '../proxmox/client';
import { isMissing } from '../proxmox/errors';
import { deleteVolume, uploadFile } from '../proxmox/storage';
import type { Activity } from '../support/activity';
import { drivesOf, type Drive } from './drives';
import { writeIso } from './iso';
import { editOwned, type GuestConfig, type OwnedGuest } from './owned';
import type { BootMedia } from './system';
import { taskOptions } from './taskOptions';

export function isBootIsoOf(cluster: string, volid: string): boolean {
  const match = /:iso\/slipway_([a-z0-9-]+)_[a-z0-9-]+_[0-9a-f]{12}\.iso$/.exec(volid);
  return match?.[1] === cluster;
}

function bootDrive(cluster: string, config: GuestConfig): Drive | undefined {
  return drivesOf(config).find(({ volid }) => isBootIsoOf(cluster, volid));
}

/** Slipway's boot ISO in one of the guest's drives. Ignores any ISO that the user attached. */
export function attachedBootIso(cluster: string, config: GuestConfig): string | undefined {
  return bootDrive(cluster, config)?.volid;
}

export interface BootIsoTarget {
  cluster: string;
  machine: string;
  host: string;
  storage: string;
}

/** Returns the volume ID. The name is unique, because an upload overwrites an existing file. */
export async function uploadBootIso(
  client: ProxmoxClient,
  target: BootIsoTarget,
  media: BootMedia,
  activity: Activity,
): Promise<string> {
  const { cluster, host, storage } = target;
  const [machine] = target.machine.toLowerCase().split('.');
  const filename = `slipway_${cluster}_${machine}_${randomBytes(6).toString('hex')}.iso`;
  const read = (): Buffer => writeIso(media.label, media.files);
  await uploadFile(
    client,
    { host, storage, content: 'iso', filename, read },
    taskOptions(activity),
  );
  return `${storage}:iso/${filename}`;
}

export async function deleteBootIso(
  client: ProxmoxClient,
  host: string,
  volid: string,
  activity: Activity,
): Promise<void> {
  try {
    await deleteVolume(client, host, volid, taskOptions(activity));
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
}

/** Ejects the ISO first, because a VM does not start if its drive refers to a deleted file. */
export async function removeBootIso(
  client: ProxmoxClient,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  let volid: string | undefined;
  let order: string | undefined;
  await editOwned(
    client,
    guest,
    ({ config, record }) => {
      const drive = bootDrive(record.cluster.name, config);
      if (!drive) return {};
      volid = drive.volid;
      order = config.boot;
      return { params: { [drive.slot]: 'none,media=cdrom', boot: config.boot } };
    },
    activity.signal,
  );
  if (volid) await deleteBootIso(client, guest.ref.host, volid, activity);
  if (order) await setBootOrder(client, guest, order, activity);
}

/** Proxmox adds a changed CD-ROM drive to the boot order, and that may override our order. */
export async function setBootOrder(
  client: ProxmoxClient,
  guest: OwnedGuest,
  boot: string,
  { signal }: Activity,
): Promise<void> {
  await editOwned(
    client,
    guest,
    ({ config }) => (config.boot === boot ? {} : { params: { boot } }),
    signal,
  );
}

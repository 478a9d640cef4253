/** Turns a fresh clone into one of our machines. The template itself is only ever read. */
import type { ProxmoxClient } from '../../proxmox/client';
import { migrateGuest } from '../../proxmox/migrate';
import type { Activity } from '../../support/activity';
import { setBootOrder } from '../bootIso';
import { drivesOf, systemDisk } from '../drives';
import { editOwned, readOwned, type GuestConfig, type OwnedGuest } from '../owned';
import type { MachineRecord } from '../record';
import type { BootMedia } from '../system';
import { taskOptions } from '../taskOptions';
import { firmwareParams, vmHardware, type ExtraHardware } from './hardware';

// Proxmox's own cloud-init settings, and those that would cap the CPUs and memory that we set.
const LEFTOVERS =
  /^(ci[a-z]+|ipconfig\d+|sshkeys|nameserver|searchdomain|vcpus|sockets|balloon|protection)$/;

/** A cloud-init drive would compete with our boot ISO, and a local ISO would block a migration. */
function leftovers(config: GuestConfig): string[] {
  const cdroms = drivesOf(config).filter(({ isCdrom }) => isCdrom);
  return [
    ...cdroms.map(({ slot }) => slot),
    ...Object.keys(config).filter((key) => LEFTOVERS.test(key)),
  ];
}

export async function stripClone(
  client: ProxmoxClient,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const { signal } = activity;
  // A protected VM's drives cannot be removed, not even in the call that lifts the protection.
  await editOwned(
    client,
    guest,
    ({ config }) => (config.protection ? { params: { delete: 'protection' } } : {}),
    signal,
  );
  await editOwned(
    client,
    guest,
    ({ config }) => {
      const keys = leftovers(config);
      return keys.length > 0 ? { params: { delete: keys.join(',') } } : {};
    },
    signal,
  );
}

/** Without shared storage, a clone can only be created on its template's host. */
export async function moveClone(
  client: ProxmoxClient,
  { ref, record }: OwnedGuest,
  host: string,
  activity: Activity,
): Promise<OwnedGuest> {
  if (ref.host !== host) {
    activity.status(`Migrating the clone to ${host}`);
    const destination = { target: host, targetStorage: record.settings.storage };
    await migrateGuest(client, ref, destination, taskOptions(activity));
  }
  return { ref: { ...ref, host }, record };
}

function isQ35({ settings }: MachineRecord, config: GuestConfig): boolean {
  return (settings.vm?.machine ?? config.machine)?.includes('q35') ?? false;
}

function freeScsiSlot(config: GuestConfig): string {
  let index = 1;
  while (`scsi${index}` in config) index++;
  return `scsi${index}`;
}

/** One write, so that the record names a host key only when the ISO with that key is attached. */
export async function configureClone(
  client: ProxmoxClient,
  guest: OwnedGuest,
  parts: { extraHardware: ExtraHardware; isoVolid: string; media: BootMedia },
  activity: Activity,
): Promise<OwnedGuest> {
  // Set the order separately: with a CD-ROM change, the template's order could stay, and that order
  // may lack the disk.
  const boot = `order=${systemDisk((await readOwned(client, guest, activity.signal)).config)?.slot}`;
  await setBootOrder(client, guest, boot, activity);
  return editOwned(
    client,
    guest,
    ({ config, record }) => ({
      params: {
        ...firmwareParams(record, parts.extraHardware, config),
        ...vmHardware(record, parts.extraHardware, isQ35(record, config)),
        scsihw: config.scsihw?.startsWith('virtio') ? undefined : 'virtio-scsi-single',
        [freeScsiSlot(config)]: `${parts.isoVolid},media=cdrom`,
        boot,
      },
      record: { ssh: parts.media.ssh, clone: undefined },
    }),
    activity.signal,
  );
}

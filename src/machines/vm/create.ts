import type { ProxmoxClient } from '../../proxmox/client';
import { createVm, resizeDisk } from '../../proxmox/guests';
import { formatProperties } from '../../proxmox/properties';
import { virtualSizeOf } from '../../proxmox/volumeInfo';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { GIB } from '../../support/format';
import { systemDisk } from '../drives';
import { readOwned, type OwnedGuest } from '../owned';
import { writeRecord, type MachineRecord } from '../record';
import type { Parameters } from '../settings/setting';
import { taskOptions } from '../taskOptions';
import { diskFormat, firmwareParams, vmHardware, type ExtraHardware } from './hardware';

// Debian's cloud kernel has no driver for SATA, nor for IDE on q35.
export const BOOT_DRIVE = 'scsi1';

export interface VmRequest {
  record: MachineRecord;
  host: string;
  pool?: string;
  extraHardware: ExtraHardware;
  imageVolid: string;
  isoVolid?: string;
}

function createParameters({
  record,
  pool,
  extraHardware,
  imageVolid,
  isoVolid,
}: VmRequest): Parameters {
  const { storage, arch } = record.settings;
  const disk = formatProperties({
    'import-from': imageVolid,
    format: diskFormat(storage, extraHardware),
    discard: 'on',
    // Only the "single" controller can give a disk a thread of its own.
    iothread: extraHardware.hardware?.scsihw ? undefined : 1,
  });
  return {
    description: writeRecord(record),
    pool,
    ostype: 'l26',
    scsihw: 'virtio-scsi-single',
    scsi0: `${storage}:0,${disk}`,
    [BOOT_DRIVE]: `${isoVolid ?? 'none'},media=cdrom`,
    boot: 'order=scsi0',
    ...firmwareParams(record, extraHardware),
    // PCI Express devices, such as GPUs, need this chipset.
    machine: extraHardware.pci.length > 0 && arch === 'amd64' ? 'q35' : undefined,
    ...vmHardware(record, extraHardware, arch === 'amd64'),
  };
}

/** A disk cannot shrink, and an image's size is known only once it is downloaded. */
export async function checkImageFits(
  client: ProxmoxClient,
  { record, host, imageVolid }: Pick<VmRequest, 'record' | 'host' | 'imageVolid'>,
  signal: AbortSignal | undefined,
): Promise<void> {
  const leastGiB = Math.ceil((await virtualSizeOf(client, host, imageVolid, signal)) / GIB);
  if (leastGiB <= record.settings.diskGiB) return;
  throw new SlipwayError(
    `The image for ${record.name} is larger than its ${record.settings.diskGiB} GiB disk.`,
    {
      hint: `Set \`disk\` to at least ${leastGiB}GiB, then apply again.`,
    },
  );
}

export async function createFromImage(
  client: ProxmoxClient,
  request: VmRequest,
  activity: Activity,
): Promise<OwnedGuest> {
  const { host, record } = request;
  await createVm(client, host, record.vmid, createParameters(request), taskOptions(activity));
  return { ref: { vmid: record.vmid, host, type: 'qemu' }, record };
}

/** A new disk has the size of its image or template. */
export async function growSystemDisk(
  client: ProxmoxClient,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const { config, record } = await readOwned(client, guest, activity.signal);
  const { diskGiB } = record.settings;
  const disk = systemDisk(config);
  if (!disk || disk.sizeGiB >= diskGiB) return;
  activity.status(`Growing the disk to ${diskGiB} GiB`);
  await resizeDisk(client, guest.ref, disk.slot, diskGiB, taskOptions(activity));
}

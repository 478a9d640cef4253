import { badParameters } from '../../model/apiError';
import { isCardKey, isCdrom, isDriveKey, parseDrive, storedCard } from '../../model/devices';
import type { Config } from '../../model/guest';
import { percentDecode } from '../../model/values';
import { parseVolumeName, splitVolumeId } from '../../model/volumes';
import type { Call } from '../route';
import { requireVolumeAccess } from '../volumeAccess';
import { requireCpuModel } from './cpuModels';
import { newDiskOf } from './disks';
import { requireKeyPrivileges, type Target } from './privileges';

function checkImportSource(call: Call, { vmid }: Target, slot: string, source: string): void {
  const parts = splitVolumeId(source);
  const volume = parts && parseVolumeName(call.datacenter.storage(parts.storageId), parts.name);
  if (volume && volume.content !== 'images' && volume.content !== 'import') {
    throw badParameters({
      [slot]: `${source} has wrong type '${volume.content}' - needs to be 'images' or 'import'`,
    });
  }
  if (volume?.vmid) call.caller.require(`/vms/${volume.vmid}`, 'VM.Clone');
  else requireVolumeAccess(call, source, vmid);
}

function checkDrive(call: Call, target: Target, slot: string, value: string): void {
  const { caller, datacenter } = call;
  const drive = parseDrive(value);
  const newDisk = newDiskOf(drive);
  const source = drive.options['import-from'];
  if (newDisk) {
    caller.require(`/storage/${newDisk.storageId}`, 'Datastore.AllocateSpace');
    if (!datacenter.storage(newDisk.storageId).content.includes('images')) {
      throw badParameters({ storage: `storage '${newDisk.storageId}' does not support vm images` });
    }
  } else if (drive.file === 'cdrom') {
    caller.require('/', 'Sys.Console');
  } else if (drive.file !== 'none' && !drive.file.endsWith(':cloudinit')) {
    const content = requireVolumeAccess(call, drive.file, target.vmid)?.content ?? 'images';
    if (content !== 'images' && content !== 'iso') {
      throw badParameters({ [slot]: "content type needs to be 'images' or 'iso'" });
    }
    if (content === 'iso' && !isCdrom(drive)) {
      throw badParameters({ [slot]: "explicit 'media=cdrom' is required for iso images" });
    }
  }
  if (!source) return;
  checkImportSource(call, target, slot, source);
  if (newDisk?.sizeBytes !== 0) {
    throw badParameters({
      [slot]: "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>",
    });
  }
}

export function checkSshKeys(keys: string): void {
  const lines = keys.split('\n').filter((line) => line.trim());
  if (!lines.every((line) => /(^|\s)(ssh|ecdsa|sk)-\S+ AAAA\S+/.test(line))) {
    throw new Error('SSH public key validation error');
  }
}

/** The checks for both creating and changing a VM. Returns the settings as stored. */
export function checkedSettings(call: Call, target: Target, given: Config): Config {
  const { cdrom, ...settings } = given;
  if (cdrom) settings.ide2 = `${cdrom.replace(',media=cdrom', '')},media=cdrom`;
  if (settings.cpu) requireCpuModel(call, settings.cpu);
  if (settings.sshkeys) checkSshKeys(percentDecode(settings.sshkeys));
  for (const [key, value] of Object.entries(settings)) {
    if (isDriveKey(key)) checkDrive(call, target, key, value);
    requireKeyPrivileges(call, target, key, value);
    if (isCardKey(key)) settings[key] = storedCard(value);
  }
  return settings;
}

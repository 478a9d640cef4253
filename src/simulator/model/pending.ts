import type { Datacenter } from './datacenter';
import { isCdrom, isCloudInitDrive, isDriveKey, isMountKey, parseDrive } from './devices';
import { writeKey, type Config, type Guest } from './guest';

export function keepAsUnused(guest: Guest, volid: string): void {
  let index = 0;
  while (guest.config[`unused${index}`]) index += 1;
  guest.config[`unused${index}`] = volid;
}

/** A detached disk is not deleted: if the guest owns it, it stays in the config as `unusedN`. */
function detach(datacenter: Datacenter, guest: Guest, value: string): void {
  const drive = parseDrive(value);
  if (datacenter.findVolume(guest.host, drive.file)?.vmid !== guest.vmid) return;
  if (isCloudInitDrive(drive)) {
    datacenter.storageOf(guest.host, drive.file).remove(guest.host, drive.file);
  } else if (!isCdrom(drive)) {
    keepAsUnused(guest, drive.file);
  }
}

export function applyPendingKey(datacenter: Datacenter, guest: Guest, key: string): void {
  const value = guest.pending[key] ?? null;
  const previous = guest.config[key];
  delete guest.pending[key];
  writeKey(guest, key, value);
  if (!isDriveKey(key) && !isMountKey(key)) return;

  const { file } = parseDrive(value ?? '');
  if (previous && parseDrive(previous).file !== file) detach(datacenter, guest, previous);
  for (const [otherKey, otherValue] of Object.entries(guest.config)) {
    if (otherKey.startsWith('unused') && otherValue === file) delete guest.config[otherKey];
  }
}

export function applyPending(datacenter: Datacenter, guest: Guest): void {
  for (const key of Object.keys(guest.pending)) applyPendingKey(datacenter, guest, key);
}

export function pendingValuesOf({ pending }: Guest): Config {
  return Object.fromEntries(
    Object.entries(pending).flatMap(([key, value]) => (value === null ? [] : [[key, value]])),
  );
}

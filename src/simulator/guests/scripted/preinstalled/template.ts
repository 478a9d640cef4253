import { createHash } from 'node:crypto';
import type { GuestHardware } from '../../backend';
import { instanceIdFile } from '../cloudInit/stages';
import { netplanFile } from '../netplan';
import { hostKeyOf } from '../sshd';
import type { System } from '../system';
import { addUser } from '../users';

/** A clone's disk source is a guest's name. For an image or a container template, it is a file. */
export function isClone({ diskSource = '', kind }: GuestHardware): boolean {
  return (
    kind === 'qemu' && /^[^/]+$/.test(diskSource) && !/\.(qcow2|img|raw|vmdk)$/.test(diskSource)
  );
}

/** Adds the leftovers of a template that was booted once and not cleaned afterwards. */
export function leaveTemplateTraces({ files, guest }: System): void {
  const digest = createHash('md5').update(guest.hardware.diskSource ?? '');
  files.put('/etc/machine-id', `${digest.digest('hex')}\n`);
  files.put('/etc/hostname', 'template\n');
  files.put(instanceIdFile, 'template');
  files.put(netplanFile, 'network: {version: 2, ethernets: {ens18: {dhcp4: true}}}\n');
  addUser(files, guest.os.id);
  hostKeyOf(files);
}

import { createHash } from 'node:crypto';
import type { GuestHardware } from '../../backend';
import { instanceIdFile } from '../cloudInit/stages';
import { netplanFile } from '../netplan';
import { hostKeyOf } from '../sshd';
import type { System } from '../system';
import { addUser } from '../users';

/** Images and container templates are files. A clone's disk comes from a guest, by that name. */
export function isClone({ diskSource = '', kind }: GuestHardware): boolean {
  return (
    kind === 'qemu' && /^[^/]+$/.test(diskSource) && !/\.(qcow2|img|raw|vmdk)$/.test(diskSource)
  );
}

/** Leaves what a template has whose maker booted it once and did not clean it. */
export function leaveTemplateTraces({ files, guest }: System): void {
  const digest = createHash('md5').update(guest.hardware.diskSource ?? '');
  files.put('/etc/machine-id', `${digest.digest('hex')}\n`);
  files.put('/etc/hostname', 'template\n');
  files.put(instanceIdFile, 'template');
  files.put(netplanFile, 'network: {version: 2, ethernets: {ens18: {dhcp4: true}}}\n');
  addUser(files, guest.os.id);
  hostKeyOf(files);
}

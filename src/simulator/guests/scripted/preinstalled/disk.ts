/** The disks of guests that existed before the simulation began. */
import { encrypt } from 'unixcrypt';
import type { GuestHardware } from '../../backend';
import { proxmoxSeed } from '../cloudInit/proxmoxDrive';
import { storeSeed } from '../cloudInit/seed';
import { installPackage } from '../packages';
import type { System } from '../system';
import { addUser, setPasswordHash } from '../users';

const demoLogin = { user: 'demo', password: 'demo' };
let demoHash: string | undefined;

/** A disk that was neither imported nor cloned has its guest's name as its source. */
export function isPreinstalled({ preinstalledAddress, diskSource, name }: GuestHardware): boolean {
  return preinstalledAddress !== undefined || diskSource === name;
}

function addDemoLogin({ files }: System): void {
  const { user, password } = demoLogin;
  addUser(files, user);
  setPasswordHash(files, user, (demoHash ??= encrypt(password)));
  files.put(`/etc/sudoers.d/${user}`, `${user} ALL=(ALL) NOPASSWD:ALL\n`);
  files.put('/etc/ssh/sshd_config.d/demo.conf', 'PasswordAuthentication yes\n');
  files.append(
    '/etc/issue',
    `This machine is simulated. Log in as "${user}" with the password "${password}".\n\n`,
  );
}

function withOwnAddress(hardware: GuestHardware): GuestHardware {
  const [address, prefix = '24'] = hardware.preinstalledAddress?.split('/') ?? [];
  if (!address) return hardware;
  const ipconfig0 = `ip=${address}/${prefix},gw=${address.replace(/\d+$/, '1')}`;
  return { ...hardware, config: { ...hardware.config, ipconfig0 } };
}

export function preinstall(system: System): void {
  const { guest, files } = system;
  addDemoLogin(system);
  if (guest.isContainer) {
    for (const name of ['curl', 'sudo']) installPackage(system, name);
    return;
  }
  installPackage(system, 'qemu-guest-agent');
  storeSeed(files, proxmoxSeed(withOwnAddress(guest.hardware)));
}

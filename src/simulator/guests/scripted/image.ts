import type { GuestHardware } from '../backend';
import { Files } from './files';
import type { OperatingSystem } from './operatingSystems';
import { executableOf } from './shell/execute';
import { enabledUnitsFolder } from './systemd';

const programs = {
  '/usr/bin': `[ apt-get apt-mark bash cat chmod chown clear cp date df dmesg dpkg dpkg-query echo env false
    findmnt free getent grep growpart head
    hostname id install ip journalctl ln ls mkdir mount mountpoint mv nproc openssl printf pwd rm sed
    sh sha256sum sleep ss stat stty sync systemctl tail tar tee test touch tr true udevadm umount uname uptime wc
    whoami`,
  '/usr/sbin': `blkid chpasswd mkfs.ext4 modprobe reboot resize2fs runuser sshd swapoff sysctl
    update-ca-certificates`,
};

/** Cloud images have these, and container templates do not. */
const cloudPrograms = ['cloud-init', 'curl', 'netplan', 'resolvectl', 'sudo'];

const DEBIAN_MIRRORS = '/etc/apt/mirrors/debian.list';

const folders = [
  ...['/etc/apt/apt.conf.d', '/etc/apt/sources.list.d', '/etc/modules-load.d'],
  ...['/etc/ssh', '/etc/sudoers.d', '/etc/sysctl.d', enabledUnitsFolder],
  ...['/home', '/opt', '/root', '/usr/local/bin', '/var/lib', '/var/log'],
];

export function unitFile(description: string, command: string, ...more: string[]): string {
  return [
    '[Unit]',
    `Description=${description}`,
    '[Service]',
    `ExecStart=${command}`,
    ...more,
    '',
  ].join('\n');
}

function addCloudParts(files: Files, os: OperatingSystem): void {
  for (const name of cloudPrograms) {
    files.put(`/usr/bin/${name}`, executableOf(name), { mode: 0o755 });
  }
  files.makeFolders('/etc/cloud');
  if (os.id !== 'debian') return;
  files.put(DEBIAN_MIRRORS, `${os.archive}\n`);
  files.put('/etc/apt/mirrors/debian-security.list', `${os.archive}-security\n`);
}

function buildImage(os: OperatingSystem, kind: GuestHardware['kind']): Files {
  const files = new Files();
  for (const folder of folders) files.makeFolders(folder);
  files.setAttributes('/root', { mode: 0o700 });
  for (const [folder, names] of Object.entries(programs)) {
    for (const name of names.split(/\s+/)) {
      files.put(`${folder}/${name}`, executableOf(name), { mode: 0o755 });
    }
  }
  files.put(
    '/etc/os-release',
    `PRETTY_NAME="${os.name}"\nID=${os.id}\nVERSION_CODENAME=${os.codename}\n`,
  );
  files.put('/etc/issue', `${os.shortName} \\n \\l\n\n`);
  files.put('/etc/motd', '\nThis machine is simulated, and knows only a few commands.\n');
  files.put('/etc/shadow', 'root:*\n', { mode: 0o640 });
  files.put('/etc/fstab', '/dev/sda1 / ext4 rw 0 1\n');
  files.put('/etc/hostname', 'localhost\n');
  files.put('/etc/hosts', '127.0.0.1\tlocalhost\n::1\t\tlocalhost ip6-localhost ip6-loopback\n');
  files.put('/etc/passwd', 'root:x:0:0:root:/root:/bin/bash\n');
  files.put(
    '/usr/lib/systemd/system/systemd-journald.service',
    unitFile('Journal Service', '/usr/bin/true'),
  );
  if (kind === 'qemu') addCloudParts(files, os);
  const uri = files.exists(DEBIAN_MIRRORS) ? `mirror+file://${DEBIAN_MIRRORS}` : os.archive;
  const source = `Types: deb\nURIs: ${uri}\nSuites: ${os.codename}\nComponents: main\n`;
  files.put(`/etc/apt/sources.list.d/${os.id}.sources`, source);
  files.put(
    '/usr/lib/systemd/system/ssh.service',
    unitFile('OpenBSD Secure Shell server', '/usr/sbin/sshd'),
  );
  return files;
}

const images = new Map<string, Files>();

/** A new disk that holds the operating system's cloud image or container template. */
export function freshDisk(os: OperatingSystem, kind: GuestHardware['kind']): Files {
  const key = `${os.codename} ${kind}`;
  const image = images.get(key) ?? buildImage(os, kind);
  images.set(key, image);
  return image.copy();
}

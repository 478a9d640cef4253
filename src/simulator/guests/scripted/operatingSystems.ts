import type { GuestHardware } from '../backend';

export interface OperatingSystem {
  id: 'debian' | 'ubuntu';
  codename: string;
  name: string;
  /** The name that the login prompt shows. */
  shortName: string;
  /** `ARCH` is a placeholder for the architecture. */
  kernel: string;
  archive: string;
  postgresVersion: number;
  /** gpgv rejects an expired key. sqv only checks that the key was valid at signing time. */
  usesGpgv: boolean;
}

function debian(
  release: number,
  codename: string,
  kernel: string,
  postgresVersion: number,
): OperatingSystem {
  const shortName = `Debian GNU/Linux ${release}`;
  const archive = 'https://deb.debian.org/debian';
  return {
    id: 'debian',
    codename,
    name: `${shortName} (${codename})`,
    shortName,
    kernel,
    archive,
    postgresVersion,
    usesGpgv: release < 13,
  };
}

const noble: OperatingSystem = {
  id: 'ubuntu',
  codename: 'noble',
  name: 'Ubuntu 24.04.3 LTS',
  shortName: 'Ubuntu 24.04.3 LTS',
  kernel: '6.8.0-88-generic',
  archive: 'http://archive.ubuntu.com/ubuntu',
  postgresVersion: 16,
  usesGpgv: true,
};

/** Infers the operating system from the name of the disk's source. */
export function operatingSystemOf({ diskSource = '' }: GuestHardware): OperatingSystem {
  if (/ubuntu|noble/.test(diskSource)) return noble;
  if (diskSource.includes('debian-12')) return debian(12, 'bookworm', '6.1.0-41-ARCH', 15);
  return debian(13, 'trixie', '6.12.57+deb13-ARCH', 17);
}

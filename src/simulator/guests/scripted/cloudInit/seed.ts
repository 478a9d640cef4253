import type { Cdrom, GuestHardware } from '../../backend';
import type { Files } from '../files';
import { readIso } from '../iso';
import type { System } from '../system';
import { proxmoxDriveSlot, proxmoxSeed } from './proxmoxDrive';

export interface Seed {
  metaData: string;
  userData: string;
  networkConfig?: string;
}

const seedFolder = '/var/lib/cloud/seed/nocloud';

/** Debian's cloud kernel has no driver for AHCI (also q35's IDE bus) or LSI SCSI controllers. */
function isVisible(slot: string, { config }: GuestHardware): boolean {
  if (slot.startsWith('scsi')) return config.scsihw?.startsWith('virtio-scsi') ?? false;
  return slot.startsWith('ide') && !config.machine?.includes('q35');
}

function seedFrom(read: (name: string) => string | undefined): Seed | undefined {
  const [metaData, userData, networkConfig] = ['meta-data', 'user-data', 'network-config'].map(
    read,
  );
  if (metaData === undefined || userData === undefined) return undefined;
  return { metaData, userData, networkConfig };
}

function seedOn({ bytes }: Cdrom): Seed | undefined {
  const image = readIso(bytes);
  if (image?.label !== 'cidata' && image?.label !== 'CIDATA') return undefined;
  return seedFrom((name) => image.files.get(name)?.toString());
}

export function storeSeed(files: Files, seed: Seed): void {
  files.put(`${seedFolder}/meta-data`, seed.metaData);
  files.put(`${seedFolder}/user-data`, seed.userData, { mode: 0o600 });
  if (seed.networkConfig) files.put(`${seedFolder}/network-config`, seed.networkConfig);
}

/** With two `cidata` drives, cloud-init may use either. The simulator always uses Proxmox's. */
export function findSeed({ guest: { hardware }, files }: System): Seed | undefined {
  const proxmoxSlot = proxmoxDriveSlot(hardware);
  if (proxmoxSlot && isVisible(proxmoxSlot, hardware)) return proxmoxSeed(hardware);
  const seeds = hardware.cdroms.filter(({ slot }) => isVisible(slot, hardware)).map(seedOn);
  return seeds.find(Boolean) ?? seedFrom((name) => files.readOptional(`${seedFolder}/${name}`));
}

/** What ties a guest to its host, by the rules of Proxmox's QemuMigrate.pm and LXC/Migrate.pm. */
import { drivesOf } from '../../../machines/drives';
import type { Storage } from '../../../proxmox/cluster';
import { parseProperties } from '../../../proxmox/properties';
import { GIB, listInWords } from '../../../support/format';
import type { ObservedMachine } from '../../model/machines';
import type { GuestFacts, MigrationFacts } from '../../observe/migration';

export type LocalVolume = GuestFacts['localVolumes'][number];

export function storageOf({ volid }: { volid: string }): string {
  return volid.slice(0, Math.max(0, volid.indexOf(':')));
}

/** Proxmox lists local volumes only for VMs, so a container's are read from its config. */
export function localVolumesOf(
  { ref }: Pick<ObservedMachine, 'ref'>,
  facts: Pick<GuestFacts, 'localVolumes' | 'config'>,
  storages: Storage[],
): LocalVolume[] {
  if (ref.type === 'qemu') return facts.localVolumes;
  return drivesOf(facts.config)
    .filter(({ slot, storage }) => {
      if (!storage) return parseProperties(facts.config[slot] ?? '', 'volume').shared !== '1';
      return !storages.some(({ name, shared }) => name === storage && shared);
    })
    .map(({ volid, sizeGiB }) => ({ volid, sizeBytes: sizeGiB * GIB, isCdrom: false }));
}

function whyVolumeStays({ ref }: ObservedMachine, volume: LocalVolume): string | undefined {
  const { volid, isCdrom } = volume;
  if (!storageOf(volume)) return `it uses ${volid} on its host`;
  const owner = /[:/](?:vm|subvol)-(\d+)-[^/]*$/.exec(volid)?.[1];
  if (isCdrom && !owner) return `it has the local ISO ${volid}`;
  if (Number(owner) !== ref.vmid) return `it has the local volume ${volid}, which it does not own`;
  return /[:/]base(vol)?-\d+-/.test(volid) ? 'it is a linked clone on local storage' : undefined;
}

/** Why the machine cannot migrate at all. Undefined if nothing ties it to its host. */
export function whyItStays(
  machine: ObservedMachine,
  facts: GuestFacts,
  storages: Storage[],
): string | undefined {
  const { config, companions, hasSnapshots } = facts;
  const volumes = localVolumesOf(machine, facts, storages);
  const passedThrough = Object.keys(config).filter((key) => /^(hostpci|dev)\d+$/.test(key));
  const devices = [...new Set([...facts.localDevices, ...passedThrough])];
  if (devices.length > 0) return `it has ${listInWords(devices)} passed through from its host`;
  if (companions.length > 0) return `an HA rule would move ${listInWords(companions)} with it`;
  if (hasSnapshots && volumes.length > 0) return 'it has snapshots on local storage';
  return volumes.map((volume) => whyVolumeStays(machine, volume)).find(Boolean);
}

function isAmd(model: string | undefined): boolean {
  return /\bAMD\b/.test(model ?? '');
}

/** Why migrating to `target` needs a restart. Undefined if live migration is possible. */
export function whyItRestarts(
  { ref }: ObservedMachine,
  { config }: GuestFacts,
  target: string,
  cpuModels: MigrationFacts['cpuModels'],
): string | undefined {
  if (ref.type === 'lxc') return 'a container cannot be live-migrated';
  if (config.args) return `its \`args\` may refer to files on ${ref.host}`;
  // Proxmox allows these migrations, but the guest may crash on the other CPU.
  const [from, to] = [cpuModels.get(ref.host), cpuModels.get(target)];
  const { cputype = '' } = parseProperties(config.cpu ?? '', 'cputype');
  if (['host', 'max'].includes(cputype) && (!from || from !== to))
    return `it has the CPU type ${cputype}, and ${target} is not known to have the same CPU`;
  return from && to && isAmd(from) !== isAmd(to)
    ? `${target} has a CPU from another vendor`
    : undefined;
}

/** Keeps count of the mapped PCI devices, each of which only one running VM can have. */
import type { PciMapping } from '../../../proxmox/mappings';
import { parseProperties } from '../../../proxmox/properties';
import type { MachineEntry, Problem } from '../../../spec/model';
import { listInWords } from '../../../support/format';
import type { Reading } from '../../observe/discovery';
import { error } from '../../problems';

export interface DeviceUse {
  mapping: string;
  host: string;
  user: string;
}

/** A stopped guest counts if it would start with its host. */
export function devicesInUse(readings: Reading[]): DeviceUse[] {
  const active = readings.filter(
    ({ guest, config }) => guest.status !== 'stopped' || config.onboot === '1',
  );
  return active.flatMap(({ guest, config }) => {
    const values = Object.entries(config).filter(([key]) => /^hostpci\d+$/.test(key));
    const mappings = values.flatMap(([, value]) => parseProperties(value, 'host').mapping ?? []);
    return mappings.map((mapping) => ({
      mapping,
      host: guest.host,
      user: config.name ?? `guest ${guest.vmid}`,
    }));
  });
}

export function checkDevices(
  { settings, origins, path }: MachineEntry,
  host: string,
  mappings: PciMapping[],
  uses: DeviceUse[],
): Problem[] {
  const refuse = (message: string): Problem[] => [error(origins.pci ?? path, message)];
  return [...new Set(settings.pci)].flatMap((id) => {
    const mapping = mappings.find((candidate) => candidate.name === id);
    if (!mapping) {
      const ids = mappings.map((other) => other.name);
      const remedy = ids.length > 0 ? `Use ${listInWords(ids, 'or')}, or add` : 'Add';
      return refuse(
        `There is no PCI mapping "${id}" that this login can see. ${remedy} it under Datacenter > Resource Mappings, with Mapping.Use.`,
      );
    }
    const present = mapping.hosts.filter((name) => name === host).length;
    if (present === 0)
      return refuse(
        `${host} has no device in the PCI mapping ${id}. Use ${listInWords([...new Set(mapping.hosts)], 'or')}.`,
      );
    const users = uses
      .filter((use) => use.mapping === id && use.host === host)
      .map((use) => use.user);
    const wanted = settings.pci.filter((name) => name === id).length;
    if (users.length + wanted <= present) return [];
    const holders = users.length > 0 ? `, since ${listInWords(users)} has it` : '';
    return refuse(
      `${host} has no free device in the PCI mapping ${id}${holders}. Use another host, or fewer machines.`,
    );
  });
}

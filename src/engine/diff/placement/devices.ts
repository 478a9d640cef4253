/** Counts the mapped PCI devices in use, because only one running VM can use each device. */
import type { Mapping } from '../../../proxmox/mappings';
import type { MachineEntry, Problem } from '../../../spec/model';
import { listInWords } from '../../../support/format';
import type { DeviceUse } from '../../observe/placementFacts';
import { problemsWith } from '../../problems';

const { error } = problemsWith({ code: 'placement' });

export function checkDevices(
  { settings, origins, path }: MachineEntry,
  host: string,
  mappings: Mapping[],
  uses: DeviceUse[],
): Problem[] {
  const refuse = (message: string): Problem[] => [error(origins.pci ?? path, message)];
  return [...new Set(settings.pci)].flatMap((id) => {
    const mapping = mappings.find((candidate) => candidate.name === id);
    if (!mapping) {
      const ids = mappings.map((other) => other.name);
      const remedy = ids.length > 0 ? `Use ${listInWords(ids, 'or')}, or add` : 'Add';
      return refuse(
        `There is no PCI mapping "${id}" that the Proxmox user or token can see. ${remedy} the mapping under Datacenter > Resource Mappings and grant Mapping.Use on it.`,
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
    const holders = users.length > 0 ? ` (in use by ${listInWords(users)})` : '';
    return refuse(
      `${host} has no free device in the PCI mapping ${id}${holders}. Use another host, or fewer machines.`,
    );
  });
}

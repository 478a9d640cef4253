/** Keeps count of the mapped PCI devices, each of which only one running VM can have. */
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

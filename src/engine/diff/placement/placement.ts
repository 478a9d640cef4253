/** Gives each new machine a host and a VMID. */
import type { Host } from '../../../proxmox/cluster';
import type { Machine, MachineEntry, Problem } from '../../../spec/model';
import { best } from '../../../support/collections';
import { listInWords, MIB } from '../../../support/format';
import type { Location, Placement, UnplacedMachine } from '../../model/placement';
import type { DeviceUse } from '../../observe/placementFacts';
import { offering, problemsWith } from '../../problems';
import { checkDevices } from './devices';
import { locationOn, type PlacementInputs } from './location';

const { error } = problemsWith({ code: 'placement' });

/** An offline host is skipped, but an unknown host name is an error. */
function amongListed({ path }: MachineEntry, listed: string[], hosts: Host[]): Host[] | Problem {
  const at = [...path.slice(0, -1), 'hosts'];
  const names = hosts.map(({ name }) => name);
  const unknown = listed.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const message = `There is no host "${unknown}". Use ${listInWords(names, 'or')}.`;
    return offering(error([...at, listed.indexOf(unknown)], message), unknown, names);
  }
  const online = hosts.filter(({ name, online }) => online && listed.includes(name));
  return online.length > 0
    ? online
    : error(at, 'None of these hosts is online. Add an online host to the list.');
}

class Placer {
  private readonly memoryAdded = new Map<string, number>();
  private readonly poolSizes = new Map<string, number>();
  private readonly deviceUses: DeviceUse[];

  constructor(private readonly inputs: PlacementInputs) {
    this.deviceUses = [...inputs.placementFacts.pci.uses];
    for (const { ref, record } of inputs.observed.machines) this.count(record.pool, ref.host, 0);
  }

  place(unplaced: UnplacedMachine): Location | Problem[] {
    const { entry, pool, name } = unplaced.machine;
    const hosts = this.hostsFor(unplaced.machine);
    if (!Array.isArray(hosts)) return [hosts];

    const memory = entry.settings.memoryMiB * MIB;
    const options = hosts.map((host) => {
      const problems = checkDevices(
        entry,
        host.name,
        this.inputs.placementFacts.pci.mappings,
        this.deviceUses,
      );
      return problems.length > 0 ? problems : locationOn(host, unplaced, this.inputs);
    });
    const locations = options.filter((option): option is Location => !Array.isArray(option));
    const location = best(locations, ({ host }) => [
      this.freeMemory(host) >= memory,
      -(this.poolSizes.get(`${pool}/${host.name}`) ?? 0),
      this.freeMemory(host),
    ]);
    // Report only the host with the fewest problems. The others would mostly repeat them.
    const refusals = options.filter((option) => Array.isArray(option));
    if (!location) return best(refusals, (problems) => [-problems.length]) ?? [];
    this.count(pool, location.host.name, memory);
    for (const mapping of entry.settings.pci)
      this.deviceUses.push({ mapping, host: location.host.name, user: name });
    return location;
  }

  private count(pool: string, host: string, memory: number): void {
    const key = `${pool}/${host}`;
    this.poolSizes.set(key, (this.poolSizes.get(key) ?? 0) + 1);
    this.memoryAdded.set(host, (this.memoryAdded.get(host) ?? 0) + memory);
  }

  private freeMemory(host: Host): number {
    return host.memoryBytes - host.usedMemoryBytes - (this.memoryAdded.get(host.name) ?? 0);
  }

  private hostsFor({ entry }: Machine): Host[] | Problem {
    const hosts = this.inputs.observed.resources.hosts.toSorted((a, b) =>
      a.name.localeCompare(b.name),
    );
    const online = hosts.filter((host) => host.online);
    if (entry.hosts) return amongListed(entry, entry.hosts, hosts);
    const wanted = online.filter((host) => host.name === (entry.host ?? host.name));
    if (wanted.length > 0) return wanted;
    const isLost = this.inputs.observed.lostHosts?.hosts.some(({ host }) => host === entry.host);
    if (isLost && online.length > 0) return online;
    if (entry.host === undefined)
      return error(entry.path, 'No host is online. Try again when a host is online.');
    const exists = hosts.some((host) => host.name === entry.host);
    const fault = exists
      ? `The host ${entry.host} is offline.`
      : `There is no host "${entry.host}".`;
    const names = online.map((host) => host.name);
    const problem = error([...entry.path, 'host'], `${fault} Use ${listInWords(names, 'or')}.`);
    return offering(problem, entry.host, names);
  }
}

export function placeMachines(
  inputs: PlacementInputs,
  unplacedMachines: UnplacedMachine[],
): { placements: Placement[]; problems: Problem[] } {
  const placer = new Placer(inputs);
  // Machines that name their hosts go first, so that the others are spread around them.
  const isFree = ({ machine: { entry } }: UnplacedMachine): number =>
    Number(entry.host === undefined) + Number(entry.host === undefined && !entry.hosts);
  const inOrder = unplacedMachines.toSorted((a, b) => isFree(a) - isFree(b));
  const locations = new Map(inOrder.map((unplaced) => [unplaced, placer.place(unplaced)]));

  const placements: Placement[] = [];
  const problems: Problem[] = [];
  const freeVmids = [...inputs.placementFacts.vmids.free];
  for (const unplaced of unplacedMachines) {
    const location = locations.get(unplaced) ?? [];
    const vmid = unplaced.machine.entry.vmid ?? freeVmids.shift();
    if (Array.isArray(location)) problems.push(...location);
    else if (vmid !== undefined) placements.push({ ...unplaced, ...location, vmid });
  }
  return { placements, problems };
}

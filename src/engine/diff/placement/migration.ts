/** Finds a target host for each machine, allowing for the capacity that earlier moves use. */
import { drivesOf } from '../../../machines/drives';
import type { Host } from '../../../proxmox/cluster';
import { parseProperties } from '../../../proxmox/properties';
import { best, groupBy, sumOf } from '../../../support/collections';
import { formatBytes, GIB, MIB } from '../../../support/format';
import type { MatchedMachine, ObservedMachine } from '../../model/machines';
import { isContainerNode, type Move, type Stay } from '../../model/hostMaintenance';
import type { ClusterState } from '../../observe/clusterState';
import type { GuestFacts, MigrationFacts } from '../../observe/migration';
import { localVolumesOf, storageOf, whyItRestarts, whyItStays } from './mobility';
import { freeBytes } from './storageChoice';

const HOST_RESERVE = 2 * GIB;

interface Mover {
  machine: ObservedMachine;
  facts: GuestFacts;
}

function memoryOf({ machine, facts }: Mover): number {
  const { current } = parseProperties(facts.config.memory ?? '', 'current');
  return (Number(current) || machine.record.settings.memoryMiB) * MIB;
}

export class MigrationPlanner {
  private readonly arrivals: (Mover & { target: string })[] = [];

  constructor(
    private readonly state: ClusterState,
    private readonly facts: MigrationFacts,
    private readonly pool: string | undefined,
  ) {}

  /** The machine's host after the moves planned so far. */
  hostOf({ ref }: ObservedMachine): string {
    return this.arrivals.find(({ machine }) => machine.ref.vmid === ref.vmid)?.target ?? ref.host;
  }

  route(desired: MatchedMachine, hosts: Host[]): Move | Stay {
    const machine = desired.existing;
    const { ref, record } = machine;
    const facts = this.facts.guests.get(ref.vmid);
    if (hosts.length === 0) return { desired, reason: 'no other host is in service' };
    if (!this.state.permissions.has('VM.Migrate', `/vms/${ref.vmid}`, this.pool))
      return { desired, reason: 'the Proxmox user or token lacks VM.Migrate' };
    if (!facts || 'fault' in facts)
      return {
        desired,
        reason: `Proxmox did not report whether it can be migrated: ${facts?.fault.replace(/\.$/, '')}`,
      };
    const reason = whyItStays(machine, facts, this.state.resources.storages);
    if (reason) return { desired, reason };

    const mover = { machine, facts };
    const refusals = hosts.map((host) => this.whyNot(mover, host));
    const restartReason = (host: Host): string | undefined =>
      whyItRestarts(machine, facts, host.name, this.facts.cpuModels);
    const willing = hosts.filter((_, index) => !refusals[index]);
    const host = best(willing, (one) => [
      !restartReason(one),
      -this.poolSizeOn(one, record.pool),
      this.freeMemory(one),
    ]);
    if (!host) return { desired, reason: refusals.join(', and ') };

    this.arrivals.push({ ...mover, target: host.name });
    const ssh = this.facts.hosts.get(host.name)?.ssh;
    const isPrepared = ssh !== undefined && 'kernel' in ssh && ssh.kernel === 'prepared';
    const preparesHost = isContainerNode(record) && !isPrepared;
    return { desired, target: host.name, restartReason: restartReason(host), preparesHost };
  }

  private poolSizeOn({ name }: Host, pool: string): number {
    return this.state.machines.filter(
      (one) => one.record.pool === pool && this.hostOf(one) === name,
    ).length;
  }

  /** The ZFS cache is reported as used memory, but ZFS releases it when guests need it. */
  private freeMemory(host: Host): number {
    const running = this.state.resources.guests.filter(
      (guest) => guest.host === host.name && guest.status !== 'stopped' && !guest.template,
    );
    const promised = HOST_RESERVE + sumOf(running, (guest) => guest.memoryBytes);
    const arriving = this.arrivals.filter(({ target }) => target === host.name);
    return host.memoryBytes - Math.min(host.usedMemoryBytes, promised) - sumOf(arriving, memoryOf);
  }

  private whyNot(mover: Mover, host: Host): string | undefined {
    const fault =
      this.hostFault(mover, host.name) ??
      this.storageFault(mover, host.name) ??
      this.proxmoxFault(mover, host.name) ??
      this.capacityFault(mover, host);
    return fault && `${host.name} ${fault}`;
  }

  private hostFault({ machine: { ref, record }, facts }: Mover, host: string): string | undefined {
    const target = this.facts.hosts.get(host);
    if (!target || target.fault) return 'could not be read';
    if ((target.architecture ?? 'amd64') !== record.settings.arch)
      return `is not known to be an ${record.settings.arch} host`;
    if (isContainerNode(record) && target.ssh && 'fault' in target.ssh)
      return 'cannot be prepared for the container without root SSH';
    // Proxmox notices a missing bridge only when it starts the guest on the target host.
    const visible = this.facts.hosts.get(ref.host)?.bridges ?? [];
    const missing = Object.entries(facts.config)
      .flatMap(([key, value]) =>
        /^net\d+$/.test(key) ? (parseProperties(value).bridge ?? []) : [],
      )
      .find((bridge) => visible.includes(bridge) && !target.bridges.includes(bridge));
    return missing && `has no bridge ${missing}`;
  }

  private storageFault({ facts }: Mover, host: string): string | undefined {
    const { storages } = this.state.resources;
    const missing = drivesOf(facts.config).find(({ storage }) => {
      const seen = storages.filter(({ name }) => name === storage);
      return seen.length > 0 && !seen.some((one) => one.host === host && one.available);
    });
    return missing && `lacks the storage ${missing.storage}`;
  }

  private proxmoxFault({ machine, facts }: Mover, host: string): string | undefined {
    const { allowedHosts, replicas } = facts;
    if (allowedHosts && !allowedHosts.includes(host)) return 'is not a target that Proxmox allows';
    const needsReplica = machine.ref.type === 'qemu' && replicas.length > 0;
    return needsReplica && !replicas.includes(host) ? 'has no replica of the VM' : undefined;
  }

  private capacityFault(mover: Mover, host: Host): string | undefined {
    const { ref, record } = mover.machine;
    if (!host.memoryBytes) return 'does not show its free memory without Sys.Audit';
    if (ref.type === 'qemu' && record.settings.cpu > host.cpus) return 'has too few CPUs';
    const free = Math.max(0, this.freeMemory(host));
    if (memoryOf(mover) > free) return `has only ${formatBytes(free)} of memory free`;

    // A copy of a thin-provisioned disk may use its full size.
    const { storages } = this.state.resources;
    const arriving = [mover, ...this.arrivals.filter(({ target }) => target === host.name)];
    const volumes = arriving.flatMap(({ machine, facts }) =>
      localVolumesOf(machine, facts, storages),
    );
    for (const [name, group] of groupBy(volumes, storageOf)) {
      const storage = storages.find((one) => one.name === name && one.host === host.name);
      if (storage && sumOf(group, ({ sizeBytes }) => sizeBytes) > freeBytes(storage))
        return `has only ${formatBytes(freeBytes(storage))} free on ${name}`;
    }
    return undefined;
  }
}

/** What a cluster records about the hosts that were given up. */
import type { LostHosts, MachineRecord } from '../../machines/record';
import type { Guest } from '../../proxmox/cluster';
import type { LostMachine } from '../../spec/assign';
import { best } from '../../support/collections';

export type LostHost = LostHosts['hosts'][number];

export function generationOf({ lostHosts }: MachineRecord): number {
  return lostHosts?.generation ?? 0;
}

export function lostHostsIn(records: MachineRecord[]): LostHosts | undefined {
  return best(records, (record) => [generationOf(record)])?.lostHosts;
}

/** A new machine that reuses a freed VMID has a later generation. */
export function isGivenUp(record: MachineRecord, lost: LostHosts | undefined): boolean {
  return (lost?.hosts ?? []).some(({ vmids, generation }) => {
    return vmids.includes(record.vmid) && generationOf(record) < generation;
  });
}

export function isOnLostHost({ vmid, host }: Guest, lost: LostHosts | undefined): boolean {
  return (lost?.hosts ?? []).some((one) => one.host === host && one.vmids.includes(vmid));
}

export function lostMachinesOf(lost: LostHosts | undefined): (LostMachine & { pool: string })[] {
  return (lost?.hosts ?? []).flatMap(({ host, vmids, machines }) => {
    return machines.map((machine) => ({ ...machine, host, vmids }));
  });
}

export function withHosts(
  lost: LostHosts | undefined,
  hosts: (Omit<LostHost, 'generation'> & { generation?: number })[],
): LostHosts {
  const generation = (lost?.generation ?? 0) + 1;
  return { ...lost, generation, hosts: hosts.map((host) => ({ generation, ...host }) as LostHost) };
}

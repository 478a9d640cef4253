/** The addresses that a spec claims for its cluster, and that the cluster does not have yet. */
import { metallb } from '../../addons/metallb';
import type { MachineRecord } from '../../machines/record';
import {
  bitsOf,
  familyOf,
  isIpv4,
  isIpv6,
  subtractBlock,
  withoutPrefix,
} from '../../spec/addresses';
import type { ClusterSpec, Machine, SpecPath } from '../../spec/model';
import { familyPath } from '../../spec/networks';
import { furtherAddresses, nodeAddresses } from '../../spec/nics';

export interface Claim {
  /** One address, a subnet or a range. */
  block: string;
  /** A machine's name, or "the API". Absent for a MetalLB pool. */
  user?: string;
  /** The MAC address of an extra NIC, which is claimed too. */
  mac?: string;
  /** The MetalLB pool as written in the spec. `block` is the part of it that is new. */
  pool?: string;
  path: SpecPath;
}

export function poolsOf({ addons }: ClusterSpec): string[] {
  return addons.metallb?.addresses ?? [];
}

/** Whether MetalLB was installed through this control plane with exactly these pools. */
export function hasInstalledPools(record: MachineRecord, pools: string[]): boolean {
  const { name, digest } = metallb(pools);
  return record.addons?.[name] === digest;
}

/** Older records have only a digest of the pools. */
export function hasUnrecordedPools(record: MachineRecord): boolean {
  return record.addons?.[metallb([]).name] !== undefined && record.addressPools === undefined;
}

function rangePath(network: string | undefined, address: string): SpecPath {
  return [...familyPath(network, familyOf(address)), 'addresses'];
}

function machineClaims(records: MachineRecord[], newMachines: Machine[]): Claim[] {
  // A replacement inherits the addresses of the machine that it replaces.
  const inherited = records.flatMap(({ dhcp, address, ipv6 }) =>
    nodeAddresses({ address: dhcp ? dhcp.address : address, ipv6 }),
  );
  return newMachines.flatMap((machine) =>
    nodeAddresses(machine)
      .filter((block) => !inherited.includes(block))
      .map((block) => {
        const { address, path, settings } = machine.entry;
        const origin =
          block === address ? [...path, 'address'] : rangePath(settings.network, block);
        return { block, user: machine.name, path: origin };
      }),
  );
}

/** The claims of new machines, and of machines that gain a NIC. */
function nicClaims(records: MachineRecord[], machines: Machine[]): Claim[] {
  const held = new Set(records.flatMap(furtherAddresses));
  return machines.flatMap(({ name, nics = [] }) =>
    nics.flatMap(({ addresses, mac, network }) =>
      addresses
        .map(withoutPrefix)
        .filter((block) => !held.has(block))
        .map((block, index) => {
          const path = rangePath(network, block);
          return { block, mac: index === 0 ? mac : undefined, user: name, path };
        }),
    ),
  );
}

function apiClaims({ api }: ClusterSpec, records: MachineRecord[]): Claim[] {
  // An external load balancer already has its address, and several clusters may share it.
  if (!api.address || api.external) return [];
  const isHeld = records.some(({ cluster, pendingApiAddress }) => {
    const held = cluster.balancer === 'external' ? undefined : cluster.apiAddress;
    return [held, pendingApiAddress].includes(api.address);
  });
  return isHeld ? [] : [{ block: api.address, user: 'the API', path: ['api', 'address'] }];
}

function poolClaims(spec: ClusterSpec, records: MachineRecord[]): Claim[] {
  const pools = poolsOf(spec);
  if (records.some((record) => hasInstalledPools(record, pools))) return [];
  const held = records.flatMap(({ addressPools = [] }) => addressPools).filter(isBlock);
  return pools.flatMap((pool, index) => {
    let blocks = [pool];
    for (const own of held) blocks = blocks.flatMap((block) => subtractBlock(block, own));
    return blocks.map((block) => ({
      block,
      pool,
      path: ['addons', 'metallb', 'addresses', index],
    }));
  });
}

export function newClaims(
  spec: ClusterSpec,
  machines: { record: MachineRecord }[],
  newMachines: Machine[],
  assigned: Machine[],
): Claim[] {
  const records = machines.map(({ record }) => record);
  return [
    ...machineClaims(records, newMachines),
    ...nicClaims(records, assigned),
    ...apiClaims(spec, records),
    ...poolClaims(spec, records),
  ];
}

/** Anyone who may edit a guest's notes can write anything into its record. */
export function isBlock(text: string): boolean {
  const [, first = '', last = first, prefix = 0] =
    /^([^/-]+)(?:-([^/-]+)|\/(0|[1-9]\d*))?$/.exec(text) ?? [];
  const isOneFamily = [first, last].every(isIpv4) || [first, last].every(isIpv6);
  return isOneFamily && Number(prefix) <= bitsOf(first);
}

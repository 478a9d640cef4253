/** The distributions and sizes that New Cluster offers. */
import type { Descriptor } from '../../distributions/descriptor';
import { descriptors } from '../../distributions/descriptors';
import type { Host } from '../../proxmox/cluster';
import { defaultSize } from '../../spec/defaults';
import type { Role } from '../../spec/model';
import { sumOf } from '../../support/collections';
import { formatBytes, GIB, MIB, plural } from '../../support/format';

export const DISTRIBUTIONS = descriptors.filter(({ summary }) => summary);

export interface Shape {
  title: string;
  controlPlanes: number;
  workers: number;
  balancers: number;
  /** Machines that exist only while the cluster is installed. */
  bootstraps: number;
}

export interface Size extends Shape {
  /** Absent when the distribution's own defaults apply. */
  memoryGiB?: number;
  description: string;
}

const SHAPES = [
  { title: 'Highly available', controlPlanes: 3, workers: 2 },
  { title: 'Small', controlPlanes: 1, workers: 2 },
  { title: 'Single node', controlPlanes: 1, workers: 0 },
];
const USUAL_MEMORY_GIB = 4;
const LEAST_MEMORY_GIB = 2;

export function rolesIn({ controlPlanes, workers, balancers, bootstraps }: Shape): Role[] {
  const times = (count: number, role: Role): Role[] => Array<Role>(count).fill(role);
  return [
    ...times(controlPlanes, 'control-plane'),
    ...times(bootstraps, 'bootstrap'),
    ...times(workers, 'worker'),
    ...times(balancers, 'balancer'),
  ];
}

/** Places each machine where the most memory is free. A host with unreadable memory always fits. */
function hasRoom(hosts: Host[], machineBytes: number[]): boolean {
  const free = hosts.map(({ memoryBytes, usedMemoryBytes }) => {
    return memoryBytes ? memoryBytes - usedMemoryBytes : Infinity;
  });
  return machineBytes.every((bytes) => {
    const most = Math.max(...free);
    free[free.indexOf(most)] = most - bytes;
    return most >= bytes;
  });
}

function sizeOn(
  hosts: Host[],
  descriptor: Descriptor,
  shape: Shape,
): { size: Size; suits: boolean } {
  const { controlPlanes, workers, balancers, bootstraps } = shape;
  const bytesWith = (gib: number | undefined): number[] =>
    rolesIn(shape).map((role) => (gib ? gib * GIB : defaultSize(descriptor, role).memoryMiB * MIB));
  const chosen = hasRoom(hosts, bytesWith(USUAL_MEMORY_GIB)) ? USUAL_MEMORY_GIB : LEAST_MEMORY_GIB;
  const memoryGiB = descriptor.nodes.defaultsToMinimum ? undefined : chosen;
  const fits = hasRoom(hosts, bytesWith(memoryGiB));
  const isSpread = hosts.length >= controlPlanes;
  const memory = formatBytes(sumOf(bytesWith(memoryGiB), (bytes) => bytes));
  const facts = [
    plural(controlPlanes, 'control plane'),
    workers > 0 && plural(workers, 'worker'),
    balancers > 0 && plural(balancers, 'load balancer'),
    `${memory} of memory${bootstraps > 0 ? ' while it installs' : ''}`,
    !fits && 'more than the hosts have free',
    !isSpread && `but on only ${plural(hosts.length, 'host')}`,
  ];
  const description = facts.filter(Boolean).join(', ');
  return { size: { ...shape, memoryGiB, description }, suits: isSpread && fits };
}

/** The largest size that suits the hosts comes first. Unsuitable sizes come last. */
export function sizesFor(hosts: Host[], descriptor: Descriptor): Size[] {
  const online = hosts.filter((host) => host.online);
  const sizes = SHAPES.map((nodes) => {
    // One load balancer would be a single point of failure for a highly available cluster.
    const balancers = descriptor.newSpecNeeds?.balancer ? Math.min(nodes.controlPlanes, 2) : 0;
    const bootstraps = descriptor.bootstrapKey ? 1 : 0;
    return sizeOn(online, descriptor, { ...nodes, balancers, bootstraps });
  });
  const unsuited = sizes.filter(({ suits }) => !suits).reverse();
  return [...sizes.filter(({ suits }) => suits), ...unsuited].map(({ size }) => size);
}

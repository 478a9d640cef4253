/** What New Cluster offers. */
import { descriptors } from '../../distributions/descriptors';
import type { Host } from '../../proxmox/cluster';
import { sumOf } from '../../support/collections';
import { formatBytes, GIB, plural } from '../../support/format';

export const DISTRIBUTIONS = descriptors.flatMap(({ name, summary }) =>
  summary ? { name, description: summary } : [],
);

export interface Shape {
  title: string;
  controlPlanes: number;
  workers: number;
}

export interface Size extends Shape {
  memoryGiB: number;
  description: string;
}

const SHAPES: Shape[] = [
  { title: 'Highly available', controlPlanes: 3, workers: 2 },
  { title: 'Small', controlPlanes: 1, workers: 2 },
  { title: 'Single machine', controlPlanes: 1, workers: 0 },
];
const USUAL_MEMORY_GIB = 4;
const LEAST_MEMORY_GIB = 2;

/** A host whose memory may not be read is taken to have room. */
function hasRoom(hosts: Host[], machines: number, memoryGiB: number): boolean {
  const places = sumOf(hosts, ({ memoryBytes, usedMemoryBytes }) => {
    return memoryBytes ? Math.floor((memoryBytes - usedMemoryBytes) / GIB / memoryGiB) : machines;
  });
  return places >= machines;
}

function sizeOn(hosts: Host[], shape: Shape): { size: Size; suits: boolean } {
  const { controlPlanes, workers } = shape;
  const machines = controlPlanes + workers;
  const fitting = [USUAL_MEMORY_GIB, LEAST_MEMORY_GIB].find((gib) => hasRoom(hosts, machines, gib));
  const memoryGiB = fitting ?? LEAST_MEMORY_GIB;
  const isSpread = hosts.length >= controlPlanes;
  const facts = [
    plural(controlPlanes, 'control plane'),
    workers > 0 && plural(workers, 'worker'),
    `${formatBytes(machines * memoryGiB * GIB)} of memory`,
    !fitting && 'more than is free',
    !isSpread && `but on ${plural(hosts.length, 'host')} only`,
  ];
  const description = facts.filter(Boolean).join(', ');
  return { size: { ...shape, memoryGiB, description }, suits: isSpread && fitting !== undefined };
}

/** The largest that suits the hosts comes first, and those that do not suit them last. */
export function sizesFor(hosts: Host[]): Size[] {
  const online = hosts.filter((host) => host.online);
  const sizes = SHAPES.map((shape) => sizeOn(online, shape));
  const unsuited = sizes.filter(({ suits }) => !suits).reverse();
  return [...sizes.filter(({ suits }) => suits), ...unsuited].map(({ size }) => size);
}

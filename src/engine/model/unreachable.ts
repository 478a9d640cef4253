/** Identifies machines on offline hosts, whose records are unreadable, from the others. */
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { LostHosts } from '../../machines/record';
import type { Guest } from '../../proxmox/cluster';
import { derivedMac } from '../../spec/allocate';
import type { Assignment } from '../../spec/assign';
import { POOL_NAMES, roleOfPool, runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec } from '../../spec/model';
import { best } from '../../support/collections';
import { assignWith } from './assignment';
import { lostMachinesOf } from './lostHosts';
import type { ObservedMachine, UnreachableMachine } from './machines';

interface Evidence {
  machines: ObservedMachine[];
  /** The guests on offline hosts that look like the cluster's. */
  guests: Guest[];
  nodes?: KubernetesNode[];
  lostHosts?: LostHosts;
}

function namesOutOfSight(
  spec: ClusterSpec,
  { machines, guests, nodes = [], lostHosts }: Evidence,
): string[] {
  const records = machines.map(({ record }) => record);
  const names = new Set([
    ...guests.flatMap(({ name }) => name ?? []),
    ...records.flatMap(({ stage, peers = [] }) => (stage === 'created' ? [] : peers)),
    ...records.flatMap(({ services = [] }) => services.map(({ name }) => name)),
    ...nodes.filter(({ owner }) => owner === spec.name).map(({ name }) => name),
  ]);
  for (const { name } of [...records, ...lostMachinesOf(lostHosts)]) names.delete(name);
  return [...names];
}

function describe(
  spec: ClusterSpec,
  name: string,
  { machines, guests, nodes }: Evidence,
): UnreachableMachine {
  const pool = spec.pools.find(({ entries }) => entries.some((entry) => entry.name === name));
  const entry = pool?.entries.find((one) => one.name === name);
  const isPeer = machines.some(({ record }) => record.peers?.includes(name));
  const service = machines
    .flatMap(({ record }) => record.services ?? [])
    .find((one) => one.name === name);
  const named =
    service?.pool ?? pool?.name ?? name.slice(spec.name.length + 1).replace(/-\d+$/, '');
  const poolName = isPeer ? POOL_NAMES['control-plane'] : named;
  const hosts = new Set(guests.map(({ host }) => host));
  return {
    name,
    pool: poolName,
    role: roleOfPool(poolName),
    address:
      nodes?.find((node) => node.name === name)?.address ?? service?.address ?? entry?.address,
    mac: service?.mac ?? entry?.mac ?? derivedMac(spec.name, name),
    host:
      guests.find((guest) => guest.name === name)?.host ??
      (hosts.size === 1 ? [...hosts][0] : undefined),
  };
}

/** Guesses each machine's spec entry. Its record is unreadable, and its host may have changed. */
function pairWithEntries(
  named: UnreachableMachine[],
  { machines, surplus }: Assignment,
  { guests, lostHosts }: Evidence,
): UnreachableMachine[] {
  const gone = [...guests, ...(lostHosts?.hosts ?? [])].map(({ host }) => host);
  const free = machines.filter(({ existingName, entry }) => !existingName && !entry.name);
  return named.map((one) => {
    if (!surplus.some(({ name }) => name === one.name)) return one;
    const inPool = free.filter(({ pool }) => pool === one.pool);
    const paired = best(inPool, ({ entry }) => [gone.includes(entry.host ?? '')]);
    if (!paired) return one;
    free.splice(free.indexOf(paired), 1);
    const { host: requestedHost, vmid, mac = one.mac, address } = paired.entry;
    return { ...one, requestedHost, vmid, mac, address: one.address ?? address };
  });
}

/** Prefers to list too many, so that no machine on an offline host is treated as missing. */
export function unreachableMachines(spec: ClusterSpec, evidence: Evidence): UnreachableMachine[] {
  const { machines, guests, lostHosts } = evidence;
  const assign = (unreachable: UnreachableMachine[]): Assignment =>
    assignWith(spec, machines, { unreachable, lostHosts });
  const described = namesOutOfSight(spec, evidence).map((name) => describe(spec, name, evidence));
  const named = pairWithEntries(described, assign(described), evidence);
  // Proxmox lists a guest's name for only a few minutes after its host goes offline.
  const unnamed = guests.length - named.length;
  if (unnamed <= 0) return named;

  const hasPeers = machines.some(({ record }) => record.peers && record.stage !== 'created');
  const missing = assign(named).machines.filter(
    ({ existingName, role }) => !existingName && !(hasPeers && role === 'control-plane'),
  );
  const services = missing.filter(({ role }) => !runsKubernetes(role));
  const guessed = (services.length >= unnamed ? services : missing).map(
    ({ name, pool, role, mac, entry }) => {
      const { host, vmid, address } = entry;
      return { name, pool, role, mac, vmid, address, requestedHost: host, host };
    },
  );
  return [...named, ...guessed];
}

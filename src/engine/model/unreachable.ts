/** The record of a machine on an offline host cannot be read, so the rest of the cluster tells who it is. */
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { LostHosts } from '../../machines/record';
import type { Guest } from '../../proxmox/cluster';
import { derivedMac } from '../../spec/allocate';
import { POOL_NAMES, roleOfPool, runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec } from '../../spec/model';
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
  const named = pool?.name ?? name.slice(spec.name.length + 1).replace(/-\d+$/, '');
  const poolName = isPeer ? POOL_NAMES['control-plane'] : named;
  const hosts = new Set(guests.map(({ host }) => host));
  return {
    name,
    pool: poolName,
    role: roleOfPool(poolName),
    address: nodes?.find((node) => node.name === name)?.address ?? entry?.address,
    mac: entry?.mac ?? derivedMac(spec.name, name),
    host:
      guests.find((guest) => guest.name === name)?.host ??
      (hosts.size === 1 ? [...hosts][0] : undefined),
  };
}

/** It errs towards too many: a machine that may be on an offline host is never taken for missing. */
export function unreachableMachines(spec: ClusterSpec, evidence: Evidence): UnreachableMachine[] {
  const { machines, guests, lostHosts } = evidence;
  const named = namesOutOfSight(spec, evidence).map((name) => describe(spec, name, evidence));
  const all = assignWith(spec, machines, { unreachable: named, lostHosts });
  const missing = all.machines.filter(({ existingName }) => !existingName);
  const isUnmatched = ({ name }: UnreachableMachine): boolean =>
    all.surplus.some((one) => one.name === name);

  // Balancers and databases have no Node, and a name is listed for only minutes after its host went.
  const unnamed = guests.length - named.length;
  const services = missing.filter(({ role }) => !runsKubernetes(role));
  const candidates = services.length >= unnamed ? services : missing;
  const guessed = missing.filter((machine) => {
    const mayBeNamed = named.some((one) => one.pool === machine.pool && isUnmatched(one));
    return mayBeNamed || (unnamed > 0 && candidates.includes(machine));
  });
  return [
    ...named.map((one) => {
      const { address, prefix } =
        all.machines.find(({ existingName }) => existingName === one.name) ?? one;
      return { ...one, address, prefix };
    }),
    ...guessed.map(({ name, pool, role, address, prefix, mac, entry }) => {
      return { name, pool, role, address, prefix, mac, host: entry.host };
    }),
  ];
}

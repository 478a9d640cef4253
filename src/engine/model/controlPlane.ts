/** Quorum arithmetic: etcd works only while more than half of its members do. */
import { datastoreKind } from '../../services/datastore';
import type { ClusterSpec } from '../../spec/model';
import { foreignMembers, foreignNamesake } from './foreign';
import { namesOfMachines, stageOf, type ClusterScope, type ObservedMachine } from './machines';

export function isJoinedControlPlane({ record }: Pick<ObservedMachine, 'record'>): boolean {
  return record.role === 'control-plane' && record.stage !== 'created';
}

/** With a database instead of etcd, one control plane is enough. */
export function hasQuorumWith(spec: ClusterSpec, working: number, members: number): boolean {
  return datastoreKind(spec) ? working > 0 : working > members / 2;
}

/** The arguments count only Slipway's control planes. This adds the foreign etcd members. */
export function isQuorum(scope: ClusterScope, working: number, members: number): boolean {
  const foreign = foreignMembers(scope.foreign?.nodes);
  return hasQuorumWith(scope.cluster.spec, working + foreign.working, members + foreign.members);
}

/** The control planes that another's record lists, but that are missing from Proxmox. */
export function absentPeers(scope: ClusterScope): string[] {
  const joined = scope.desiredMachines.filter((desired) => stageOf(desired) !== 'created');
  const peers = joined.flatMap((desired) => desired.existing?.record.peers ?? []);
  const present = namesOfMachines(scope);
  return [...new Set(peers)].filter((name) => !present.includes(name));
}

/** A peer is recorded before it joins. If a foreign node has its name, it never joined. */
export function lostControlPlanes(scope: ClusterScope): string[] {
  return absentPeers(scope).filter((name) => {
    const wanted = scope.desiredMachines.find(({ machine }) => machine.name === name);
    return !foreignNamesake(scope.foreign?.nodes, wanted?.machine ?? { name });
  });
}

/** The control planes that are down and that this run will not repair. */
export function downControlPlanes({ untouched }: ClusterScope): string[] {
  return untouched
    .filter(({ role, isDown }) => role === 'control-plane' && isDown)
    .map(({ name }) => name);
}

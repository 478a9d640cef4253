/** etcd works only while more than half of its members do. */
import { datastoreKind } from '../../services/datastore';
import type { ClusterSpec } from '../../spec/model';
import { foreignMembers, foreignNamesake } from './foreign';
import { namesOfMachines, stageOf, type ClusterScope, type ObservedMachine } from './machines';

export function isJoinedControlPlane({ record }: Pick<ObservedMachine, 'record'>): boolean {
  return record.role === 'control-plane' && record.stage !== 'created';
}

/** With a database in place of etcd, one control plane is enough. */
export function hasQuorumWith(spec: ClusterSpec, working: number, members: number): boolean {
  return datastoreKind(spec) ? working > 0 : working > members / 2;
}

/** The numbers are of our own control planes. Members that were made elsewhere are added. */
export function isQuorum(scope: ClusterScope, working: number, members: number): boolean {
  const foreign = foreignMembers(scope.foreign?.nodes);
  return hasQuorumWith(scope.cluster.spec, working + foreign.working, members + foreign.members);
}

/** Those that another control plane's record names, and that Proxmox does not have. */
export function absentPeers(scope: ClusterScope): string[] {
  const joined = scope.desiredMachines.filter((desired) => stageOf(desired) !== 'created');
  const peers = joined.flatMap((desired) => desired.existing?.record.peers ?? []);
  const present = namesOfMachines(scope);
  return [...new Set(peers)].filter((name) => !present.includes(name));
}

/** A record names a peer before it joins, which it never does if a node from elsewhere has its name. */
export function lostControlPlanes(scope: ClusterScope): string[] {
  return absentPeers(scope).filter((name) => {
    const wanted = scope.desiredMachines.find(({ machine }) => machine.name === name);
    return !foreignNamesake(scope.foreign?.nodes, wanted?.machine ?? { name });
  });
}

/** The members that do not work and that this run will not repair. */
export function downControlPlanes({ untouched }: ClusterScope): string[] {
  return untouched
    .filter(({ role, isDown }) => role === 'control-plane' && isDown)
    .map(({ name }) => name);
}

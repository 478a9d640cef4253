import { API_PORT } from '../../distributions/apiServer';
import type { Clientele, Peer } from '../../services/service';
import { inRole, type Blueprint, type Member } from './members';

/** Whom a balancer or a database is to serve. */
export function clienteleOf<M extends Pick<Member, 'machine'>>(
  blueprint: Pick<Blueprint, 'cluster' | 'distribution'> & { members: M[] },
  member: M,
  addressOf: (member: M) => string,
): Clientele {
  const peerOf = (other: M): Peer => ({ name: other.machine.name, address: addressOf(other) });
  const inOrder = (members: M[]): Peer[] =>
    members.map(peerOf).sort((a, b) => (a.name < b.name ? -1 : 1));
  const { address, routerId } = blueprint.cluster.spec.api;
  const machines = blueprint.members.map(({ machine }) => machine);
  return {
    needs: blueprint.distribution.networkServices?.needs(blueprint.cluster.spec, machines),
    self: peerOf(member),
    siblings: inOrder(inRole(blueprint, member.machine.role).filter((other) => other !== member)),
    controlPlanes: inOrder(inRole(blueprint, 'control-plane')),
    api: { address, routerId, port: API_PORT, healthPath: blueprint.distribution.healthPath },
  };
}

import { API_PORT } from '../../distributions/apiServer';
import type { Backends, Peer } from '../../services/service';
import { inRole, type ClusterScope, type DesiredMachine } from './machines';

/** The machines that a load balancer or a database must serve. */
export function backendsOf<M extends Pick<DesiredMachine, 'machine'>>(
  scope: Pick<ClusterScope, 'cluster' | 'distribution'> & { desiredMachines: M[] },
  desired: M,
  addressOf: (desired: M) => string,
): Backends {
  const peerOf = (other: M): Peer => ({ name: other.machine.name, address: addressOf(other) });
  const inOrder = (desiredMachines: M[]): Peer[] =>
    desiredMachines.map(peerOf).sort((a, b) => (a.name < b.name ? -1 : 1));
  const { address, routerId } = scope.cluster.spec.api;
  const machines = scope.desiredMachines.map(({ machine }) => machine);
  return {
    needs: scope.distribution.networkServices?.needs(scope.cluster.spec, machines),
    self: peerOf(desired),
    siblings: inOrder(inRole(scope, desired.machine.role).filter((other) => other !== desired)),
    controlPlanes: inOrder(inRole(scope, 'control-plane')),
    api: { address, routerId, port: API_PORT, healthPath: scope.distribution.healthPath },
  };
}

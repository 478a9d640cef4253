/** Notes on what the user must do or know, in addition to a plan's changes. */
import { API_PORT } from '../../distributions/apiServer';
import type { LostHost } from '../model/lostHosts';
import { inRole, knownAddress, type ClusterScope, type DesiredMachine } from '../model/machines';

function addressToExpect(desired: DesiredMachine): string {
  return knownAddress(desired) ?? desired.machine.address ?? 'its address from DHCP';
}

function backends(scope: ClusterScope): string {
  const { cluster, distribution } = scope;
  const rows = inRole(scope, 'control-plane').map(
    (desired) => `  ${desired.machine.name}  ${addressToExpect(desired)}:${API_PORT}`,
  );
  const check = distribution.healthPath
    ? ` Check their health with an HTTPS GET of ${distribution.healthPath}.`
    : '';
  const heading = `Your load balancer must forward TCP from ${cluster.spec.api.address}:${API_PORT} to these backends.${check}`;
  return [heading, ...rows].join('\n');
}

function reservations(desiredMachines: DesiredMachine[]): string {
  const rows = desiredMachines.map(
    ({ machine }) => `  ${machine.mac}  ${machine.address ?? '(any)'}  ${machine.name}`,
  );
  return ['Reserve these addresses on your DHCP server:', ...rows].join('\n');
}

export function notesOn(scope: ClusterScope): string[] {
  const { api, network, join } = scope.cluster.spec;
  const added = scope.desiredMachines.filter((desired) => !desired.existing);
  if (added.length === 0) return [];
  const addsControlPlane = added.some(({ machine }) => machine.role === 'control-plane');
  const notes: [boolean, () => string][] = [
    [
      api.external && addsControlPlane && !scope.distribution.networkServices,
      () => backends(scope),
    ],
    [network.dhcp, () => reservations(added)],
    [
      network.cni === 'none' && !join,
      () => 'With `cni: none`, nodes are NotReady until you install a CNI.',
    ],
    [
      added.some(({ system }) => system.type === 'lxc'),
      () => 'In containers, you log in as root, not as `ssh.user`.',
    ],
  ];
  const isNew = added.length === scope.desiredMachines.length;
  return [
    ...notes.filter(([applies]) => applies).map(([, text]) => text()),
    ...((isNew && scope.distribution.notes?.(scope.cluster)) || []),
  ];
}

export function notesOnLostHosts(scope: ClusterScope, lost: LostHost[]): string[] {
  const join = scope.joinTarget ? undefined : scope.cluster.spec.join;
  return lost.map(({ host }) => {
    const foreign = join
      ? ` Slipway has no credentials for the cluster at ${join.server}. Check in that cluster that the Nodes of those guests have stopped reporting, and delete the Nodes.`
      : '';
    return `If ${host} comes back, apply again to stop and delete its old guests.${foreign}`;
  });
}

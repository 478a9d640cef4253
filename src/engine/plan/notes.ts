/** What the user must do, or know, beside a plan's changes. */
import { API_PORT } from '../../distributions/apiServer';
import { inRole, knownAddress, type Blueprint, type Member } from './members';

function addressToExpect(member: Member): string {
  return knownAddress(member) ?? member.machine.address ?? 'its address from DHCP';
}

function backends(blueprint: Blueprint): string {
  const { cluster, distribution } = blueprint;
  const rows = inRole(blueprint, 'control-plane').map(
    (member) => `  ${member.machine.name}  ${addressToExpect(member)}:${API_PORT}`,
  );
  const check = distribution.healthPath
    ? ` Check them with an HTTPS GET of ${distribution.healthPath}.`
    : '';
  const heading = `Your load balancer must pass TCP from ${cluster.spec.api.address}:${API_PORT} to these backends.${check}`;
  return [heading, ...rows].join('\n');
}

function reservations(members: Member[]): string {
  const rows = members.map(
    ({ machine }) => `  ${machine.mac}  ${machine.address ?? '(any)'}  ${machine.name}`,
  );
  return ['Reserve these on your DHCP server:', ...rows].join('\n');
}

export function notesOn(blueprint: Blueprint): string[] {
  const { api, network, join } = blueprint.cluster.spec;
  const added = blueprint.members.filter((member) => !member.existing);
  if (added.length === 0) return [];
  const addsControlPlane = added.some(({ machine }) => machine.role === 'control-plane');
  const notes: [boolean, () => string][] = [
    [
      api.external && addsControlPlane && !blueprint.distribution.networkServices,
      () => backends(blueprint),
    ],
    [network.dhcp, () => reservations(added)],
    [
      network.cni === 'none' && !join,
      () => 'With `cni: none`, nodes are NotReady until you install a CNI.',
    ],
    [
      added.some(({ system }) => system.type === 'lxc'),
      () => 'In containers the login is root, not `ssh.user`.',
    ],
  ];
  const isNew = added.length === blueprint.members.length;
  return [
    ...notes.filter(([applies]) => applies).map(([, text]) => text()),
    ...((isNew && blueprint.distribution.notes?.(blueprint.cluster)) || []),
  ];
}

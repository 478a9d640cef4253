/** A machine that cannot be seen or read is never treated as deleted. */
import type { Problem } from '../../spec/model';
import type { ClusterState } from '../observe/clusterState';
import type { UnverifiedGuest } from '../observe/discovery';
import { problemsWith } from '../problems';

const { error } = problemsWith({ code: 'unverified-guest' });

function remedyFor({ guest, cause }: UnverifiedGuest): string {
  switch (cause) {
    case 'host-offline':
      return `Bring ${guest.host} back online first. If it is permanently lost, give it up with \`--lost-host ${guest.host}\`.`;
    case 'unreadable':
      return 'Check that guest in Proxmox, then try again.';
    case 'newer-record':
      return 'Update Slipway.';
    case 'no-record':
      return `Adopt it again with Adopt Machine or \`slipway adopt SPEC ${guest.name} ${guest.vmid}\`. If it is not a machine of this cluster, rename it and remove its \`slipway\` tags and record.`;
  }
}

export function describeUnverified(unverified: UnverifiedGuest): string {
  const { guest, reason } = unverified;
  const label = `Guest ${guest.vmid}${guest.name ? ` (${guest.name})` : ''} on ${guest.host}`;
  return `${label} looks like a machine of this cluster, but ${reason}. ${remedyFor(unverified)}`;
}

function duplicates({ machines }: ClusterState): Problem[] {
  return machines.flatMap((machine) => {
    const first = machines.find((other) => other.record.name === machine.record.name);
    if (!first || first === machine) return [];
    const vmids = `${first.ref.vmid} and ${machine.ref.vmid}`;
    return error(
      ['name'],
      `Guests ${vmids} are both recorded as ${machine.record.name}. Delete one of them in Proxmox.`,
    );
  });
}

export function checkVisibility(
  state: Pick<ClusterState, 'permissions' | 'unverified'>,
  pool: string | undefined,
): Problem[] {
  const { permissions } = state;
  if (permissions.isEmpty) {
    const message =
      'The Proxmox user or token has no privileges, so it cannot see anything. A token with privilege separation needs its own roles. Assign a role under Datacenter > Permissions.';
    return [error([], message)];
  }
  const paths = pool ? ['/vms', `/pool/${pool}`] : ['/vms'];
  if (!paths.some((path) => permissions.has('VM.Audit', path))) {
    const message = `The Proxmox user or token lacks VM.Audit on ${paths.join(' and on ')}, so it cannot see the cluster's machines. Grant VM.Audit, or set \`proxmox.pool\` to a pool on which that user or token has it.`;
    return [error([], message)];
  }
  return state.unverified.map((unverified) => error(['name'], describeUnverified(unverified)));
}

export function checkIdentities(state: ClusterState, pool: string | undefined): Problem[] {
  return [...checkVisibility(state, pool), ...duplicates(state)];
}

export function skippedAsOffline({ unverified }: ClusterState): string[] {
  return unverified
    .filter(({ cause }) => cause === 'host-offline')
    .map(({ guest }) => `Guest ${guest.vmid} is skipped, because ${guest.host} is offline.`);
}

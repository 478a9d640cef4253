/** A machine that cannot be seen or read is never taken for one that is gone. */
import type { Problem } from '../../spec/model';
import type { ClusterState } from '../observe/clusterState';
import type { UnverifiedGuest } from '../observe/discovery';
import { problemsWith } from '../problems';

const { error } = problemsWith({ code: 'unverified-guest' });

function remedyFor({ guest, cause }: UnverifiedGuest): string {
  switch (cause) {
    case 'host-offline':
      return `Bring ${guest.host} back first. If it is lost for good, give it up with \`--lost-host ${guest.host}\`.`;
    case 'unreadable':
      return 'Check that guest in Proxmox, then try again.';
    case 'newer-record':
      return 'Update Slipway.';
    case 'no-record':
      return `Take it back with Adopt Machine or \`slipway adopt SPEC ${guest.name} ${guest.vmid}\`. If it is not a machine of this cluster, rename it and remove its \`slipway\` tags and record.`;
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
      `Guests ${vmids} are both ${machine.record.name}. Delete one in Proxmox.`,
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
      'This login has no privileges, so Proxmox shows it nothing. A token with privilege separation needs roles of its own: give it one under Datacenter > Permissions.';
    return [error([], message)];
  }
  const paths = pool ? ['/vms', `/pool/${pool}`] : ['/vms'];
  if (!paths.some((path) => permissions.has('VM.Audit', path))) {
    const message = `This login lacks VM.Audit on ${paths.join(' and on ')}, so it cannot see the cluster's machines. Grant that, or set \`proxmox.pool\` to a pool on which it has it.`;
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
    .map(({ guest }) => `Guest ${guest.vmid} is left as it is, since ${guest.host} is offline.`);
}

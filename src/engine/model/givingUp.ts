/** Giving up lost hosts, and the conditions for doing so. */
import type { LostHosts } from '../../machines/record';
import type { Guest } from '../../proxmox/cluster';
import type { ClusterSpec, Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import { problemsWith } from '../problems';
import { hasQuorumWith, isJoinedControlPlane } from './controlPlane';
import { withHosts } from './lostHosts';
import type { ObservedMachine, OutOfReach, UnreachableMachine } from './machines';

const { error } = problemsWith({ code: 'lost-host' });

interface Evidence {
  spec: ClusterSpec;
  machines: ObservedMachine[];
  /** The guests on all offline hosts. */
  guests: Guest[];
  unreachable: UnreachableMachine[];
  /** The hosts to give up. */
  hosts: string[];
}

/** Why the reachable machines cannot run the cluster without the others. */
export function whyNotSelfSufficient(
  spec: ClusterSpec,
  machines: ObservedMachine[],
  unreachable: UnreachableMachine[],
): string | undefined {
  if (machines.length === 0) return `No machine of ${spec.name} is on an online host.`;
  if (spec.join) return undefined;
  const database = unreachable.find(({ role }) => role === 'database');
  if (database) return `${database.name} holds the cluster's data.`;
  const working = machines.filter(isJoinedControlPlane).length;
  if (working === 0) return `No control-plane node of ${spec.name} is on an online host.`;
  const members = working + unreachable.filter(({ role }) => role === 'control-plane').length;
  if (hasQuorumWith(spec, working, members)) return undefined;
  return `With only ${working} of ${members} control-plane nodes, etcd has no quorum.`;
}

/** `kubernetesFault` says why the Nodes could not be read. */
export function checkGivingUp(
  { spec, machines, guests, unreachable, hosts }: Evidence,
  kubernetesFault: string | undefined,
): Problem[] {
  const refusal = `${listInWords(hosts)} cannot be given up.`;
  const fault = whyNotSelfSufficient(spec, machines, unreachable);
  if (fault) {
    const remedy =
      'Restore the lost guests from a Proxmox backup and adopt them. Otherwise run `slipway restore` with --lost-host.';
    return [error([], `${refusal} ${fault} ${remedy}`)];
  }
  if (kubernetesFault && !spec.join) {
    const message = `${refusal} Slipway could not query Kubernetes to find out which nodes ran there. Start or repair the other control-plane nodes. ${kubernetesFault.replaceAll('\n', ' ')}`;
    return [error([], message)];
  }
  const others = [...new Set(guests.map(({ host }) => host))].filter(
    (host) => !hosts.includes(host),
  );
  if (others.length === 0 || unreachable.every(({ host }) => host)) return [];
  const message = `${refusal} Proxmox does not report which machines are there and which are on another offline host. Bring ${listInWords(others)} back online first, or give up ${listInWords(others)} too.`;
  return [error([], message)];
}

export function givingUp(
  { guests, unreachable, hosts }: Evidence,
  earlier: LostHosts | undefined,
): OutOfReach {
  const staying = unreachable.filter(
    ({ host }) => !hosts.includes(host ?? '') && guests.some((guest) => guest.host === host),
  );
  const lost = unreachable.filter((machine) => !staying.includes(machine));
  const added = hosts.map((host) => ({
    host,
    vmids: guests.filter((guest) => guest.host === host).map(({ vmid }) => vmid),
    // Each host lists every machine that may have been on it, so that none is forgotten too early.
    machines: lost
      .filter((machine) => machine.host === host || !hosts.includes(machine.host ?? ''))
      .map(({ name, pool, mac, address }) => ({ name, pool, mac, address })),
  }));
  return {
    unreachable: staying,
    lostHosts: withHosts(earlier, [...(earlier?.hosts ?? []), ...added]),
  };
}

/** The decision to give up hosts, and what must hold for it. */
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
  /** On all offline hosts. */
  guests: Guest[];
  unreachable: UnreachableMachine[];
  /** Those to give up. */
  hosts: string[];
}

/** Why the machines in sight cannot carry the cluster without the others. */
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
  if (working === 0) return `No control plane of ${spec.name} is on an online host.`;
  const members = working + unreachable.filter(({ role }) => role === 'control-plane').length;
  if (hasQuorumWith(spec, working, members)) return undefined;
  return `With ${working} of its ${members} control planes, etcd has no quorum.`;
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
      'Restore its guests from a Proxmox backup and adopt them. Otherwise run `slipway restore` with --lost-host.';
    return [error([], `${refusal} ${fault} ${remedy}`)];
  }
  if (kubernetesFault && !spec.join) {
    const message = `${refusal} Kubernetes must tell which nodes were there, and could not be asked. Start or repair the other control planes. ${kubernetesFault.replaceAll('\n', ' ')}`;
    return [error([], message)];
  }
  const others = [...new Set(guests.map(({ host }) => host))].filter(
    (host) => !hosts.includes(host),
  );
  if (others.length === 0 || unreachable.every(({ host }) => host)) return [];
  const message = `${refusal} Proxmox does not tell its machines from those on ${listInWords(others)}, which is offline too. Bring that back first, or give it up as well.`;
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
    // Each host keeps those that may have been on it, so that none is forgotten too early.
    machines: lost
      .filter((machine) => machine.host === host || !hosts.includes(machine.host ?? ''))
      .map(({ name, pool, mac, address }) => ({ name, pool, mac, address })),
  }));
  return {
    unreachable: staying,
    lostHosts: withHosts(earlier, [...(earlier?.hosts ?? []), ...added]),
  };
}

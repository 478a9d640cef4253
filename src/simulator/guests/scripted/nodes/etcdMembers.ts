import { createHash } from 'node:crypto';
import type { Cluster } from '../../kubeApi/cluster';
import { ProgramError } from '../shell/process';
import { runningSystems, type System } from '../system';

export function etcdMembersOf(cluster: Cluster): { id: bigint; name: string }[] {
  return [...cluster.etcdMembers.keys()].map((name) => {
    return { id: createHash('sha256').update(name).digest().readBigUInt64BE(), name };
  });
}

/** Like etcd, this refuses a removal that would leave the other members without a quorum. */
export function removeEtcdMember(cluster: Cluster, id: bigint): void {
  if (!cluster.hasQuorum) throw new ProgramError('etcdserver: request timed out');
  const member = etcdMembersOf(cluster).find((candidate) => candidate.id === id);
  if (!member) throw new ProgramError('etcdserver: member not found');
  const others = [...cluster.etcdMembers].filter(([name]) => name !== member.name);
  if (others.filter(([, isUp]) => isUp()).length <= others.length / 2)
    throw new ProgramError('etcdserver: unhealthy cluster');
  cluster.etcdMembers.delete(member.name);
}

/** The response of etcd's JSON gateway to a call under `/v3/cluster/member/`. */
export function answerMemberCall(cluster: Cluster, action: string, body: string): string {
  try {
    if (action === 'remove') removeEtcdMember(cluster, BigInt(/"ID":"(\d+)"/.exec(body)?.[1] ?? 0));
    const members = etcdMembersOf(cluster).map(({ id, name }) => ({ ID: String(id), name }));
    return JSON.stringify({ members });
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    return JSON.stringify({ error: error.message, code: 14, message: error.message });
  }
}

/** A new etcd member can join through any existing member that responds to it. */
export function checkEtcdReachable(cluster: Cluster, joiner: System): void {
  const members = runningSystems(joiner.world).filter(
    (system) =>
      system !== joiner &&
      system.guest.membership?.cluster === cluster &&
      system.guest.membership.serving,
  );
  const isBlocked = ({ blackholes }: System): boolean =>
    joiner.addresses.some((address) => blackholes.has(address));
  if (members.length > 0 && members.every(isBlocked))
    throw new ProgramError('failed to join the etcd cluster: context deadline exceeded');
}

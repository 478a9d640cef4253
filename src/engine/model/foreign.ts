/** A cluster that Slipway did not create, as seen from one of Slipway's control planes. */
import type { SharedEndpoint } from '../../distributions/takeover';
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { MachineRecord } from '../../machines/record';
import type { ClusterSpec, Problem } from '../../spec/model';

const CONTROL_PLANE_LABEL = /^node-role\.kubernetes\.io\/(control-plane|master|etcd)$/;

type Machines = readonly { record: MachineRecord }[];

/** A node that Slipway did not create, and never changes. */
export interface ForeignNode {
  name: string;
  role: 'control-plane' | 'worker';
  /** `absent` means an etcd member that has no Node. */
  node: 'Ready' | 'NotReady' | 'absent';
  /** Whether its kubelet reports. Only then is it counted as a working etcd member. */
  isAlive: boolean;
  isEtcdMember: boolean;
  address?: string;
  version?: string;
}

export interface ForeignCluster {
  nodes: ForeignNode[];
  endpoint?: SharedEndpoint;
  /** What the spec must change for a takeover. Read only for an apply. */
  obstacles?: Problem[];
  /** The distribution's defaults that were detected in the cluster. */
  features?: string[];
}

/** The `join.server` of these machines, until the last of them is taken over. */
export function joinedServer(machines: Machines): string | undefined {
  return machines.find(({ record }) => record.cluster.joins)?.record.cluster.joins;
}

export function hasBegunTakeover(machines: Machines): boolean {
  return machines.some(({ record }) => record.takingOver);
}

/** `join` was removed from the spec, and the takeover has not changed anything yet. */
export function beginsTakeover(spec: ClusterSpec, machines: Machines): boolean {
  return !spec.join && joinedServer(machines) !== undefined && !hasBegunTakeover(machines);
}

/** A machine that has not joined yet may share its name with an existing node. */
function isOwn(node: KubernetesNode, machines: Machines): boolean {
  return machines.some(({ record: { name, stage, address, peers = [], cluster } }) => {
    const isMarked = node.owner === cluster.name;
    if (name !== node.name) return isMarked && peers.includes(node.name);
    return stage !== 'created' || address === node.address;
  });
}

export function foreignNodesAmong(
  nodes: KubernetesNode[],
  etcdMembers: string[],
  machines: Machines,
): ForeignNode[] {
  const registered = nodes
    .filter((node) => !isOwn(node, machines))
    .map(({ name, labels, ready, isAlive, address, version }): ForeignNode => {
      const isControlPlane = Object.keys(labels).some((key) => CONTROL_PLANE_LABEL.test(key));
      const role = isControlPlane ? 'control-plane' : 'worker';
      const node = ready ? 'Ready' : 'NotReady';
      return {
        name,
        role,
        node,
        isAlive,
        isEtcdMember: etcdMembers.includes(name),
        address,
        version,
      };
    });
  const known = [
    ...nodes.map(({ name }) => name),
    ...machines.flatMap(({ record }) => [record.name, ...(record.peers ?? [])]),
  ];
  const unregistered = etcdMembers
    .filter((name) => !known.includes(name))
    .map((name): ForeignNode => {
      return { name, role: 'control-plane', node: 'absent', isAlive: false, isEtcdMember: true };
    });
  return [...registered, ...unregistered];
}

/** The foreign node with this name. Ignores a Node that a deleted machine left behind. */
export function foreignNamesake(
  nodes: ForeignNode[] = [],
  { name, address }: { name: string; address?: string },
): ForeignNode | undefined {
  const isLeftBehind = (node: ForeignNode): boolean =>
    !node.isAlive && address !== undefined && node.address === address;
  return nodes.find((node) => node.name === name && !isLeftBehind(node));
}

export function foreignMembers(nodes: ForeignNode[] = []): { members: number; working: number } {
  const members = nodes.filter(({ isEtcdMember }) => isEtcdMember);
  return { members: members.length, working: members.filter(({ isAlive }) => isAlive).length };
}

/** Such as "old-1 (control plane, etcd member, Ready)". */
export function describeForeignNode({ name, role, node, isEtcdMember }: ForeignNode): string {
  if (node === 'absent') return `${name} (etcd member without a Node)`;
  const member = isEtcdMember ? ['etcd member'] : [];
  return `${name} (${[role.replace('-', ' '), ...member, node].join(', ')})`;
}

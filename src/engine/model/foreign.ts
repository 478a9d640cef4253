/** A cluster that was made elsewhere, as a control plane of ours sees it. */
import type { SharedEndpoint } from '../../distributions/takeover';
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { MachineRecord } from '../../machines/record';
import type { ClusterSpec, Problem } from '../../spec/model';

const CONTROL_PLANE_LABEL = /^node-role\.kubernetes\.io\/(control-plane|master|etcd)$/;

type Machines = readonly { record: MachineRecord }[];

/** A node that Slipway did not make, and never changes. */
export interface ForeignNode {
  name: string;
  role: 'control-plane' | 'worker';
  /** `absent`: it is a member of etcd that has no Node. */
  node: 'Ready' | 'NotReady' | 'absent';
  /** Its kubelet reports. Only then does it count as a working member of etcd. */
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
  /** The distribution's defaults that the cluster turned out to have. */
  features?: string[];
}

/** The `join.server` of these machines, until the last of them is taken over. */
export function joinedServer(machines: Machines): string | undefined {
  return machines.find(({ record }) => record.cluster.joins)?.record.cluster.joins;
}

export function hasBegunTakeover(machines: Machines): boolean {
  return machines.some(({ record }) => record.takingOver);
}

/** `join` has left the spec, and nothing was changed for that yet. */
export function beginsTakeover(spec: ClusterSpec, machines: Machines): boolean {
  return !spec.join && joinedServer(machines) !== undefined && !hasBegunTakeover(machines);
}

/** A machine that has yet to join may share its name with a node that was there before. */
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

/** The node from elsewhere that has this name. A machine that was deleted in Proxmox leaves its own Node behind. */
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

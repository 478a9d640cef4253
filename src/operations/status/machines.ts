/** Builds a row for each machine that appears in the spec, Proxmox or Kubernetes. */
import { assignTo } from '../../engine/model/assignment';
import { isJoinedControlPlane } from '../../engine/model/controlPlane';
import type { ObservedMachine } from '../../engine/model/machines';
import type { UnverifiedGuest } from '../../engine/observe/discovery';
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec } from '../../spec/model';

export interface MachineStatus {
  name: string;
  /** A missing machine has no VMID and no host. */
  vmid?: number;
  host?: string;
  /**
   * `unknown`: its host is offline, or its record cannot be read. `missing`: it does not exist in
   * Proxmox.
   */
  status: 'running' | 'stopped' | 'unknown' | 'missing';
  /**
   * `absent`: Kubernetes has no such node. `unknown`: Kubernetes could not be queried.
   * `none`: the machine is a load balancer or a database.
   */
  node: 'Ready' | 'NotReady' | 'absent' | 'unknown' | 'none';
  pool?: string;
  role?: MachineRecord['role'];
  address?: string;
  /** The kubelet's version. */
  version?: string;
}

interface Found {
  machines: ObservedMachine[];
  unverified: UnverifiedGuest[];
  nodes?: KubernetesNode[];
}

type Row = Omit<MachineStatus, 'node' | 'version'>;

/** Without a spec, the records' `peers` and the Nodes show which machines should exist. */
function expectedMachines(spec: ClusterSpec | undefined, { machines, nodes = [] }: Found): Row[] {
  const { name: cluster, joins } = machines[0]?.record.cluster ?? {};
  const peers = machines.flatMap(({ record }) =>
    record.stage === 'created' ? [] : (record.peers ?? []),
  );
  const specified = spec && machines.length > 0 ? assignTo(spec, machines).machines : [];
  const rows = [
    ...(joins ? [] : nodes).filter(({ owner }) => owner === cluster).map(({ name }) => ({ name })),
    ...peers.map((name) => ({ name, role: 'control-plane' as const })),
    ...specified
      .filter(({ existingName }) => !machines.some(({ record }) => record.name === existingName))
      .map(({ name, pool, role, address }) => ({ name, pool, role, address })),
  ];
  const byName = new Map(rows.map((row) => [row.name, { ...row, status: 'missing' as const }]));
  return [...byName.values()].filter(
    ({ name }) => !machines.some(({ record }) => record.name === name),
  );
}

function withNode(row: Row, nodes: KubernetesNode[] | undefined): MachineStatus {
  if (row.role && !runsKubernetes(row.role)) return { ...row, node: 'none' };
  const node = nodes?.find(({ name }) => name === row.name);
  if (!node) return { ...row, node: nodes && row.status !== 'unknown' ? 'absent' : 'unknown' };
  // Kubernetes still reports a node as Ready for most of a minute after its machine goes down.
  const isReady = node.ready && (row.status === 'running' || row.status === 'unknown');
  return { ...row, node: isReady ? 'Ready' : 'NotReady', version: node.version };
}

export function machineStatuses(spec: ClusterSpec | undefined, found: Found): MachineStatus[] {
  const { machines, unverified, nodes } = found;
  const expected = expectedMachines(spec, found);
  const present = machines.map(({ record, ref, running }): Row => {
    const { name, vmid, pool, role, address } = record;
    const status = running ? 'running' : 'stopped';
    return { name, vmid, host: ref.host, status, pool, role, address };
  });
  const unread = unverified.map(({ guest: { name, vmid, host } }): Row => {
    const { pool, role } = expected.find((row) => row.name === name) ?? {};
    return { name: name ?? String(vmid), vmid, host, status: 'unknown', pool, role };
  });
  // A guest on an offline host may have no name, so it could be any of the expected machines.
  const hasNameless = unverified.some(
    ({ guest }) => !expected.some(({ name }) => name === guest.name),
  );
  const missing = expected.filter(({ name }) => !unread.some((row) => row.name === name));
  const isExplained = hasNameless && missing.length <= unread.length;
  return [...present, ...unread, ...(isExplained ? [] : missing)].map((row) =>
    withNode(row, nodes),
  );
}

export function stateOf(
  machines: ObservedMachine[],
  statuses: MachineStatus[],
): 'ready' | 'not-ready' | 'unknown' {
  const isBroken = ({ status, node }: MachineStatus): boolean =>
    ['stopped', 'missing'].includes(status) || ['NotReady', 'absent'].includes(node);
  const isIdle = ({ record, isPaused = false }: ObservedMachine): boolean =>
    record.stage === 'created' || isPaused;
  if (machines.some(isIdle) || statuses.some(isBroken)) return 'not-ready';
  // With only workers in an external cluster, Slipway has no Kubernetes credentials.
  const hasLogin = !machines[0]?.record.cluster.joins || machines.some(isJoinedControlPlane);
  const isUnread = ({ status, node }: MachineStatus): boolean =>
    status === 'unknown' || (hasLogin && node === 'unknown');
  return statuses.some(isUnread) ? 'unknown' : 'ready';
}

export function lacksCni({ record, node }: ObservedMachine): boolean {
  return record.cluster.cni === 'none' && node?.isAlive === true && !node.ready;
}

export function awaitsCni(machines: ObservedMachine[], statuses: MachineStatus[]): boolean {
  const waiting = machines
    .filter((one) => one.running && lacksCni(one))
    .map(({ record }) => record.name);
  const others = statuses.filter(({ name }) => !waiting.includes(name));
  return waiting.length > 0 && stateOf(machines, others) === 'ready';
}

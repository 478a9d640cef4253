/** What the nodes of every distribution have in common. */
import type { Certificate } from '../../../certificates';
import type { Cluster, ReadyCondition } from '../../kubeApi/cluster';
import { createApiServer } from '../../kubeApi/server';
import { connect, isOnline } from '../network';
import { type Process, ProgramError } from '../shell/process';
import { runningSystems, type System, type World } from '../system';

export const apiPort = 6443;
export const controlPlaneLabel = 'node-role.kubernetes.io/control-plane';

export interface Membership {
  cluster: Cluster;
  name: string;
  address: string;
  labels: Record<string, string>;
  taints: object[];
  /** The API server's certificate. Only a control-plane node has one. */
  serving?: Certificate & { names: string[] };
  servingSince?: number;
  /** The virtual IP that Talos assigns to this control-plane node while it is the leader. */
  floatingAddress?: string;
  /** Set for a control-plane node that stores its data in a database instead of a local etcd. */
  reachesDatastore?(): boolean;
}

export interface NodeSoftware {
  version: string;
  runtime: string;
  /** Set for an operating system other than the guest's default Debian or Ubuntu. */
  os?: { osImage: string; kernelVersion: string };
  reachesApi(): boolean;
  /** When the pod network came up on this node; undefined while there is none. */
  networkedAt(): number | undefined;
}

const conditions: Record<'ready' | 'noNetwork' | 'silent', ReadyCondition> = {
  ready: { status: 'True', reason: 'KubeletReady', message: 'kubelet is posting ready status' },
  noNetwork: {
    status: 'False',
    reason: 'KubeletNotReady',
    message:
      'container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady ' +
      'message:Network plugin returns error: cni plugin not initialized',
  },
  silent: {
    status: 'Unknown',
    reason: 'NodeStatusUnknown',
    message: 'Kubelet stopped posting node status.',
  },
};

export async function issueServingCertificate(
  { authority }: Cluster,
  extraNames: string[],
  validityMs?: number,
): Promise<Membership['serving']> {
  const names = [...new Set(['kubernetes', 'kubernetes.default.svc', ...extraNames])];
  return { ...(await authority.issueServer('CN=kube-apiserver', names, validityMs)), names };
}

/** The cluster at `host:port`. Throws unless it responds with a certificate valid for the host. */
export function reachCluster(system: System, endpoint: string): Cluster {
  const [host = '', port = apiPort] = endpoint.split(':');
  const { api } = connect(system, host, Number(port));
  if (!api?.serving) throw new ProgramError('tls: first record does not look like a TLS handshake');
  if (!api.serving.names.includes(host)) {
    const valid = api.serving.names.join(', ');
    throw new ProgramError(`x509: certificate is valid for ${valid}, not ${host}`);
  }
  if (!api.cluster.hasQuorum) throw new ProgramError('etcdserver: request timed out');
  return api.cluster;
}

export function chooseAddress(system: System, wanted: string | undefined): string {
  // A dual-stack node lists one address of each IP family, with the primary address first.
  const addresses = (wanted ?? system.addresses[0] ?? '').split(',');
  const missing = addresses.find((address) => !system.addresses.includes(address));
  if (missing === undefined) return addresses[0] ?? '';
  throw new ProgramError(`node IP "${missing}" not found in the host's network interfaces`);
}

export function checkNodeName(name: string): string {
  if (/^[a-z\d]([a-z\d.-]*[a-z\d])?$/.test(name)) return name;
  throw new ProgramError(`the node name "${name}" is not a lowercase RFC 1123 subdomain`);
}

/** Parses `key=value` labels. A kubelet may not set most of the labels that Kubernetes reserves. */
export function kubeletLabels(texts: string[]): Record<string, string> {
  const pairs = texts
    .map((text) => text.split('='))
    .map(([key = '', value = '']) => [key, value] as const);
  const reserved = /(^|\.)(kubernetes|k8s)\.io\//;
  const allowed =
    /(^|\.)(kubelet|node)\.kubernetes\.io\/|^topology\.kubernetes\.io\/(region|zone)$/;
  const [refused] = pairs.find(([key]) => reserved.test(key) && !allowed.test(key)) ?? [];
  if (!refused) return Object.fromEntries(pairs);
  throw new ProgramError(
    `unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [${refused}]`,
  );
}

/** Sorted with the longest-running node first. */
export function servingControlPlanes(cluster: Cluster, world: World): Membership[] {
  return runningSystems(world)
    .flatMap(({ listeners }) => listeners.get(apiPort)?.api ?? [])
    .filter((membership) => membership.cluster === cluster)
    .sort((a, b) => (a.servingSince ?? 0) - (b.servingSince ?? 0));
}

/** Talos elects the holder of its virtual IP through etcd. */
export function talosAddressOf({ listeners, world }: System): string | undefined {
  const own = listeners.get(apiPort)?.api;
  if (!own?.floatingAddress || !own.cluster.hasQuorum) return undefined;
  const leader = servingControlPlanes(own.cluster, world).find((one) => one.floatingAddress);
  return leader === own ? own.floatingAddress : undefined;
}

/** Serves the API and runs an etcd member for as long as the process lives. */
export function runControlPlane(process: Process, membership: Membership): void {
  const { cluster, name, serving } = membership;
  if (!serving) return;
  // etcd exits when it learns that its member was removed, leaving the API server without data.
  const wasMember = membership.servingSince !== undefined && !membership.reachesDatastore;
  if (wasMember && !cluster.etcdMembers.has(name)) return;
  const server = createApiServer(cluster, serving);
  process.system.listen(apiPort, process, {
    api: membership,
    accept: (socket) => server.emit('connection', socket),
  });
  membership.servingSince = performance.now();
  if (!membership.reachesDatastore) cluster.etcdMembers.set(name, () => !process.lifetime.aborted);
  else {
    // A database has no quorum, so it is modelled as the only etcd member.
    cluster.etcdMembers.set('(datastore)', () =>
      servingControlPlanes(cluster, process.system.world).some((one) => one.reachesDatastore?.()),
    );
  }
}

export function runNode(process: Process, membership: Membership, software: NodeSoftware): void {
  const { system, lifetime } = process;
  const startedAt = system.isCatchingUp ? 0 : Date.now();
  const { name, address, taints } = membership;
  const { architecture } = system.guest;
  const labels = { 'kubernetes.io/arch': architecture, ...membership.labels };
  const nodeInfo = {
    architecture,
    bootID: system.bootId,
    kubeletVersion: software.version,
    containerRuntimeVersion: software.runtime,
    osImage: system.guest.os.name,
    kernelVersion: system.guest.kernelRelease,
    ...software.os,
  };
  function condition(): ReadyCondition {
    if (lifetime.aborted || !software.reachesApi()) return conditions.silent;
    const networkedAt = isOnline(system) ? software.networkedAt() : undefined;
    const settling = system.world.clock.milliseconds('nodeReady');
    const readyAt = Math.max(startedAt, networkedAt ?? Infinity) + settling;
    return Date.now() >= readyAt ? conditions.ready : conditions.noNetwork;
  }
  membership.cluster.register({ name, address, labels, taints, nodeInfo, condition });
}

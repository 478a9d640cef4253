/** The effects of the kube-vip and CNI DaemonSets on the nodes that run them. */
import type { Cluster } from '../../kubeApi/cluster';
import { daemonSetSchema } from '../../kubeApi/validation';
import type { System } from '../system';
import { apiPort, servingControlPlanes } from './membership';

interface RunningDaemonSet {
  env: Map<string, string | undefined>;
  startedAt: number;
}

/** These pods need their ServiceAccount, and `hostNetwork` because they start before all others. */
function findDaemonSet(
  cluster: Cluster,
  image: RegExp,
  system: System,
): RunningDaemonSet | undefined {
  for (const object of cluster.list('DaemonSet')) {
    const { namespace, creationTimestamp = '' } = object.metadata;
    const pod = daemonSetSchema.parse(object).spec.template.spec;
    const container = pod.containers.find((candidate) => image.test(candidate.image));
    const hasAccount = cluster.get('ServiceAccount', pod.serviceAccountName ?? '', namespace);
    if (!container || !hasAccount || !pod.hostNetwork) continue;
    const startedAt = Date.parse(creationTimestamp) + system.world.clock.milliseconds('addonStart');
    if (Date.now() < startedAt) continue;
    return { env: new Map(container.env.map(({ name, value }) => [name, value])), startedAt };
  }
  return undefined;
}

/** The time at which a CNI's pod set up the pod network on this node. */
export function cniStartedAt(cluster: Cluster, system: System): number | undefined {
  const filtersBridges = system.files.exists('/proc/sys/net/bridge/bridge-nf-call-iptables');
  const image = filtersBridges ? /\/(cilium|flannel):/ : /\/cilium:/;
  return findDaemonSet(cluster, image, system)?.startedAt;
}

/** The virtual IP, if kube-vip holds it here. The longest-running control-plane node leads. */
export function kubeVipAddressOf(system: System): string | undefined {
  const cluster = system.listeners.get(apiPort)?.api?.cluster;
  if (!cluster?.hasQuorum) return undefined;
  const [leader] = servingControlPlanes(cluster, system.world);
  const isLeader = leader === system.listeners.get(apiPort)?.api;
  const env = isLeader ? findDaemonSet(cluster, /\/kube-vip:/, system)?.env : undefined;
  if (env?.get('cp_enable') !== 'true' || env.get('vip_arp') !== 'true') return undefined;
  const card = env.get('vip_interface');
  const hasCard = !card || system.links.some((link) => link.name === card);
  return hasCard ? env.get('address') : undefined;
}

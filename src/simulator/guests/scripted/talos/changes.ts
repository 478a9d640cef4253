/** The Talos API calls that change a machine in a cluster. */
import { minor } from 'semver';
import { talosImageAt } from '../../../imageFactory';
import type { Cluster } from '../../kubeApi/cluster';
import { etcdMembersOf, removeEtcdMember } from '../nodes/etcdMembers';
import { reboot } from '../power';
import { runningSystems, type System } from '../system';
import { rpcError, type TalosCommands } from './api';
import { shutDown } from './shutdown';

const replyTimeMs = 50;

function clusterOf({ guest }: System): Cluster {
  if (guest.talosCluster && guest.membership?.serving) return guest.talosCluster;
  throw rpcError('Unimplemented', 'only available on control plane nodes');
}

function upgrade(system: System, running: string, installer: string): string {
  const source = installer.replace(
    /nocloud-installer\/(\w+):(.*)/,
    'image/$1/$2/nocloud-amd64.qcow2',
  );
  const image = talosImageAt(source);
  if (!image) throw rpcError('NotFound', `error pulling upgrade image ${installer}`);
  if (minor(image.version) > minor(running) + 1)
    throw rpcError('FailedPrecondition', `host version ${running} is too old to upgrade`);
  system.guest.talosImage = image;
  setTimeout(() => void reboot(system).catch(() => {}), replyTimeMs);
  return '';
}

function upgradeKubernetes(system: System, version: string): string {
  const cluster = clusterOf(system);
  if (minor(version) > minor(cluster.version) + 1)
    throw rpcError('InvalidArgument', `unsupported upgrade path to ${version}`);
  cluster.version = `v${version}`;
  for (const { guest } of runningSystems(system.world)) {
    const kubelet = cluster.kubelet(guest.membership?.name ?? '');
    if (guest.talosCluster !== cluster || !guest.talosConfig || !kubelet) continue;
    guest.talosConfig.machine.kubelet.image = `ghcr.io/siderolabs/kubelet:${cluster.version}`;
    kubelet.nodeInfo.kubeletVersion = cluster.version;
  }
  return '';
}

export function changeCommands(system: System, running: string): TalosCommands {
  const { guest } = system;
  return {
    'boot-id': () => system.bootId,
    'machine-config': () => guest.talosConfig?.text ?? '',
    members() {
      const cluster = clusterOf(system);
      if (!cluster.hasQuorum) throw rpcError('Unavailable', 'etcdserver: no leader');
      return etcdMembersOf(cluster)
        .map(({ id, name }) => `${id.toString(16).padStart(16, '0')}   ${name}\n`)
        .join('');
    },
    'remove-member'(id) {
      removeEtcdMember(clusterOf(system), BigInt(`0x${id}`));
      return '';
    },
    leave() {
      const own = etcdMembersOf(clusterOf(system)).find(
        ({ name }) => name === guest.membership?.name,
      );
      removeEtcdMember(clusterOf(system), own?.id ?? 0n);
      return '';
    },
    // The config survives a reset, because it is not on the same partition as etcd's data.
    reset() {
      guest.talosCluster = guest.membership = undefined;
      return shutDown(system, true);
    },
    shutdown: (how) => shutDown(system, how === 'force'),
    upgrade: (installer) => upgrade(system, running, installer),
    'upgrade-k8s': (version) => upgradeKubernetes(system, version),
  };
}

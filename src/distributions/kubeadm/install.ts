import semver from 'semver';
import { join } from 'shlex';
import {
  joinPreparations,
  WORK_FOLDER,
  type AptRepository,
  type Preparation,
} from '../../machines/preparation';
import { proxyDropIn } from '../../machines/proxy';
import type { GuestFile } from '../../machines/shell';
import { datastoreKind } from '../../services/datastore';
import type { Machine } from '../../spec/model';
import type { PlannedCluster } from '../distribution';
import { kubernetesRepository } from './archive';
import { kinePreparation } from './kine';
import { CONTAINERD_CONFIG, REGISTRIES, registryFiles } from './registries';

export const PROGRAMS = ['kubelet', 'kubeadm', 'kubectl'];
const SYSCTLS = '/etc/sysctl.d/90-slipway.conf';
const CONTAINERD_TEMPLATE = `${WORK_FOLDER}/containerd.toml`;

// Debian 13 has containerd 1.7, which Kubernetes stops supporting in 1.38.
const NEEDS_CONTAINERD_2 = '>=1.38.0-0';
const dockerRepository: AptRepository = {
  name: 'docker',
  url: 'https://download.docker.com/linux/',
  isFlat: false,
  keyUrl: 'https://download.docker.com/linux/debian/gpg',
};

// containerd 1 and 2 both read format 2. Debian's own file looks for CNI plugins elsewhere.
const containerdConfig = `version = 2

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "@SANDBOX_IMAGE@"

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/opt/cni/bin"
conf_dir = "/etc/cni/net.d"

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "${REGISTRIES}"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
SystemdCgroup = true
`;

const systemFiles: GuestFile[] = [
  { path: CONTAINERD_TEMPLATE, content: containerdConfig, mode: '0644' },
  { path: '/etc/modules-load.d/slipway.conf', content: 'overlay\nbr_netfilter\n', mode: '0644' },
];

/** Forwarding makes the kernel ignore router advertisements. Nodes have a static gateway anyway. */
function sysctlFile({ ipv6 }: Machine): GuestFile {
  const keys = [
    ...['net.ipv4.ip_forward', 'net.bridge.bridge-nf-call-iptables'],
    ...(ipv6 ? ['net.ipv6.conf.all.forwarding', 'net.bridge.bridge-nf-call-ip6tables'] : []),
  ];
  return { path: SYSCTLS, content: keys.map((key) => `${key} = 1\n`).join(''), mode: '0644' };
}

export function kubeadmRepositories({ version }: PlannedCluster): AptRepository[] {
  const fromDocker = semver.satisfies(version, NEEDS_CONTAINERD_2);
  return [kubernetesRepository(version), ...(fromDocker ? [dockerRepository] : [])];
}

function listImagesCommand({ spec, version }: PlannedCluster): string {
  const { imageRepository } = spec.kubeadm.clusterConfiguration;
  const repository =
    typeof imageRepository === 'string' ? ['--image-repository', imageRepository] : [];
  return join([
    'kubeadm',
    'config',
    'images',
    'list',
    '--kubernetes-version',
    version,
    ...repository,
  ]);
}

function pinned(programs: string[], version: string): string[] {
  return programs.map((program) => `${program}=${version.slice(1)}-*`);
}

/** kubeadm is upgraded first, because it must upgrade the control plane before the kubelet. */
export function kubeadmUpgrade({ version }: PlannedCluster): Partial<Preparation> {
  return {
    repositories: [kubernetesRepository(version)],
    packages: pinned(['kubeadm'], version),
    commands: ['apt-mark hold kubeadm'],
  };
}

export function kubeletUpgrade({ version }: PlannedCluster): Partial<Preparation> {
  const fromDocker = semver.satisfies(version, NEEDS_CONTAINERD_2);
  return {
    repositories: fromDocker ? [dockerRepository] : [],
    packages: [
      ...(fromDocker ? ['containerd.io'] : []),
      ...pinned(['kubelet', 'kubectl'], version),
    ],
    commands: ['apt-mark hold kubelet kubectl', 'systemctl daemon-reload'],
  };
}

export function kubeadmPreparation(cluster: PlannedCluster, machine: Machine): Preparation {
  const { spec, version } = cluster;
  const fromDocker = semver.satisfies(version, NEEDS_CONTAINERD_2);
  const needsKine = machine.role === 'control-plane' && datastoreKind(spec) !== undefined;
  return joinPreparations(needsKine ? kinePreparation(cluster, machine.entry.settings.arch) : {}, {
    files: [
      ...systemFiles,
      sysctlFile(machine),
      ...registryFiles(spec.mirrors),
      ...proxyDropIn('containerd', spec, machine),
    ],
    repositories: kubeadmRepositories(cluster),
    packages: [fromDocker ? 'containerd.io' : 'containerd', ...pinned(PROGRAMS, version)],
    commands: [
      join(['apt-mark', 'hold', ...PROGRAMS]),
      'swapoff -a',
      // A template may have swap in its fstab, and the kubelet does not start with swap.
      "test ! -e /etc/fstab || sed -i 's/^[^#].*[ \t]swap[ \t]/#&/' /etc/fstab",
      'grep -qw overlay /proc/filesystems || modprobe overlay',
      'test -e /proc/sys/net/bridge/bridge-nf-call-iptables || modprobe br_netfilter',
      `sysctl -p ${SYSCTLS}`,
      `sandbox_image=$(${listImagesCommand(cluster)} | grep /pause:)`,
      `sed "s|@SANDBOX_IMAGE@|$sandbox_image|" ${CONTAINERD_TEMPLATE} > ${CONTAINERD_CONFIG}`,
      'systemctl daemon-reload',
      'systemctl enable containerd kubelet',
      'systemctl restart containerd',
    ],
  });
}

/** The single-node clusters on preinstalled guests, which Slipway did not create. */
import { stringify } from 'yaml';
import type { Cluster } from '../../kubeApi/cluster';
import { unitFile } from '../image';
import { executableOf, executeAndCollect } from '../shell/execute';
import { ProgramError } from '../shell/process';
import type { System } from '../system';

const version = '1.34.3';

async function run(system: System, script: string): Promise<void> {
  const result = await executeAndCollect(['sh', '-e', '-c', script], system.process());
  if (result.exitCode !== 0) throw new ProgramError(result.stderr.toString());
}

function asService(program: string, release: string, unit: string, mode: string) {
  return (system: System): Promise<void> => {
    const path = `/usr/local/bin/${program}`;
    const text = unitFile(program, `${path} ${mode}`, '[Install]', 'WantedBy=multi-user.target');
    system.files.put(path, executableOf(program, `v${version}+${release}`), { mode: 0o755 });
    system.files.put(`/etc/systemd/system/${unit}.service`, text);
    return run(system, `systemctl enable ${unit}; systemctl start ${unit}`);
  };
}

function addFlannel(cluster: Cluster): void {
  const metadata = { name: 'flannel', namespace: 'kube-system' };
  const labels = { app: 'flannel' };
  const containers = [{ name: 'flannel', image: 'ghcr.io/flannel-io/flannel:v0.27.4' }];
  const pod = { hostNetwork: true, serviceAccountName: 'flannel', containers };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
  cluster.put({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
  cluster.put({ apiVersion: 'apps/v1', kind: 'DaemonSet', metadata, spec });
}

async function withKubeadm(system: System): Promise<void> {
  const { files, guest } = system;
  const repository = 'https://pkgs.k8s.io/core:/stable:/v1.34/deb/';
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const documents = [
    { apiVersion, kind: 'InitConfiguration', nodeRegistration: { ignorePreflightErrors: ['all'] } },
    { apiVersion, kind: 'ClusterConfiguration', networking: { podSubnet: '10.244.0.0/16' } },
  ];
  files.put('/root/kubeadm.yaml', documents.map((part) => stringify(part)).join('---\n'));
  files.put('/etc/containerd/config.toml', 'version = 2\nSystemdCgroup = true\n');
  files.put('/etc/cni/net.d/10-flannel.conflist', '{}\n');
  await run(
    system,
    `curl -fsSL -o /etc/apt/kubernetes.asc ${repository}Release.key
    echo 'deb [signed-by=/etc/apt/kubernetes.asc] ${repository} /' > /etc/apt/sources.list.d/k8s.list
    apt-get update
    apt-get install -y containerd kubelet kubeadm
    systemctl enable kubelet
    systemctl restart containerd
    kubeadm init --config /root/kubeadm.yaml`,
  );
  if (guest.membership) addFlannel(guest.membership.cluster);
}

const withK3s = asService('k3s', 'k3s1', 'k3s', 'server');

const installers = new Map([
  // The example guest in the demo.
  ['gitea', withK3s],
  ['k3s', withK3s],
  ['rke2', asService('rke2', 'rke2r1', 'rke2-server', 'server')],
  ['k0s', asService('k0s', 'k0s.0', 'k0scontroller', 'controller')],
  ['kubeadm', withKubeadm],
]);

/** Installs the distribution that appears as a word in the VM's name, as in `media-k3s`. */
export async function installForeignCluster(system: System): Promise<void> {
  const words = system.guest.isContainer ? [] : system.guest.hardware.name.split('-');
  await words.map((word) => installers.get(word)).find(Boolean)?.(system);
}

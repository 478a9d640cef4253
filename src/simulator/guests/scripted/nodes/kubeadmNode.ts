/** The steps that `kubeadm init` and `kubeadm join` share. */
import type { Guest } from '../guest';
import { isOnline, listenerOn, ownerOf } from '../network';
import { installedVersion } from '../shell/execute';
import { ProgramError, type Process } from '../shell/process';
import type { Listener, System } from '../system';
import { putKubeletCertificate } from './certificateFiles';
import { dataOf, loadData, parseData } from './clusterData';
import { issueControlPlaneCertificates, validityOf } from './kubeadmCertificates';
import type { KubeadmCluster } from './kubeadmCluster';
import type { NodeRegistration } from './kubeadmConfig';
import { writeKubeletConfig } from './kubeadmStored';
import { kubeletUnit, reachesOwnCluster, runtimeConfig } from './kubelet';
import {
  checkNodeName,
  chooseAddress,
  controlPlaneLabel,
  issueServingCertificate,
  kubeletLabels,
  type Membership,
} from './membership';
import { manifestFolder } from './staticPods';

export const adminConf = '/etc/kubernetes/admin.conf';
export const servingCertificateFile = '/etc/kubernetes/pki/apiserver.crt';
export const etcdFolder = '/var/lib/etcd';
const kubeletConf = '/etc/kubernetes/kubelet.conf';
const apiServerManifest = '/etc/kubernetes/manifests/kube-apiserver.yaml';

export interface NodeOrder {
  nodeRegistration: NodeRegistration;
  /** Only `kubeadm init` checks the external etcd. */
  externalEtcd?: { endpoints: string[] };
  controlPlane?: { localAPIEndpoint: { advertiseAddress?: string } };
}

export function phaseError(phase: string, message: string): ProgramError {
  return new ProgramError(`error execution phase ${phase}: ${message}`);
}

export function preflight(order: NodeOrder, process: Process): void {
  const { nodeRegistration, controlPlane, externalEtcd } = order;
  const { system, files } = process;
  const { cpus, memoryMiB } = system.guest;
  const forwarding = '/proc/sys/net/ipv4/ip_forward';
  process.stdout('[preflight] Running pre-flight checks\n');

  const checks: [name: string, fails: unknown, message: string][] = [
    ['IsPrivilegedUser', files.user !== 'root', 'user is not running as root'],
    [
      'NumCPU',
      controlPlane && cpus < 2,
      `the number of available CPUs ${cpus} is less than the required 2`,
    ],
    [
      'Mem',
      controlPlane && memoryMiB < 1700,
      `the system RAM (${memoryMiB} MB) is less than the minimum 1700 MB`,
    ],
    ['CRI', runtimeConfig(system) === undefined, 'container runtime is not running'],
    ['KubeletVersion', !installedVersion(files, 'kubelet'), "couldn't get kubelet version"],
    [
      `FileContent-${forwarding.replaceAll('/', '-')}`,
      files.readText(forwarding) !== '1\n',
      `${forwarding} contents are not set to 1`,
    ],
    ...[apiServerManifest, kubeletConf].map((file): [string, boolean, string] => [
      `FileAvailable-${file.replaceAll('/', '-')}`,
      files.exists(file),
      `${file} already exists`,
    ]),
    [
      `DirAvailable-${etcdFolder.replaceAll('/', '-')}`,
      controlPlane && files.list(etcdFolder).length > 0,
      `${etcdFolder} is not empty`,
    ],
    // kine speaks only gRPC, and no real etcd is simulated.
    ['ExternalEtcdVersion', externalEtcd, `Get "${externalEtcd?.endpoints[0]}/version": EOF`],
    ['ImagePull', controlPlane && !isOnline(system), 'failed to pull image: no such host'],
  ];
  const ignored = nodeRegistration.ignorePreflightErrors.map((name) => name.toLowerCase());
  const errors = checks
    .filter(
      ([name, fails]) => fails && !ignored.includes(name.toLowerCase()) && !ignored.includes('all'),
    )
    .map(([name, , message]) => `\n\t[ERROR ${name}]: ${message}`);
  if (errors.length > 0)
    throw phaseError('preflight', `Some fatal errors occurred:${errors.join('')}`);
}

export function nodeNameOf({ nodeRegistration }: NodeOrder, { system }: Process): string {
  return checkNodeName(nodeRegistration.name ?? system.hostname.toLowerCase());
}

/** The API server's pod can reach a Unix socket only through a mounted volume. */
function externalEtcdOf({ config }: KubeadmCluster, system: System): Listener | undefined {
  const { protocol, hostname, port, pathname } = new URL(config.etcd.external?.endpoints[0] ?? '');
  if (protocol === 'unix:') {
    const { extraVolumes } = config.apiServer;
    const volume = extraVolumes.find(({ mountPath }) => pathname.startsWith(`${mountPath}/`));
    return volume && system.sockets.get(pathname.replace(volume.mountPath, volume.hostPath));
  }
  const holder = hostname === '127.0.0.1' ? system : ownerOf(system.world, hostname);
  return listenerOn(holder, hostname, Number(port));
}

/** The first API server that writes to the database claims it for its cluster. */
function reachesDatastore(cluster: KubeadmCluster, { system }: Guest): boolean {
  const database = system && externalEtcdOf(cluster, system)?.datastore;
  if (!database?.isUp()) return false;
  if (!database.cluster && database.restored) loadData(cluster, database.restored);
  // `kubeadm init` with the same CA reuses the existing data.
  if (database.cluster !== cluster && database.cluster?.authority.cert === cluster.authority.cert) {
    loadData(cluster, parseData(dataOf(database.cluster)));
    database.cluster = cluster;
  }
  return (database.cluster ??= cluster) === cluster;
}

/** Writes the node's files. After this, a retry needs `kubeadm reset` first. */
export async function prepareNode(
  cluster: KubeadmCluster,
  order: NodeOrder,
  process: Process,
): Promise<Membership> {
  const { system, files } = process;
  const { nodeRegistration, controlPlane } = order;
  const name = nodeNameOf(order, process);
  const kubeletArgs = new Map(
    nodeRegistration.kubeletExtraArgs.map((arg) => [arg.name, arg.value]),
  );
  const address = chooseAddress(system, kubeletArgs.get('node-ip'));
  const labels = kubeletLabels(kubeletArgs.get('node-labels')?.split(',') ?? []);
  const server = `https://${cluster.endpoint}`;
  files.put(kubeletConf, `server: ${server}\n`, { mode: 0o600 });
  writeKubeletConfig(cluster, files);
  const { authority } = cluster;
  const kubeletClient = await authority.issueClient(`CN=system:node:${name}, O=system:nodes`);
  putKubeletCertificate(files, kubeletClient);
  files.put('/etc/kubernetes/pki/ca.crt', authority.cert);
  if (!controlPlane)
    return { cluster, name, address, labels, taints: nodeRegistration.taints ?? [] };

  const { apiServer, etcd } = cluster.config;
  const validityMs = validityOf(cluster.config);
  await issueControlPlaneCertificates(cluster, validityMs, files);
  const pods = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
  for (const pod of etcd.external ? pods : [...pods, 'etcd']) {
    const manifest = `apiVersion: v1\nkind: Pod\nmetadata:\n  name: ${pod}\n`;
    files.put(`${manifestFolder}/${pod}.yaml`, manifest, { mode: 0o600 });
  }
  if (!etcd.external) files.put(`${etcdFolder}/member/wal/0.wal`, '', { mode: 0o600 });
  const advertised = chooseAddress(system, controlPlane.localAPIEndpoint.advertiseAddress);
  const [endpointHost = ''] = cluster.endpoint.split(':');
  const names = [name, advertised, endpointHost, ...apiServer.certSANs];
  const serving = await issueServingCertificate(cluster, names, validityMs);
  files.put(servingCertificateFile, serving?.cert ?? '');
  return {
    cluster,
    name,
    address,
    labels: { ...labels, [controlPlaneLabel]: '' },
    taints: nodeRegistration.taints ?? [{ key: controlPlaneLabel, effect: 'NoSchedule' }],
    reachesDatastore:
      cluster.config.etcd.external && (() => reachesDatastore(cluster, system.guest)),
    serving,
  };
}

export async function startKubelet(
  cluster: KubeadmCluster,
  membership: Membership,
  process: Process,
): Promise<void> {
  const { system } = process;
  if (!/^\s*SystemdCgroup = true/m.test(runtimeConfig(system) ?? '')) {
    throw phaseError(
      'kubelet-start',
      "pods do not stay up: containerd does not use the kubelet's cgroup driver, systemd",
    );
  }
  process.stdout('[kubelet-start] Starting the kubelet\n');
  system.guest.membership = membership;
  system.systemd.stop(kubeletUnit);
  const started = await system.systemd.start(kubeletUnit);
  if (!started) throw phaseError('kubelet-start', 'The kubelet is not healthy after 4m0s');
  if (membership.reachesDatastore?.() === false || !reachesOwnCluster(system, cluster)) {
    throw phaseError(
      'wait-control-plane',
      `https://${cluster.endpoint} does not answer: context deadline exceeded`,
    );
  }
}

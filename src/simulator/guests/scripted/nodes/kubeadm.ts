import { randomBytes } from 'node:crypto';
import { createAuthority, loadAuthority, type CertificateAuthority } from '../../../certificates';
import { isOnline } from '../network';
import { installedVersion } from '../shell/execute';
import { parseFlags } from '../shell/flags';
import {
  joinLines,
  ProgramError,
  requireRoot,
  spend,
  withSubcommands,
  type Process,
  type Program,
} from '../shell/process';
import { loadData, readSnapshot } from './clusterData';
import { kubeadmCertificateCommands, parseDuration } from './kubeadmCertificates';
import { KubeadmCluster } from './kubeadmCluster';
import { clusterSchema, initSchema, readKubeadmConfig } from './kubeadmConfig';
import { join } from './kubeadmJoin';
import {
  adminConf,
  etcdFolder,
  phaseError,
  preflight,
  prepareNode,
  startKubelet,
} from './kubeadmNode';
import { printDefaults, uploadConfig, uploadProxyConfig } from './kubeadmStored';
import { kubeadmChanges } from './kubeadmUpgrade';
import { kubeletUnit } from './kubelet';
import { apiPort, chooseAddress, reachCluster } from './membership';

function ownVersion({ files }: Process): string {
  return installedVersion(files, 'kubeadm') ?? '';
}

function minorOf(version: string): string | undefined {
  return /^v?(1\.\d+)\.\d+$/.exec(version)?.[1];
}

function joinCommand(cluster: KubeadmCluster, token: string): string {
  return `kubeadm join ${cluster.endpoint} --token ${token} --discovery-token-ca-cert-hash ${cluster.caCertHash} \n`;
}

/** The cluster that admin.conf points to. */
function administeredCluster({ system, files }: Process): KubeadmCluster {
  const endpoint = /server: https:\/\/(\S+)/.exec(files.readText(adminConf))?.[1];
  const cluster = reachCluster(system, endpoint ?? '');
  if (cluster instanceof KubeadmCluster && cluster === system.guest.membership?.cluster)
    return cluster;
  throw new ProgramError('x509: certificate signed by unknown authority');
}

/** Reuses the CA on the disk if there is one. */
function authorityOn({ files }: Process): Promise<CertificateAuthority> {
  const [cert, key] = ['crt', 'key'].map((type) =>
    files.readOptional(`/etc/kubernetes/pki/ca.${type}`),
  );
  return cert && key ? loadAuthority({ cert, key }) : createAuthority('CN=kubernetes');
}

const init: Program = async (args, process) => {
  const { system, files, stdout } = process;
  const flags = parseFlags(args, [
    ...['config=', 'skip-token-print'],
    ...['ignore-preflight-errors=', 'skip-phases='],
  ]);
  const file = flags.value('config');
  const node = readKubeadmConfig(files, file, 'InitConfiguration', initSchema);
  const config = readKubeadmConfig(files, file, 'ClusterConfiguration', clusterSchema);
  const version = config.kubernetesVersion ?? ownVersion(process);
  stdout(`[init] Using Kubernetes version: ${version}\n`);
  if (minorOf(version) !== minorOf(ownVersion(process))) {
    throw phaseError('preflight', `kubeadm ${ownVersion(process)} cannot deploy ${version}`);
  }
  node.nodeRegistration.ignorePreflightErrors.push(...flags.values('ignore-preflight-errors'));
  const order = {
    nodeRegistration: node.nodeRegistration,
    controlPlane: node,
    externalEtcd: config.etcd.external,
  };
  preflight(order, process);

  const ownEndpoint = `${chooseAddress(system, node.localAPIEndpoint.advertiseAddress)}:${apiPort}`;
  const authority = await authorityOn(process);
  const cluster = new KubeadmCluster(
    version,
    authority,
    config,
    config.controlPlaneEndpoint ?? ownEndpoint,
  );
  const restored = `${etcdFolder}/member/snap/db`;
  if (files.exists(restored)) loadData(cluster, readSnapshot(files.read(restored)));
  uploadConfig(cluster, files, file);
  uploadProxyConfig(cluster, files, file);
  stdout('[certs] Using certificateDir folder "/etc/kubernetes/pki"\n');
  files.put('/etc/kubernetes/super-admin.conf', '', { mode: 0o600 });
  const membership = await prepareNode(cluster, order, process);
  stdout(
    '[wait-control-plane] Waiting for the kubelet to boot up the control plane as static Pods\n',
  );
  await spend(process, 'kubeadmInit');
  await startKubelet(cluster, membership, process);

  const token = cluster.createToken(parseLifetime('24h'));
  stdout('\nYour Kubernetes control-plane has initialized successfully!\n\n');
  stdout(joinCommand(cluster, flags.has('skip-token-print') ? '<value withheld>' : token));
};

const uploadCertificates: Program = (args, process) => {
  const flags = parseFlags(args, ['config=', 'upload-certs']);
  if (!flags.has('upload-certs')) {
    return process.stdout('[upload-certs] Skipping phase. Please see --upload-certs\n');
  }
  const file = flags.value('config');
  const config = file && readKubeadmConfig(process.files, file, 'InitConfiguration', initSchema);
  const key = (config && config.certificateKey) || randomBytes(32).toString('hex');
  administeredCluster(process).certificateKey = key;
  process.stdout(
    joinLines([
      '[upload-certs] Storing the certificates in Secret "kubeadm-certs" in the "kube-system" Namespace',
      '[upload-certs] Using certificate key:',
      key,
    ]),
  );
};

function parseLifetime(duration: string): number {
  return parseDuration(duration) || Infinity;
}

const createToken: Program = (args, process) => {
  const flags = parseFlags(args, ['ttl=', 'print-join-command']);
  const cluster = administeredCluster(process);
  const token = cluster.createToken(parseLifetime(flags.value('ttl') ?? '24h'));
  process.stdout(flags.has('print-join-command') ? joinCommand(cluster, token) : `${token}\n`);
};

/** Removes the node's etcd member and cleans the disk. The Node object remains. */
const reset: Program = (args, process) => {
  const { guest, systemd, files } = process.system;
  if (!parseFlags(args, ['f|force']).has('force'))
    throw new ProgramError('aborted reset operation');
  requireRoot(process, '[ERROR IsPrivilegedUser]: user is not running as root');
  const { membership } = guest;
  if (membership?.cluster.hasQuorum) membership.cluster.etcdMembers.delete(membership.name);
  systemd.stop(kubeletUnit);
  guest.membership = undefined;
  for (const folder of ['/etc/kubernetes', '/var/lib/kubelet', '/run/containerd/pods', etcdFolder])
    files.remove(folder);
  process.stdout(
    '[reset] Deleting contents of directories: [/etc/kubernetes/manifests /etc/kubernetes/pki]\n',
  );
};

const listImages: Program = (args, process) => {
  const flags = parseFlags(args, ['kubernetes-version=', 'image-repository=', 'config=']);
  const version = flags.value('kubernetes-version') ?? ownVersion(process);
  const repository = flags.value('image-repository') ?? 'registry.k8s.io';
  const components = ['apiserver', 'controller-manager', 'scheduler', 'proxy'];
  const images = [
    ...components.map((component) => `kube-${component}:${version}`),
    ...['coredns/coredns:v1.12.1', 'pause:3.10.1', 'etcd:3.6.5-0'],
  ];
  process.stdout(joinLines(images.map((image) => `${repository}/${image}`)));
};

const pullImages: Program = (args, process) => {
  const file = parseFlags(args, ['config=']).value('config');
  readKubeadmConfig(process.files, file, 'ClusterConfiguration', clusterSchema);
  if (!isOnline(process.system)) throw new ProgramError('failed to pull image: no such host');
};

export const kubeadm = withSubcommands({
  ...kubeadmChanges,
  ...kubeadmCertificateCommands,
  'config print init-defaults': printDefaults,
  'config images list': listImages,
  'config images pull': pullImages,
  'init phase upload-certs': uploadCertificates,
  'token create': createToken,
  init,
  join,
  reset,
});

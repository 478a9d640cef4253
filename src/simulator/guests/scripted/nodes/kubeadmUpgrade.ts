/** The kubeadm commands that change a running cluster. */
import { minor } from 'semver';
import { installedVersion } from '../shell/execute';
import { parseFlags } from '../shell/flags';
import { type Process, type Program, ProgramError, requireRoot, spend } from '../shell/process';
import { KubeadmCluster } from './kubeadmCluster';
import { type ClusterConfiguration, clusterSchema, readKubeadmConfig } from './kubeadmConfig';
import { servingCertificateFile } from './kubeadmNode';
import { uploadConfig, uploadProxyConfig, writeKubeletConfig } from './kubeadmStored';
import { reachesOwnCluster } from './kubelet';
import { issueServingCertificate, type Membership } from './membership';

function memberOf(process: Process): Membership & { cluster: KubeadmCluster } {
  requireRoot(process, '[ERROR IsPrivilegedUser]: user is not running as root');
  const { membership } = process.system.guest;
  const cluster = membership?.cluster;
  if (membership && cluster instanceof KubeadmCluster) return { ...membership, cluster };
  throw new ProgramError('the file /etc/kubernetes/kubelet.conf does not exist');
}

function reachedCluster(process: Process): KubeadmCluster {
  const { cluster } = memberOf(process);
  if (reachesOwnCluster(process.system, cluster)) return cluster;
  throw new ProgramError('unable to fetch the kubeadm-config ConfigMap: connection refused');
}

function configFile(args: string[]): string | undefined {
  return parseFlags(args, ['config=']).value('config');
}

function configIn(args: string[], { files }: Process): ClusterConfiguration {
  return readKubeadmConfig(files, configFile(args), 'ClusterConfiguration', clusterSchema);
}

function requireKubeadmOf(version: string, { files }: Process): void {
  const own = installedVersion(files, 'kubeadm') ?? '';
  if (minor(own) === minor(version)) return;
  throw new ProgramError(`kubeadm ${own} cannot be used for Kubernetes ${version}`);
}

const apply: Program = async (args, process) => {
  const flags = parseFlags(args, ['y|yes', 'dry-run']);
  const [version = ''] = flags.operands;
  const cluster = reachedCluster(process);
  if (!memberOf(process).serving) throw new ProgramError('admin.conf does not exist');
  if (!flags.has('yes')) throw new ProgramError("won't proceed; the user didn't answer (Y|y)");
  requireKubeadmOf(version, process);
  if (minor(version) > minor(cluster.version) + 1)
    throw new ProgramError(`Specified version to upgrade to "${version}" is too high`);
  if (flags.has('dry-run')) return;
  await spend(process, 'kubeadmInit');
  cluster.version = version;
  writeKubeletConfig(cluster, process.files);
  process.stdout(`[upgrade] SUCCESS! A control plane node was upgraded to "${version}".\n`);
};

const node: Program = async (args, process) => {
  parseFlags(args);
  requireKubeadmOf(reachedCluster(process).version, process);
  await spend(process, 'kubeadmJoin');
  writeKubeletConfig(reachedCluster(process), process.files);
};

/** Keeps an existing certificate. The simulator serves a new one once the kubelet restarts. */
const renewServingCertificate: Program = async (args, process) => {
  const { apiServer, controlPlaneEndpoint } = configIn(args, process);
  const { cluster, name, address } = memberOf(process);
  if (process.files.exists(servingCertificateFile)) return;
  const endpoint = controlPlaneEndpoint ?? cluster.endpoint;
  const names = [name, address, endpoint.replace(/:.*/, ''), ...apiServer.certSANs];
  const serving = await issueServingCertificate(cluster, names);
  process.files.put(servingCertificateFile, serving?.cert ?? '');
  process.system.guest.membership = { ...memberOf(process), serving };
};

export const kubeadmChanges: Record<string, Program> = {
  'upgrade apply': apply,
  'upgrade node': node,
  'init phase certs apiserver': renewServingCertificate,
  'init phase upload-config all'(args, process) {
    const cluster = reachedCluster(process);
    cluster.config = configIn(args, process);
    cluster.endpoint = cluster.config.controlPlaneEndpoint ?? cluster.endpoint;
    uploadConfig(cluster, process.files, configFile(args));
  },
  'init phase addon kube-proxy'(args, process) {
    configIn(args, process);
    uploadProxyConfig(reachedCluster(process), process.files, configFile(args));
  },
};

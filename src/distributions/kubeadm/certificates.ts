import { readGuestKubeconfig } from '../../kubernetes/kubeconfig/access';
import { WORK_FOLDER } from '../../machines/preparation';
import { startUnit } from '../../machines/systemd';
import {
  datastoreCertificate,
  type CertificateFile,
  type NodeCertificates,
  type RenewalJob,
} from '../certificates';
import { initConfig } from './config';
import { restartStaticPods } from './staticPods';

const FOLDER = '/etc/kubernetes';
const KUBELET_PKI = '/var/lib/kubelet/pki';
const CONFIG = `${WORK_FOLDER}/kubeadm-certificates.yaml`;

const KUBECONFIGS = ['admin', 'super-admin', 'controller-manager', 'scheduler'];
const LEAVES = [
  ...['apiserver', 'apiserver-kubelet-client', 'apiserver-etcd-client', 'front-proxy-client'],
  ...['etcd/server', 'etcd/peer', 'etcd/healthcheck-client'],
];
const AUTHORITIES = ['ca', 'front-proxy-ca', 'etcd/ca'];

const KUBELET_CLIENT: CertificateFile = {
  name: 'kubelet-client',
  path: `${KUBELET_PKI}/kubelet-client-current.pem`,
  renewedBy: 'owner',
};
/** This file embeds a certificate only on the first control plane, and only if rotation is off. */
const KUBELET_CONF = kubeconfigFile('kubelet');

function kubeconfigFile(user: string): CertificateFile {
  const name = `${user}.conf`;
  return { name, path: `${FOLDER}/${name}`, renewedBy: 'slipway', isKubeconfig: true };
}

/** Named as `kubeadm certs` names them. */
function pkiFile(file: string, renewedBy: CertificateFile['renewedBy']): CertificateFile {
  return { name: file.replace('/', '-'), path: `${FOLDER}/pki/${file}.crt`, renewedBy };
}

/** Without a config file, kubeadm asks the API, and loses the validity period if it is down. */
async function runKubeadm(
  { cluster, issuer: { shell, machine, record } }: RenewalJob,
  args: string[],
  logOutput: boolean,
): Promise<string> {
  const content = initConfig({ ...cluster, version: record.cluster.version }, machine);
  await shell.writeFile({ path: CONFIG, content, mode: '0600' });
  const output = await shell.run(['kubeadm', ...args, '--config', CONFIG], {
    logOutput,
    hint: 'Fix the cause or correct the spec, then run the same command again.',
  });
  await shell.run(['rm', '-f', CONFIG]);
  return output;
}

/** A kubelet with an expired certificate cannot request a new one, and does not even start. */
async function reissueKubeletCertificate(job: RenewalJob): Promise<void> {
  const { shell, record } = job.node;
  const identity = ['--org', 'system:nodes', '--client-name', `system:node:${record.name}`];
  // One year, like the certificates that the cluster signs for kubelets.
  const args = ['kubeconfig', 'user', ...identity, '--validity-period', '8760h'];
  const kubeconfig = await runKubeadm(job, args, false);
  if (job.due.some(({ name }) => name === KUBELET_CONF.name))
    await shell.writeFile({ path: KUBELET_CONF.path, content: kubeconfig, mode: '0600' });
  const access = readGuestKubeconfig(kubeconfig, job.issuer.record.name);
  const content = `${access.clientCertificate?.trim()}\n${access.clientKey?.trim()}\n`;
  // The kubelet keeps rotating its certificate only while the current one is a symlink.
  const path = `${KUBELET_PKI}/kubelet-client-${Date.now()}.pem`;
  await shell.writeFile({ path, content, mode: '0600' });
  await shell.run(['ln', '-sf', path, KUBELET_CLIENT.path]);
}

export const kubeadmCertificates: NodeCertificates = {
  files(record) {
    if (record.role !== 'control-plane') return [KUBELET_CLIENT];
    return [
      ...KUBECONFIGS.map(kubeconfigFile),
      ...LEAVES.map((file) => pkiFile(file, 'slipway')),
      KUBELET_CONF,
      KUBELET_CLIENT,
      ...AUTHORITIES.map((file) => ({ ...pkiFile(file, 'nobody'), isRequired: file === 'ca' })),
      ...datastoreCertificate(record),
    ];
  },

  async renew(job) {
    const { node, due, activity } = job;
    const isControlPlane = node.record.role === 'control-plane';
    const isKubeletDue = due.some(({ name }) =>
      [KUBELET_CLIENT.name, KUBELET_CONF.name].includes(name),
    );
    if (isControlPlane) await runKubeadm(job, ['certs', 'renew', 'all'], true);
    if (isKubeletDue || !isControlPlane) await reissueKubeletCertificate(job);
    // This also ends the back-off of the pods that crashed while the API was down.
    await startUnit(node.shell, 'kubelet', activity);
    if (isControlPlane) await restartStaticPods(node.shell, activity);
  },
};

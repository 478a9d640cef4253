import { coerce, gte } from 'semver';
import { MINUTE } from '../../support/wait';
import { datastoreCertificate, type CertificateFile, type NodeCertificates } from '../certificates';
import { KUBECONFIG, serviceName } from './descriptor';
import { PROGRAM } from './install';

const DATA = '/var/lib/rancher/k3s';

// Only the certificates that every release creates. One left by an upgrade would always be due.
const SERVER = [
  ...['serving-kube-apiserver', 'client-kube-apiserver', 'client-auth-proxy'],
  ...['client-controller', 'client-scheduler', 'client-k3s-cloud-controller'],
  ...['etcd/client', 'etcd/server-client', 'etcd/peer-server-client'],
];
const AUTHORITIES = [
  'server-ca',
  'client-ca',
  'request-header-ca',
  'etcd/server-ca',
  'etcd/peer-ca',
];
const AGENT = ['client-kubelet', 'serving-kubelet', 'client-kube-proxy', 'client-k3s-controller'];

/** Earlier releases may lack `k3s certificate`. They renew expiring certificates at startup. */
const FIRST_WITH_ROTATE = '1.23.1';

// A single command, so that a broken connection does not leave the server stopped.
const ROTATE = [
  'systemctl stop k3s || exit 1',
  `${PROGRAM} certificate rotate`,
  'status=$?',
  'systemctl start --no-block k3s',
  'exit $status',
].join('\n');

function filesIn(
  folder: string,
  names: string[],
  renewedBy: CertificateFile['renewedBy'],
): CertificateFile[] {
  return names.map((name) => ({ name, path: `${DATA}/${folder}/${name}.crt`, renewedBy }));
}

export const k3sCertificates: NodeCertificates = {
  files(record) {
    const agent = filesIn('agent', AGENT, 'slipway');
    if (record.role !== 'control-plane') return agent;
    return [
      { name: 'client-admin', path: KUBECONFIG, renewedBy: 'slipway', isKubeconfig: true },
      ...filesIn('server/tls', SERVER, 'slipway'),
      ...agent,
      ...filesIn('server/tls', AUTHORITIES, 'nobody'),
      ...datastoreCertificate(record),
    ];
  },

  async renew({ cluster, node: { shell, record } }) {
    const unit = serviceName(record.role);
    const options = {
      timeoutMs: 5 * MINUTE,
      logOutput: true,
      hint: `See \`journalctl -u ${unit}\` on ${shell.machine}, then run the same command again.`,
    };
    const hasRotate = gte(coerce(cluster.version) ?? FIRST_WITH_ROTATE, FIRST_WITH_ROTATE);
    // An agent asks a server for new certificates each time that it starts.
    const rotates = record.role === 'control-plane' && hasRotate;
    const command = rotates ? ['sh', '-c', ROTATE] : ['systemctl', 'restart', '--no-block', unit];
    await shell.run(command, options);
  },
};

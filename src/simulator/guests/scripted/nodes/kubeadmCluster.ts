import { createHash, randomBytes, X509Certificate } from 'node:crypto';
import { stringify } from 'yaml';
import type { CertificateAuthority } from '../../../certificates';
import { Cluster } from '../../kubeApi/cluster';
import type { System } from '../system';
import type { ClusterConfiguration } from './kubeadmConfig';

export class KubeadmCluster extends Cluster {
  /** The key of the latest certificate upload. Each upload replaces the previous one. */
  certificateKey: string | undefined;
  /** The control-plane node that is joining etcd. etcd accepts one learner at a time. */
  learner: System | undefined;
  private readonly tokenExpiries = new Map<string, number>();

  constructor(
    version: string,
    authority: CertificateAuthority,
    public config: ClusterConfiguration,
    /** As `host:port`. */
    public endpoint: string,
  ) {
    super('kubeadm', version, authority);
    const cluster = {
      'certificate-authority-data': Buffer.from(authority.cert).toString('base64'),
      server: `https://${endpoint}`,
    };
    const kubeconfig = { apiVersion: 'v1', clusters: [{ cluster, name: '' }], kind: 'Config' };
    this.put({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'cluster-info', namespace: 'kube-public' },
      data: { kubeconfig: stringify(kubeconfig, { indentSeq: false, lineWidth: 0 }) },
    });
  }

  get caCertHash(): string {
    const { publicKey } = new X509Certificate(this.authority.cert);
    const der = publicKey.export({ type: 'spki', format: 'der' });
    return `sha256:${createHash('sha256').update(der).digest('hex')}`;
  }

  createToken(lifetimeMs: number): string {
    const token = `${randomBytes(3).toString('hex')}.${randomBytes(8).toString('hex')}`;
    this.tokenExpiries.set(token, Date.now() + lifetimeMs);
    return token;
  }

  acceptsToken(token: string): boolean {
    return Date.now() < (this.tokenExpiries.get(token) ?? 0);
  }
}

/** Describes the certificates of a distribution's nodes. */
import { parseCertificate, type Certificate } from '../kubernetes/certificates';
import type { MachineRecord } from '../machines/record';
import type { Shell } from '../machines/shell';
import { DATASTORE_CA } from '../services/datastore';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { SECOND } from '../support/wait';
import type { Cluster, ClusterNode } from './distribution';

export interface CertificateFile extends Pick<Certificate, 'name' | 'renewedBy'> {
  path: string;
  /** The file is a kubeconfig with an embedded certificate, not a PEM file. */
  isKubeconfig?: boolean;
  /** If this file is missing, the certificates are stored elsewhere and cannot be checked. */
  isRequired?: boolean;
}

export interface RenewalJob {
  cluster: Cluster;
  node: ClusterNode;
  /** A control-plane node, which has the CA key. For a control-plane node, the node itself. */
  issuer: ClusterNode;
  /** The node's certificates that are due for renewal. */
  due: Certificate[];
  activity: Activity;
}

export interface NodeCertificates {
  /** Files that a node does not have are skipped. */
  files(record: MachineRecord): CertificateFile[];
  /**
   * Renews the certificates and restarts what uses them. It neither calls nor waits for the API,
   * which may be down until the other control-plane nodes are renewed too.
   */
  renew(job: RenewalJob): Promise<void>;
}

/** For a distribution whose nodes rotate their own certificates. */
export interface OwnRotation {
  /** A sentence that tells the user about the rotation. */
  ownRotation: string;
  /** Why a merge cannot give the kubeconfig a new certificate. */
  whyNoNewKubeconfig?: string;
}

export function datastoreCertificate({ cluster }: MachineRecord): CertificateFile[] {
  if (cluster.datastore !== 'postgres') return [];
  return [{ name: 'datastore', path: DATASTORE_CA, renewedBy: 'nobody' }];
}

const EMBEDDED = 'client-certificate-data:';

/** Returns the lines that grep selects, by path. Missing files are skipped. */
async function search(
  shell: Shell,
  selection: string[],
  files: CertificateFile[],
): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  if (files.length === 0) return found;
  const command = ['grep', '-sHZ', '-m', '1', ...selection, ...files.map(({ path }) => path)];
  const { stdout, stderr } = await shell.attempt(command, { timeoutMs: 30 * SECOND });
  // The exit status is the same whether a file is missing or sudo refuses the command.
  if (stdout === '' && stderr.trim() !== '') {
    throw new SlipwayError(`Cannot read the certificates on ${shell.machine}.`, {
      evidence: stderr.trim(),
    });
  }
  for (const line of stdout.split('\n')) {
    const [path = '', text] = line.split('\0');
    if (text !== undefined) found.set(path, `${found.get(path) ?? ''}${text}\n`);
  }
  return found;
}

/** The private keys that share a file with a certificate stay on the machine. */
export async function readCertificateFiles(
  shell: Shell,
  files: CertificateFile[],
): Promise<Certificate[]> {
  const kubeconfigs = files.filter(({ isKubeconfig }) => isKubeconfig);
  const pemFiles = files.filter(({ isKubeconfig }) => !isKubeconfig);
  const [embedded, pems] = await Promise.all([
    search(shell, [EMBEDDED], kubeconfigs),
    search(shell, ['-B', '200', 'END CERTIFICATE'], pemFiles),
  ]);
  for (const [path, line] of embedded)
    pems.set(path, Buffer.from(line.replace(EMBEDDED, '').trim(), 'base64').toString());
  return files.flatMap(({ name, renewedBy, path, isRequired }) => {
    const pem = pems.get(path);
    if (!pem && isRequired)
      throw new SlipwayError(`${shell.machine} has no certificate at ${path}.`);
    return pem ? parseCertificate({ name, renewedBy }, pem, `${path} on ${shell.machine}`) : [];
  });
}

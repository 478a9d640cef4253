/** What a distribution says about its nodes' certificates. */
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
  /** It is a kubeconfig with the certificate in it, and not PEM. */
  isKubeconfig?: boolean;
  /** Without it the certificates are kept elsewhere, and so are unknown. */
  isRequired?: boolean;
}

export interface RenewalJob {
  cluster: Cluster;
  node: ClusterNode;
  /** A control plane, which has the authority's key. It is the node itself if that is one. */
  issuer: ClusterNode;
  /** The node's certificates that are due. */
  due: Certificate[];
  activity: Activity;
}

export interface NodeCertificates {
  /** Those that a node lacks are passed over. */
  files(record: MachineRecord): CertificateFile[];
  /**
   * Renews them, and restarts what uses them. It neither asks the API nor waits for it, since that
   * may be down until the other control planes have had their turn.
   */
  renew(job: RenewalJob): Promise<void>;
}

/** For a distribution whose nodes rotate their own. */
export interface OwnRotation {
  /** Says so, as a sentence. */
  ownRotation: string;
  /** Why a merge cannot give the kubeconfig a new certificate. */
  whyNoNewKubeconfig?: string;
}

export function datastoreCertificate({ cluster }: MachineRecord): CertificateFile[] {
  if (cluster.datastore !== 'postgres') return [];
  return [{ name: 'datastore', path: DATASTORE_CA, renewedBy: 'nobody' }];
}

const EMBEDDED = 'client-certificate-data:';

/** By path, the lines that grep picks from those files that exist. */
async function search(
  shell: Shell,
  selection: string[],
  files: CertificateFile[],
): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  if (files.length === 0) return found;
  const command = ['grep', '-sHZ', '-m', '1', ...selection, ...files.map(({ path }) => path)];
  const { stdout, stderr } = await shell.attempt(command, { timeoutMs: 30 * SECOND });
  // Its exit status is the same for a missing file as for a refusal by sudo.
  if (stdout === '' && stderr.trim() !== '') {
    throw new SlipwayError(`The certificates on ${shell.machine} cannot be read.`, {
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

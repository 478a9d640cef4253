import { WORK_FOLDER } from '../../machines/preparation';
import type { Role } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { Cluster, ClusterNode } from '../distribution';
import { initConfig, type JoinSecrets } from './config';

function find(pattern: RegExp, output: string, what: string, member: ClusterNode): string {
  const value = pattern.exec(output)?.[1];
  if (value) return value;
  throw new SlipwayError(`kubeadm on ${member.machine.name} did not print ${what}.`, {
    hint: 'Check that its kubeadm version matches the spec, then apply again.',
  });
}

/** An upload expires after two hours, so each control plane gets a fresh one. */
async function uploadCertificates(content: string, member: ClusterNode): Promise<string> {
  const path = `${WORK_FOLDER}/kubeadm-upload.yaml`;
  await member.shell.writeFile({ path, content, mode: '0600' });
  const upload = ['kubeadm', 'init', 'phase', 'upload-certs', '--upload-certs', '--config', path];
  return find(/^([0-9a-f]{64})$/m, await member.shell.run(upload), 'a certificate key', member);
}

/** Gets one node's join secrets from a running control plane. `config` locates the certificates. */
export async function issueJoinSecrets(
  cluster: Cluster,
  member: ClusterNode,
  role: Role,
  activity: Activity,
  config = initConfig(cluster, member.machine),
): Promise<JoinSecrets> {
  const create = ['kubeadm', 'token', 'create', '--ttl', '30m', '--print-join-command'];
  const command = await member.shell.run(create);
  const token = find(/--token (\S+)/, command, 'a token', member);
  const caCertHash = find(/--discovery-token-ca-cert-hash (\S+)/, command, "the CA's hash", member);
  activity.conceal(token);
  if (role !== 'control-plane') return { token, caCertHash };

  const certificateKey = await uploadCertificates(config, member);
  activity.conceal(certificateKey);
  return { token, caCertHash, certificateKey };
}

import { yearMs } from '../../../certificates';
import { adminKubeconfig, serveInstead } from '../../kubeApi/server';
import type { Files } from '../files';
import { parseFlags } from '../shell/flags';
import {
  notSimulated,
  type Process,
  type Program,
  ProgramError,
  requireRoot,
} from '../shell/process';
import { certificateIn } from './certificateFiles';
import { KubeadmCluster } from './kubeadmCluster';
import { type ClusterConfiguration, clusterSchema, readKubeadmConfig } from './kubeadmConfig';
import type { Membership } from './membership';

const folder = '/etc/kubernetes';
const unitMs: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000 };

/** Parses a Go duration, such as `1h30m`. */
export function parseDuration(duration: string): number {
  if (!/^(\d+[smh])+$/.test(duration)) throw notSimulated(`the duration '${duration}'`);
  return [...duration.matchAll(/(\d+)(.)/g)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (unitMs[unit] ?? 0),
    0,
  );
}

export function validityOf({ certificateValidityPeriod: period }: ClusterConfiguration): number {
  return typeof period === 'string' ? parseDuration(period) : yearMs;
}

/** Excludes the API server's serving certificate, which is issued for the node's names. */
export async function issueControlPlaneCertificates(
  cluster: KubeadmCluster,
  validityMs: number,
  files: Files,
): Promise<void> {
  const { clusterName, etcd } = cluster.config;
  const user = 'kubernetes-admin';
  const names = { cluster: clusterName, user, context: `${user}@${clusterName}` };
  const server = `https://${cluster.endpoint}`;
  const kubeconfig = await adminKubeconfig(cluster, server, names, { validityMs });
  for (const name of ['admin', 'controller-manager', 'scheduler'])
    files.put(`${folder}/${name}.conf`, kubeconfig, { mode: 0o600 });
  // Only `kubeadm init` creates super-admin.conf.
  if (files.exists(`${folder}/super-admin.conf`))
    files.write(`${folder}/super-admin.conf`, kubeconfig);

  const forEtcd = ['apiserver-etcd-client', 'etcd/server', 'etcd/peer', 'etcd/healthcheck-client'];
  const leaves = ['apiserver-kubelet-client', 'front-proxy-client'];
  for (const name of [...leaves, ...(etcd.external ? [] : forEtcd)])
    files.put(`${folder}/pki/${name}.crt`, certificateIn(kubeconfig) ?? '');
  for (const name of ['ca', 'front-proxy-ca', ...(etcd.external ? [] : ['etcd/ca'])])
    files.put(`${folder}/pki/${name}.crt`, cluster.authority.cert);
  files.put(`${folder}/pki/ca.key`, cluster.authority.key, { mode: 0o600 });
}

function controlPlaneOf(process: Process): {
  cluster: KubeadmCluster;
  serving: NonNullable<Membership['serving']>;
} {
  requireRoot(process, 'permission denied');
  const { cluster, serving } = process.system.guest.membership ?? {};
  if (cluster instanceof KubeadmCluster && serving) return { cluster, serving };
  throw new ProgramError(`couldn't load the CA from ${folder}/pki`);
}

/** The API server loads its new serving certificate at once. The other ones need a restart. */
const renewAll: Program = async (args, process) => {
  const { files, stdout } = process;
  const file = parseFlags(args, ['config=']).value('config');
  const validityMs = validityOf(
    readKubeadmConfig(files, file, 'ClusterConfiguration', clusterSchema),
  );
  const { cluster, serving } = controlPlaneOf(process);
  await issueControlPlaneCertificates(cluster, validityMs, files);
  const { authority } = cluster;
  const renewed = await authority.issueServer('CN=kube-apiserver', serving.names, validityMs);
  files.put(`${folder}/pki/apiserver.crt`, renewed.cert);
  serveInstead(serving, renewed);
  stdout('\nDone renewing certificates.\n');
};

const userKubeconfig: Program = async (args, process) => {
  const flags = parseFlags(args, ['config=', 'org=', 'client-name=', 'validity-period=']);
  readKubeadmConfig(process.files, flags.value('config'), 'ClusterConfiguration', clusterSchema);
  const { cluster } = controlPlaneOf(process);
  const user = flags.value('client-name');
  if (!user) throw new ProgramError('required flag(s) "client-name" not set');
  const { clusterName } = cluster.config;
  const names = { cluster: clusterName, user, context: `${user}@${clusterName}` };
  const client = {
    subject: [`CN=${user}`, ...flags.values('org').map((org) => `O=${org}`)].join(', '),
    validityMs: parseDuration(flags.value('validity-period') ?? '8760h'),
  };
  process.stdout(await adminKubeconfig(cluster, `https://${cluster.endpoint}`, names, client));
};

export const kubeadmCertificateCommands: Record<string, Program> = {
  'certs renew all': renewAll,
  'kubeconfig user': userKubeconfig,
};

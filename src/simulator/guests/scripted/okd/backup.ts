/**
 * `cluster-backup.sh`, which the etcd pod copies to each control-plane node.
 * It prints its errors on stdout.
 */
import { gzipSync } from 'node:zlib';
import { etcdSnapshot } from '../nodes/clusterData';
import { localEtcd } from '../nodes/snapshots';
import { notSimulated, type Program } from '../shell/process';
import { OkdCluster } from './cluster';

export const clusterBackup: Program = (args, process) => {
  const { files, stdout } = process;
  const refuse = (reason: string): number => {
    stdout(`${reason}\n`);
    return 1;
  };
  if (files.user !== 'root') return refuse('This script must be run as root');
  const [folder = ''] = args;
  if (args.length !== 1 || !files.exists(folder)) throw notSimulated('this use');
  const cluster = localEtcd(process);
  if (!(cluster instanceof OkdCluster) || !cluster.hasQuorum)
    return refuse('Could not find the status of the kube-apiserver.');
  if (!cluster.isSettled) return refuse('Currently the kube-apiserver operator is progressing.');

  const time = new Date().toISOString().slice(0, 19).replace('T', '_').replaceAll(':', '');
  const noResources = gzipSync(Buffer.alloc(1024));
  files.put(`${folder}/static_kuberesources_${time}.tar.gz`, noResources, { mode: 0o600 });
  files.put(`${folder}/snapshot_${time}.db`, etcdSnapshot(cluster), { mode: 0o600 });
  stdout(`snapshot db and kube resources are successfully saved to ${folder}\n`);
  return 0;
};

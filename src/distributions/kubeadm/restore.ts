/** `kubeadm init` keeps the certificate authorities and the etcd data that it finds. */
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { z } from 'zod';
import { pointName } from '../../machines/hostsFile';
import {
  DATA_TIME,
  RESTORE_FOLDER,
  setAside,
  SNAPSHOT_FILE,
  withSnapshot,
} from '../../machines/restoreFiles';
import type { Shell } from '../../machines/shell';
import { datastoreKind } from '../../services/datastore';
import type { ClusterSpec } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { MINUTE } from '../../support/wait';
import { apiName } from '../endpoint';
import { filesInKeys } from '../keysTar';
import type { InitJob, RestoreMethod } from '../restoreMethod';
import { initConfig } from './config';
import { kineFeaturesOf, startKine } from './kine';
import { CONFIG, JOINED_MARKER, runKubeadm } from './runKubeadm';
import { certifyIpv6 } from './servingCertificate';
import { COMPONENTS, CTR, MANIFESTS, stopStaticPods } from './staticPods';

const FOLDER = '/etc/kubernetes';
const KUBECONFIGS = ['admin', 'super-admin', 'controller-manager', 'scheduler', 'kubelet'].map(
  (name) => `${FOLDER}/${name}.conf`,
);
const LEAF_CERTIFICATES = [
  ...['apiserver', 'apiserver-kubelet-client', 'apiserver-etcd-client', 'front-proxy-client'],
  ...['etcd/server', 'etcd/peer', 'etcd/healthcheck-client'],
].flatMap((name) => [`${FOLDER}/pki/${name}.crt`, `${FOLDER}/pki/${name}.key`]);
/** The files that kubeadm creates for each machine. */
const NODE_FILES = [...KUBECONFIGS, `${FOLDER}/bootstrap-kubelet.conf`, ...LEAF_CERTIFICATES];

const dataDirSchema = z.object({ etcd: z.object({ local: z.object({ dataDir: z.string() }) }) });

function dataDirOf({ kubeadm }: ClusterSpec): string {
  const configured = dataDirSchema.safeParse(kubeadm.clusterConfiguration).data;
  return configured?.etcd.local.dataDir ?? '/var/lib/etcd';
}

/** The CAs, and the user's own files that the API server reads, such as an encryption config. */
function isShared(path: string): boolean {
  const isLocal = [MANIFESTS, `${FOLDER}/tmp`].some((folder) => path.startsWith(`${folder}/`));
  return path.startsWith(`${FOLDER}/`) && !isLocal && !NODE_FILES.includes(path);
}

async function pullEtcdImage(shell: Shell, config: string): Promise<string> {
  const path = `${RESTORE_FOLDER}/kubeadm.yaml`;
  await shell.writeFile({ path, content: config, mode: '0600' });
  const images = (action: string): Promise<string> =>
    shell.run(['kubeadm', 'config', 'images', action, '--config', path], {
      timeoutMs: 20 * MINUTE,
      hint: `Check that ${shell.machine} can pull images, then run the same command again.`,
    });
  await images('pull');
  const image = /^\S+\/etcd[:@]\S+$/m.exec(await images('list'))?.[0];
  if (image) return image;
  throw new SlipwayError(`kubeadm on ${shell.machine} lists no etcd image.`, {
    hint: 'Check `etcd` in `kubeadm.clusterConfiguration`.',
  });
}

async function restoreEtcd({ cluster, node }: InitJob, config: string): Promise<void> {
  const { shell, machine } = node;
  const image = await pullEtcdImage(shell, config);
  const mount = `type=bind,src=${RESTORE_FOLDER},dst=${RESTORE_FOLDER},options=rbind:rw`;
  // The name must be unique, because a killed run may have left its container behind.
  const inImage = (): string[] => [
    ...[...CTR, 'run', '--rm', '--mount', mount],
    ...[image, `slipway-restore-${Date.now()}`],
  ];
  // Early images of etcd 3.5 lack etcdutl, and from 3.6 on etcdctl cannot restore.
  const hasEtcdutl = (await shell.attempt([...inImage(), 'etcdutl', 'version'])).exitCode === 0;
  const peerUrl = `https://${machine.address}:2380`;
  const restore = [
    ...[hasEtcdutl ? 'etcdutl' : 'etcdctl', 'snapshot', 'restore', SNAPSHOT_FILE],
    ...[`--data-dir=${RESTORE_FOLDER}/etcd`, `--name=${machine.name}`],
    ...[`--initial-cluster=${machine.name}=${peerUrl}`, `--initial-advertise-peer-urls=${peerUrl}`],
    // A new cluster ID makes etcd reject a member of the old cluster that comes back.
    `--initial-cluster-token=restore-${Date.now()}`,
    // Clients outside the cluster must not wait for revisions that they have seen already.
    ...['--bump-revision=1000000000', '--mark-compacted'],
  ];
  await shell.run([...inImage(), ...restore], {
    timeoutMs: DATA_TIME,
    logOutput: true,
    hint: `Check that ${shell.machine} has enough free space for two copies of the snapshot, then run the same command again.`,
  });
  const dataDir = dataDirOf(cluster.spec);
  await shell.run(['mkdir', '-p', dataDir]);
  await shell.run(['chmod', '0700', dataDir]);
  await shell.run(['mv', `${RESTORE_FOLDER}/etcd/member`, `${dataDir}/member`], {
    timeoutMs: DATA_TIME,
  });
}

/** kubeadm stores a skipped add-on as disabled, and would then never upgrade CoreDNS. */
async function uploadConfig(shell: Shell, config: string): Promise<void> {
  await shell.writeFile({ path: CONFIG, content: config, mode: '0600' });
  await shell.run(['kubeadm', 'init', 'phase', 'upload-config', 'all', '--config', CONFIG], {
    timeoutMs: 5 * MINUTE,
    hint: `See \`journalctl -u kubelet\` on ${shell.machine}, then run the same command again.`,
  });
  await shell.run(['rm', '-f', CONFIG]);
}

export const kubeadmRestore: RestoreMethod = {
  async identityOn({ shell }) {
    const certificate = await shell.readFile(`${FOLDER}/pki/ca.crt`);
    return createHash('sha256').update(certificate).digest('hex');
  },

  // `kubeadm init` uploads its settings, so the restored cluster can use a new kine endpoint.
  featuresFor: kineFeaturesOf,

  // `kubeadm reset` is not used: it would call the cluster, and delete the user's static pods.
  async reset({ spec, node: { shell, record }, keepIn, activity }) {
    // Without these files, the kubelet waits for kubeadm as it does on a new machine.
    const kubelet = ['/var/lib/kubelet/config.yaml', '/var/lib/kubelet/pki'];
    await shell.run(['systemctl', 'stop', 'kubelet']);
    await shell.run(['rm', '-rf', JOINED_MARKER, CONFIG, ...kubelet]);
    const manifests = COMPONENTS.map((name) => `${MANIFESTS}/${name}.yaml`);
    if (record.role === 'control-plane') {
      await stopStaticPods(shell, activity);
      if (datastoreKind(spec)) {
        await shell.run(['systemctl', 'disable', 'kine']);
        await shell.run(['systemctl', 'stop', 'kine']);
      }
      for (const path of [`${dataDirOf(spec)}/member`, `${FOLDER}/pki`, ...manifests])
        await setAside(shell, path, keepIn);
    }
    await shell.run(['rm', '-f', ...NODE_FILES, `${FOLDER}/pki/ca.crt`]);
  },

  isHalfJoined: async ({ shell }) =>
    (await shell.exists(CONFIG)) && !(await shell.exists(JOINED_MARKER)),

  async writeKeys(shell, keys) {
    for (const [path, content] of filesInKeys(keys)) {
      if (!isShared(path)) continue;
      const mode = /\.(crt|pub)$/.test(path) ? '0644' : '0600';
      const input = Readable.from([content]);
      await shell.run(['install', '-D', '-m', mode, '/dev/stdin', path], { input });
    }
  },

  async init(job) {
    const { cluster, node, snapshot, activity } = job;
    const { shell, machine } = node;
    const config = initConfig(cluster, machine);
    await startKine(cluster, shell, activity);
    await pointName(shell, apiName(cluster), machine.address);
    if (snapshot) {
      activity.status(`Restoring etcd on ${machine.name}`);
      await withSnapshot(shell, snapshot(), () => restoreEtcd(job, config));
    }
    const hasData = `DirAvailable-${dataDirOf(cluster.spec).replaceAll('/', '-')}`;
    // The backup has CoreDNS, with whatever the user changed.
    const options = [`--ignore-preflight-errors=${hasData}`, '--skip-phases=addon/coredns'];
    await runKubeadm(shell, ['init', '--skip-token-print', ...options], config, activity);
    await certifyIpv6(cluster, machine, shell);
    await uploadConfig(shell, config);
    await job.correctObjects();
  },
};

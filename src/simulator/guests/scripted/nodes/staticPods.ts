/** The control plane's static pods. Each pod keeps the certificates that it started with. */
import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { Files } from '../files';
import { parseFlags } from '../shell/flags';
import {
  joinLines,
  notSimulated,
  type Program,
  ProgramError,
  requireRoot,
  withSubcommands,
} from '../shell/process';
import type { System } from '../system';
import { loadedFolder, timeLeft } from './certificateFiles';
import { readSnapshot } from './clusterData';

export const manifestFolder = '/etc/kubernetes/manifests';
const podFolder = '/run/containerd/pods';

/** Starts a new container for each manifest that has changed, as a running kubelet does. */
export function syncStaticPods(files: Files): void {
  for (const path of files.list(manifestFolder)) {
    const name = posix.basename(path, '.yaml');
    const manifest = files.readText(path);
    if (name.startsWith('.') || files.readOptional(`${podFolder}/${name}/manifest`) === manifest)
      continue;
    files.put(`${podFolder}/${name}/manifest`, manifest);
    files.put(`${podFolder}/${name}/id`, randomBytes(32).toString('hex'));
    const certificate = files.readOptional('/etc/kubernetes/scheduler.conf') ?? '';
    files.put(`${loadedFolder}/${name}`, certificate, { mode: 0o600 });
  }
}

/** Whether the certificates that the pod has read are still valid. */
export function podWorks(files: Files, name: string): boolean {
  return timeLeft(files, `${loadedFolder}/${name}`) > 0;
}

function containersOf({ files, systemd, guest }: System): { id: string; labels: string[] }[] {
  if (systemd.isActive('kubelet.service')) syncStaticPods(files);
  return files.list(podFolder).map((folder) => {
    const name = posix.basename(folder);
    const labels = Object.entries({
      'pod.namespace': 'kube-system',
      'pod.name': `${name}-${guest.membership?.name}`,
      'container.name': name,
    }).map(([key, value]) => `labels."io.kubernetes.${key}"=="${value}"`);
    return { id: files.readText(`${folder}/id`), labels };
  });
}

const list: Program = (args, process) => {
  const flags = parseFlags(args, ['q|quiet']);
  const [filter, ...more] = flags.operands;
  if (!flags.has('quiet') || more.length > 0) throw notSimulated('a table, or a second filter');
  requireRoot(process, 'failed to dial "/run/containerd/containerd.sock": permission denied');
  const wanted = filter?.split(',') ?? [];
  const found = containersOf(process.system).filter(({ labels }) =>
    wanted.every((label) => labels.includes(label)),
  );
  process.stdout(joinLines(found.map(({ id }) => id)));
};

/** If the kubelet is running, it replaces the killed container. */
const kill: Program = (args, process) => {
  const [id] = parseFlags(args, ['s|signal=']).operands;
  requireRoot(process, 'failed to dial "/run/containerd/containerd.sock": permission denied');
  const { files } = process.system;
  const folder = files.list(podFolder).find((one) => files.readText(`${one}/id`) === id);
  if (!folder) throw new ProgramError(`container "${id}" in namespace "k8s.io": not found`);
  if (process.system.systemd.isActive('kubelet.service')) files.put(`${folder}/manifest`, '');
  else files.remove(folder);
};

/** Runs only etcdutl, in etcd's image, with one folder mounted at its own path. */
const run: Program = (args, { files }) => {
  const start = args.indexOf('etcdutl');
  const flags = parseFlags(args.slice(0, start), ['rm', 'mount=']);
  if (start < 0 || !flags.operands[0]?.includes('/etcd:')) throw notSimulated('this container');
  if (args[start + 1] === 'version') return;
  const restore = parseFlags(args.slice(start + 1), [
    ...['data-dir=', 'name=', 'initial-cluster=', 'initial-advertise-peer-urls='],
    ...['initial-cluster-token=', 'bump-revision=', 'mark-compacted'],
  ]);
  const [, , file = ''] = restore.operands;
  const dataDir = restore.value('data-dir') ?? '';
  const mounted = /src=([^,]+),dst=\1,/.exec(flags.value('mount') ?? '')?.[1];
  if (![file, dataDir].every((path) => path.startsWith(`${mounted}/`)))
    throw new ProgramError(`open ${file}: no such file or directory`);
  if (files.exists(dataDir)) throw new ProgramError(`data-dir "${dataDir}" not empty`);
  readSnapshot(files.read(file));
  files.put(`${dataDir}/member/snap/db`, files.read(file), { mode: 0o600 });
};

export const ctr = withSubcommands({
  '--namespace k8s.io containers list': list,
  '--namespace k8s.io run': run,
  '--namespace k8s.io tasks kill': kill,
  '--namespace k8s.io tasks list': list,
});

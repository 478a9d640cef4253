import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Needs } from '../../machines/needs';
import type { RawConfig } from '../../spec/model';
import { isRawMap } from '../../spec/settings';
import { mergeConfig, toYaml } from '../../support/config';
import { MINUTE } from '../../support/wait';
import type { InstalledTool } from '../../tools/tool';
import type { PlannedCluster } from '../distribution';
import { kineConfiguration } from './kine';

const PROGRAMS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

/** Each release has the tags of etcd, CoreDNS and pause built in. */
function kubeadmOf(version: string): InstalledTool {
  return { name: 'kubeadm', versionArguments: ['version', '--output=short'], suits: () => version };
}

function imageOf(section: unknown): RawConfig {
  const { imageRepository, imageTag, disabled } = isRawMap(section) ? section : {};
  return { imageRepository, imageTag, disabled };
}

/** Only the keys that choose images, since the others may hold secrets. */
function imageSettings(cluster: PlannedCluster): RawConfig {
  const { spec, version } = cluster;
  const written = mergeConfig(kineConfiguration(cluster), spec.kubeadm.clusterConfiguration);
  const { external, local } = isRawMap(written.etcd) ? written.etcd : {};
  return {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'ClusterConfiguration',
    kubernetesVersion: version,
    imageRepository: written.imageRepository,
    etcd: isRawMap(external)
      ? { external: { endpoints: external.endpoints } }
      : { local: imageOf(local) },
    dns: imageOf(written.dns),
    proxy: { disabled: !spec.network.kubeProxy },
  };
}

async function askKubeadm(
  cluster: PlannedCluster,
  { toolbox, activity }: Needs,
): Promise<string[]> {
  const cwd = await mkdtemp(join(tmpdir(), 'slipway-kubeadm-'));
  try {
    await writeFile(join(cwd, 'config.yaml'), toYaml(imageSettings(cluster)));
    const args = ['config', 'images', 'list', '--config=config.yaml'];
    const text = await toolbox.run(
      kubeadmOf(cluster.version),
      args,
      { cwd, timeoutMs: MINUTE },
      activity,
    );
    return text.split(/\s+/).filter(Boolean);
  } finally {
    await rm(cwd, { recursive: true, force: true, maxRetries: 3 });
  }
}

export function addKubeadmNeeds(cluster: PlannedCluster, needs: Needs): Promise<void> {
  const { spec, version } = cluster;
  return needs.determine('images', "kubeadm's images", async () => {
    if (await needs.toolbox.find(kubeadmOf(version), needs.activity.signal)) {
      for (const image of await askKubeadm(cluster, needs)) needs.addImage(image, 'Kubernetes');
      return;
    }
    const { imageRepository } = spec.kubeadm.clusterConfiguration;
    const repository = typeof imageRepository === 'string' ? imageRepository : 'registry.k8s.io';
    for (const name of [...PROGRAMS, ...(spec.network.kubeProxy ? ['kube-proxy'] : [])])
      needs.addImage(`${repository}/${name}:${version}`, 'Kubernetes');
    needs.addUnknown(
      'images',
      `Only kubeadm ${version} can list its etcd, CoreDNS and pause images. Put it on PATH and run the command again, or run \`kubeadm config images list --kubernetes-version ${version}\` on a computer that has it.`,
    );
  });
}

import type { Needs } from '../../machines/needs';
import type { ClusterSpec } from '../../spec/model';
import { isMinorOnly } from '../../spec/versions';
import { MINUTE } from '../../support/wait';
import type { PlannedCluster } from '../distribution';
import { newestKubernetes } from '../releases';
import { confirmSchematic, installerName, schematicId, usesImageFile } from './image';
import { patchesByPool, valueAt, type WrittenPatch } from './patches';
import { talosctlFor } from './talosctl';

export const LIST_IMAGES = ['image', 'k8s-bundle'];

/** The images that have Kubernetes's version as their tag. */
const OF_KUBERNETES = /(?<=\/(?:kubelet|kube-(?:apiserver|controller-manager|scheduler|proxy)):).*/;

function setsTime({ patch }: WrittenPatch): boolean {
  return patch.kind === 'TimeSyncConfig' || valueAt(patch, ['machine', 'time']) !== undefined;
}

function addPatchNeeds(spec: ClusterSpec, needs: Needs): void {
  const pools = patchesByPool(spec);
  // A manifest may be a text inside a patch.
  if (/image|manifest|"urls"/i.test(JSON.stringify(pools))) {
    const message =
      'The images and the manifests that `talos.patches` name are not listed. Add them yourself.';
    needs.addUnknown('images', message);
  }
  if (!pools.every((patches) => patches.some(setsTime))) {
    const message =
      'Talos starts no kubelet until it has the time, which it asks time.cloudflare.com for. Name a time server of the site in `talos.patches`.';
    needs.addUnknown('packages', message);
  }
}

export async function addTalosNeeds(
  { spec, version }: PlannedCluster,
  needs: Needs,
): Promise<void> {
  const { cni, kubeProxy } = spec.network;
  const wanted = spec.talos.kubernetesVersion;
  needs.addImage(installerName(schematicId(spec), version), 'Talos upgrades');
  // Otherwise the fetch of the disk image registers it.
  if (usesImageFile(spec))
    await needs.determine('images', "whether the Image Factory has Talos's installer", () =>
      confirmSchematic(spec, needs.download),
    );
  addPatchNeeds(spec, needs);

  const kubernetes =
    wanted && isMinorOnly(wanted) ? await newestKubernetes(wanted, needs.lookUp) : wanted;
  await needs.determine('images', "Talos's images of Kubernetes", async () => {
    const talosctl = talosctlFor(version);
    if (!(await needs.toolbox.find(talosctl, needs.activity.signal))) {
      const message = `Only talosctl ${version} can name Talos's images of Kubernetes. Put it on PATH, and list again.`;
      return needs.addUnknown('images', message);
    }
    const text = await needs.toolbox.run(
      talosctl,
      LIST_IMAGES,
      { timeoutMs: MINUTE },
      needs.activity,
    );
    for (const image of text.split(/\s+/).filter(Boolean)) {
      if (cni !== 'flannel' && /\/(flannel|kube-network-policies):/.test(image)) continue;
      if (!kubeProxy && image.includes('/kube-proxy:')) continue;
      needs.addImage(kubernetes ? image.replace(OF_KUBERNETES, kubernetes) : image, 'Kubernetes');
    }
  });
}

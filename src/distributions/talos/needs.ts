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

/** The images that are tagged with the Kubernetes version. */
const OF_KUBERNETES = /(?<=\/(?:kubelet|kube-(?:apiserver|controller-manager|scheduler|proxy)):).*/;

function setsTime({ patch }: WrittenPatch): boolean {
  return patch.kind === 'TimeSyncConfig' || valueAt(patch, ['machine', 'time']) !== undefined;
}

function addPatchNeeds(spec: ClusterSpec, needs: Needs): void {
  const pools = patchesByPool(spec);
  // A patch may contain a manifest as inline text.
  if (/image|manifest|"urls"/i.test(JSON.stringify(pools))) {
    const message =
      'This list omits the images and manifests that `talos.patches` refers to. Add them yourself.';
    needs.addUnknown('images', message);
  }
  if (!pools.every((patches) => patches.some(setsTime))) {
    const message =
      'Talos does not start the kubelet until its clock is in sync, and it uses time.cloudflare.com by default. Set a local time server in `talos.patches`.';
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
  // Without an image file, fetching the disk image registers the schematic.
  if (usesImageFile(spec))
    await needs.determine('images', "whether the Image Factory has Talos's installer", () =>
      confirmSchematic(spec, needs.download),
    );
  addPatchNeeds(spec, needs);

  const kubernetes =
    wanted && isMinorOnly(wanted) ? await newestKubernetes(wanted, needs.lookUp) : wanted;
  await needs.determine('images', "Talos's Kubernetes images", async () => {
    const talosctl = talosctlFor(version);
    if (!(await needs.toolbox.find(talosctl, needs.activity.signal))) {
      const message = `Only talosctl ${version} can list Talos's Kubernetes images. Put it on PATH, and run the command again.`;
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

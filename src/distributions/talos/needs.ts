import type { Needs } from '../../machines/needs';
import { isMinorOnly } from '../../spec/versions';
import { MINUTE } from '../../support/wait';
import type { PlannedCluster } from '../distribution';
import { newestKubernetes } from '../releases';
import { installerName, schematicId } from './image';
import { patchesByPool } from './patches';
import { talosctlFor } from './talosctl';

export const LIST_IMAGES = ['image', 'k8s-bundle'];

/** The images that have Kubernetes's version as their tag. */
const OF_KUBERNETES = /(?<=\/(?:kubelet|kube-(?:apiserver|controller-manager|scheduler|proxy)):).*/;

export async function addTalosNeeds(
  { spec, version }: PlannedCluster,
  needs: Needs,
): Promise<void> {
  const { cni, kubeProxy } = spec.network;
  const wanted = spec.talos.kubernetesVersion;
  needs.addImage(installerName(schematicId(spec), version), 'Talos upgrades');
  if (/"image"/.test(JSON.stringify(patchesByPool(spec))))
    needs.addUnknown(
      'images',
      'The images that `talos.patches` name are not listed. Add them yourself.',
    );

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

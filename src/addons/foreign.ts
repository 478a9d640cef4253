/** Checks whether a distribution's add-ons can replace those of a cluster created elsewhere. */
import { z } from 'zod';
import type { KubernetesApi } from '../kubernetes/api';
import type { Problem } from '../spec/model';
import { error, warning } from '../spec/problems';
import type { Addon } from './addon';
import { KUBE_VIP } from './kubeVip';

const daemonSetsSchema = z.object({
  items: z.array(
    z.object({
      metadata: z.object({ name: z.string(), namespace: z.string() }),
      spec: z.object({
        selector: z.object({ matchLabels: z.record(z.string(), z.string()).default({}) }),
        template: z.object({
          spec: z.object({ containers: z.array(z.object({ image: z.string().default('') })) }),
        }),
      }),
    }),
  ),
});

const KUBE_VIP_IMAGE = /(^|\/)kube-vip(-iptables)?([:@]|$)/;

const KEEP_NETWORK = 'Set `network.cni` to none, and manage the pod network yourself.';

export async function checkForeignAddons(
  api: KubernetesApi,
  addons: Addon[],
  signal: AbortSignal | undefined,
): Promise<Problem[]> {
  const { items } = daemonSetsSchema.parse(await api.get('/apis/apps/v1/daemonsets', signal));
  // A selector is immutable, so Slipway can update only a DaemonSet that has Slipway's selector.
  const stateOf = (namespace: string, name: string): 'absent' | 'ours' | 'other' => {
    const found = items.find(({ metadata }) => {
      return metadata.namespace === namespace && metadata.name === name;
    });
    if (!found) return 'absent';
    const labels = Object.entries(found.spec.selector.matchLabels).join();
    return labels === `app.kubernetes.io/name,${name}` ? 'ours' : 'other';
  };
  // kube-vip's own generator calls it kube-vip-ds, and a Helm release gives it any name.
  const otherKubeVip = items.find(({ metadata: { namespace, name }, spec }) =>
    namespace === 'kube-system' && name === KUBE_VIP
      ? stateOf(namespace, name) === 'other'
      : spec.template.spec.containers.some(({ image }) => KUBE_VIP_IMAGE.test(image)),
  )?.metadata;
  const cni = ['network', 'cni'];
  return addons.flatMap(({ name }) => {
    if (name === 'flannel' && stateOf('kube-flannel', 'kube-flannel-ds') !== 'ours')
      return error(cni, `Slipway's Flannel would run alongside the cluster's CNI. ${KEEP_NETWORK}`);
    if (name === 'cilium' && stateOf('kube-system', 'cilium') === 'absent')
      return error(cni, `The cluster has no Cilium in kube-system. ${KEEP_NETWORK}`);
    if (name === 'cilium') {
      const message =
        "Slipway replaces the version and values of the cluster's Cilium. Copy any that you want to keep into `addons.cilium`.";
      return warning(cni, message);
    }
    if (name !== KUBE_VIP || !otherKubeVip) return [];
    const message = `The cluster already runs its own kube-vip. Delete the DaemonSet ${otherKubeVip.name} in ${otherKubeVip.namespace}, or keep its address with \`api.external\`.`;
    return error(['api', 'address'], message);
  });
}

import { z } from 'zod';
import type { Cluster } from './cluster';
import { ApiError } from './messages';
import { groupOf, type KubernetesObject, type Resource } from './resources';

const names = z.array(z.string()).default([]);
const configurationSchema = z.object({
  webhooks: z.array(
    z.object({
      name: z.string(),
      rules: z.array(z.object({ apiGroups: names, resources: names })).default([]),
    }),
  ),
});

const calledBefore = new WeakSet<KubernetesObject>();

/** A webhook's pod needs a Ready node. The first call fails, as if the pod were still starting. */
export function callWebhooks(cluster: Cluster, resource: Resource): void {
  for (const configuration of cluster.list('ValidatingWebhookConfiguration')) {
    const webhook = configurationSchema
      .safeParse(configuration)
      .data?.webhooks.find(({ rules }) =>
        rules.some(
          ({ apiGroups, resources }) =>
            apiGroups.includes(groupOf(resource.apiVersion)) && resources.includes(resource.name),
        ),
      );
    if (!webhook || (calledBefore.has(configuration) && cluster.readyKubelets().length > 0))
      continue;
    calledBefore.add(configuration);
    const failure = `failed calling webhook "${webhook.name}": no endpoints available for service`;
    throw new ApiError(500, `Internal error occurred: ${failure}`);
  }
}

/** Drains a node through the eviction API, which respects PodDisruptionBudgets. */
import { z } from 'zod';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { listInWords } from '../support/format';
import { NotYet } from '../support/wait';
import { KubernetesError, type KubernetesApi } from './api';
import { retryWhileTransient } from './waits';

const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';
const MOST_NAMED = 5;

const podSchema = z
  .object({
    metadata: z.object({
      name: z.string(),
      namespace: z.string(),
      uid: z.string().optional(),
      labels: z.record(z.string(), z.string()).default({}),
      annotations: z.record(z.string(), z.string()).default({}),
      deletionTimestamp: z.string().nullish(),
      ownerReferences: z
        .array(z.object({ kind: z.string(), controller: z.boolean().optional() }))
        .default([]),
    }),
    status: z.object({ phase: z.string().optional() }).optional(),
  })
  .transform(({ metadata, status }) => ({
    name: metadata.name,
    namespace: metadata.namespace,
    title: `${metadata.namespace}/${metadata.name}`,
    uid: metadata.uid,
    // An OpenShift operator recreates these pods, although it is not listed as their owner.
    isGuard: metadata.namespace.startsWith('openshift-') && metadata.labels.app === 'guard',
    controller: metadata.ownerReferences.find((owner) => owner.controller)?.kind,
    isMirror: MIRROR_ANNOTATION in metadata.annotations,
    isEnding: Boolean(metadata.deletionTimestamp),
    hasFinished: status?.phase === 'Succeeded' || status?.phase === 'Failed',
  }));

type Pod = z.infer<typeof podSchema>;

/** Static pods and DaemonSet pods belong to the node, and would only be recreated there. */
async function podsToMove(
  api: KubernetesApi,
  node: string,
  signal: AbortSignal | undefined,
): Promise<Pod[]> {
  const selector = encodeURIComponent(`spec.nodeName=${node}`);
  const list = await api.get(`/api/v1/pods?fieldSelector=${selector}`, signal);
  return z
    .object({ items: z.array(podSchema) })
    .parse(list)
    .items.filter((pod) => !pod.isMirror && !pod.hasFinished && pod.controller !== 'DaemonSet');
}

function refuseBarePods(pods: Pod[], node: string): void {
  const bare = pods
    .filter((pod) => !pod.controller && !pod.isGuard && !pod.isEnding)
    .map((pod) => pod.title);
  if (bare.length === 0) return;
  throw new SlipwayError(
    `${node} was not drained, because no controller would recreate ${listInWords(bare)} on another node.`,
    { hint: 'Delete or move the pods that have no controller, then apply again.' },
  );
}

/** Returns why the pod is still there. */
async function evict(api: KubernetesApi, pod: Pod, signal?: AbortSignal): Promise<string> {
  const { name, namespace, title } = pod;
  const ending = `the pod ${title} to terminate`;
  if (pod.isEnding) return ending;
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
  try {
    await api.post(`/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction, signal);
    return ending;
  } catch (error) {
    if (!(error instanceof KubernetesError)) throw error;
    if (error.status === 404) return ending;
    // 429 means that a PodDisruptionBudget allows no eviction. 500 means that the pod has two.
    if (error.status !== 429 && error.status !== 500) throw error;
    return `permission to evict the pod ${title} (${error.reason})`;
  }
}

/** The node must be cordoned. */
export function drainNode(api: KubernetesApi, node: string, activity: Activity): Promise<void> {
  const wait = {
    what: `${node} to be drained`,
    hint: 'Free up capacity for the pod on another node, or relax its PodDisruptionBudget. Then apply again.',
  };
  let shown = '';
  let uids: Set<string | undefined> | undefined;
  // The wait's generic status would hide the pod's name.
  return retryWhileTransient(wait, { ...activity, status: () => {} }, async () => {
    const present = await podsToMove(api, node, activity.signal);
    // A pod that tolerates the cordon may be rescheduled here, and would be evicted forever.
    const listed = (uids ??= new Set(present.map(({ uid }) => uid)));
    const pods = present.filter(({ uid }) => listed.has(uid));
    if (pods.length === 0) return undefined;
    refuseBarePods(pods, node);
    const reasons = await Promise.all(pods.map((pod) => evict(api, pod, activity.signal)));
    // "permission" sorts before "the pod", so blocked evictions come first.
    const [first = '', ...others] = reasons.sort().map((reason) => `Waiting for ${reason}`);
    if (first !== shown) activity.status(first);
    shown = first;
    return new NotYet([first, ...others].slice(0, MOST_NAMED).join('\n'));
  });
}

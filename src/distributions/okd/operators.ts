/** The cluster's operators install it and upgrade it. Slipway only watches them. */
import { z } from 'zod';
import type { Addon } from '../../addons/addon';
import type { KubernetesApi } from '../../kubernetes/api';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import { conditionsSchema, findCondition, Pending, watch } from './clusterApi';

export const CLUSTER_VERSION = '/apis/config.openshift.io/v1/clusterversions/version';
const OPERATORS = '/apis/config.openshift.io/v1/clusteroperators';
const MOST_NAMED = 5;

const operatorSchema = z.object({
  metadata: z.object({ name: z.string() }),
  status: z.object({ conditions: conditionsSchema }).default({ conditions: [] }),
});

const releaseSchema = z.object({ version: z.string(), image: z.string() });
const clusterVersionSchema = z.object({
  spec: z.object({
    channel: z.string().optional(),
    desiredUpdate: z.object({ version: z.string().optional() }).optional(),
  }),
  status: z
    .object({
      conditions: conditionsSchema,
      availableUpdates: z.array(releaseSchema).nullish(),
      history: z.array(z.object({ state: z.string(), version: z.string() })).nullish(),
    })
    .default({ conditions: [] }),
});

export type ClusterVersion = z.infer<typeof clusterVersionSchema>;

export async function readClusterVersion(
  api: KubernetesApi,
  activity: Activity,
): Promise<ClusterVersion> {
  return clusterVersionSchema.parse(await api.get(CLUSTER_VERSION, activity.signal));
}

function troubleOf({ status: { conditions } }: z.infer<typeof operatorSchema>): string | undefined {
  const busy = findCondition(conditions, 'Degraded') ?? findCondition(conditions, 'Progressing');
  if (findCondition(conditions, 'Available') && !busy) return undefined;
  const cause = busy ?? findCondition(conditions, 'Available', 'False');
  return cause?.message ?? 'It has not reported yet.';
}

/** Undefined once the cluster has fully reached a release, and every operator has settled. */
export async function pendingOperators(
  api: KubernetesApi,
  { status }: ClusterVersion,
  activity: Activity,
): Promise<Pending | undefined> {
  const list = await api.get(OPERATORS, activity.signal);
  const operators = z.object({ items: z.array(operatorSchema) }).parse(list).items;
  const pending = operators.filter(troubleOf);
  if (pending.length > 0) {
    const names = pending.map(({ metadata }) => metadata.name);
    const more = names.length > MOST_NAMED ? [`${names.length - MOST_NAMED} more`] : [];
    const ready = `${operators.length - pending.length} of ${operators.length} are ready`;
    return new Pending(
      `${ready}; pending: ${listInWords([...names.slice(0, MOST_NAMED), ...more])}`,
      pending.map((operator) => `${operator.metadata.name}: ${troubleOf(operator)}`).join('\n'),
    );
  }
  const { conditions, history } = status;
  const busy = findCondition(conditions, 'Failing') ?? findCondition(conditions, 'Progressing');
  if (!busy && history?.[0]?.state === 'Completed') return undefined;
  return new Pending(busy?.message ?? 'they are starting');
}

/** Modelled as an add-on, which is recorded when done, so that an interrupted run resumes here. */
export const clusterOperators: Addon = {
  name: 'cluster-operators',
  summary: "OKD's own operators, which install the rest of the cluster",
  digest: 'installed',
  phase: 'workload',
  tools: [],
  install({ api }, activity) {
    const wait = {
      what: 'the cluster operators',
      minutes: 70,
      hint: 'The console and authentication need the wildcard DNS record under `apps`, and ports 80 and 443 on the load balancer. Run `kubectl get clusteroperators` for details. Apply again to keep waiting.',
    };
    return watch(wait, activity, async () =>
      pendingOperators(api, await readClusterVersion(api, activity), activity),
    );
  },
};

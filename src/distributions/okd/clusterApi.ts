/** Shared helpers for calling an OKD cluster's API. */
import { z } from 'zod';
import { KubernetesApi, KubernetesError } from '../../kubernetes/api';
import type { Workstation } from '../../machines/system';
import type { Activity } from '../../support/activity';
import type { Hint } from '../../support/hints';
import { printable } from '../../support/lines';
import { MINUTE, NotYet, SECOND, waitFor } from '../../support/wait';
import type { PlannedCluster } from '../distribution';
import { apiUrl } from '../endpoint';
import { accessOf, type OkdSecrets } from './secrets';

export const conditionsSchema = z
  .array(z.object({ type: z.string(), status: z.string(), message: z.string().optional() }))
  .nullish()
  .transform((conditions) => conditions ?? []);

type Conditions = z.infer<typeof conditionsSchema>;

export function findCondition(
  conditions: Conditions,
  type: string,
  status = 'True',
): Conditions[number] | undefined {
  return conditions.find((condition) => condition.type === type && condition.status === status);
}

/** Connects through the load balancer, since at first only the bootstrap machine serves the API. */
export async function withApi<T>(
  { spec }: PlannedCluster,
  secrets: OkdSecrets,
  { dialer }: Workstation,
  work: (api: KubernetesApi) => Promise<T>,
): Promise<T> {
  const server = apiUrl(spec.api.address ?? '');
  const api = new KubernetesApi({ ...accessOf(secrets), server }, dialer);
  return work(api).finally(() => api.close());
}

/** Undefined for an object that does not exist. */
export function find(api: KubernetesApi, path: string, activity: Activity): Promise<unknown> {
  return api.get(path, activity.signal).catch((error: unknown) => {
    if (!(error instanceof KubernetesError && error.status === 404)) throw error;
  });
}

/** An unfinished wait. `summary` is shown while waiting, and `details` at the deadline. */
export class Pending extends NotYet {
  constructor(
    readonly summary: string,
    details = summary,
  ) {
    super(details);
  }
}

/** While a cluster installs or upgrades, its API and its RBAC roles can be briefly unavailable. */
export function watch<T>(
  wait: { what: string; minutes: number; hint: Hint },
  activity: Activity,
  probe: () => Promise<T | Pending>,
): Promise<T> {
  const timing = { timeoutMs: wait.minutes * MINUTE, maxIntervalMs: 5 * SECOND };
  let shown: string | undefined;
  return waitFor<T>({ ...wait, ...timing, signal: activity.signal }, async () => {
    const result = await probe().catch((error: unknown) => {
      const mayPass =
        error instanceof KubernetesError &&
        (error.isTransient || [401, 403, 404, 409].includes(error.status ?? 0));
      if (!mayPass) throw error;
      return new Pending('the API is not ready', error.message);
    });
    if (result instanceof Pending && result.summary !== shown) {
      shown = result.summary;
      activity.status(`Waiting for ${wait.what}: ${printable(shown)}`);
    }
    return result;
  });
}

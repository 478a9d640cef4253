import type { Activity } from '../support/activity';
import type { Hint } from '../support/hints';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import { KubernetesError, type KubernetesApi } from './api';
import { getNode, type KubernetesNode } from './nodes';

// An API server that has just started forbids everything until it has loaded its RBAC roles.
const ROLES_TIME = MINUTE;

/** Retries a call while the API is starting, or the object does not exist yet. */
export function retryWhileTransient<T>(
  wait: { what: string; hint: Hint; timeoutMs?: number; isOnCriticalPath?: boolean },
  activity: Activity,
  call: () => Promise<T | NotYet>,
): Promise<T> {
  const options = {
    timeoutMs: 10 * MINUTE,
    ...wait,
    signal: activity.signal,
    onWait: activity.status,
  };
  let firstRefusal: number | undefined;
  return waitFor(options, async () => {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof KubernetesError)) throw error;
      firstRefusal = error.status === 403 ? (firstRefusal ?? Date.now()) : undefined;
      const isEarlyRefusal = firstRefusal !== undefined && Date.now() - firstRefusal < ROLES_TIME;
      if (error.isTransient || error.status === 404 || isEarlyRefusal)
        return new NotYet(error.message, error);
      throw error;
    }
  });
}

export function awaitApi(api: KubernetesApi, hint: string, activity: Activity): Promise<void> {
  const wait = { what: `the Kubernetes API at ${api.server}`, hint, isOnCriticalPath: true };
  return retryWhileTransient(wait, activity, () => api.checkReady(activity.signal));
}

export function awaitNode(
  api: KubernetesApi,
  name: string,
  state: 'registered' | 'Ready',
  activity: Activity,
  isOnCriticalPath = false,
): Promise<KubernetesNode> {
  const wait = {
    isOnCriticalPath,
    what: `the node ${name} to be ${state}`,
    hint: [
      'Check that the machine can pull images, or set `mirrors.registries`. ',
      { action: 'merge-kubeconfig' },
      ' gives you kubectl access to investigate. Then apply again to resume.',
    ] satisfies Hint,
  };
  return retryWhileTransient(wait, activity, async () => {
    const node = await getNode(api, name, activity.signal);
    // A Node from a restored backup does not prove that its machine has registered.
    const isThere = state === 'registered' ? node.isAlive : node.ready;
    return isThere ? node : new NotYet(node.condition);
  });
}

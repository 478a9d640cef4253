/** The ConfigMaps in which kubeadm stores cluster-wide settings. */
import { z } from 'zod';
import { KubernetesError } from '../../kubernetes/api';
import { retryWhileTransient } from '../../kubernetes/waits';
import type { TakeoverJob } from '../takeover';

export interface Entry {
  namespace: string;
  name: string;
  entry: string;
}

type Source = Pick<TakeoverJob, 'api' | 'activity'>;

const namespace = 'kube-system';
export const CLUSTER_CONFIG = { namespace, name: 'kubeadm-config', entry: 'ClusterConfiguration' };
export const KUBELET_CONFIG = { namespace, name: 'kubelet-config', entry: 'kubelet' };
export const PROXY_CONFIG = { namespace, name: 'kube-proxy', entry: 'config.conf' };
export const CLUSTER_INFO = { namespace: 'kube-public', name: 'cluster-info', entry: 'kubeconfig' };

const configMapSchema = z.object({ data: z.record(z.string(), z.string()).default({}) });

function pathOf({ namespace, name }: Entry): string {
  return `/api/v1/namespaces/${namespace}/configmaps/${name}`;
}

/** Undefined if the cluster does not have the entry. */
export async function readEntry({ api, activity }: Source, at: Entry): Promise<string | undefined> {
  try {
    return configMapSchema.parse(await api.get(pathOf(at), activity.signal)).data[at.entry];
  } catch (error) {
    if (error instanceof KubernetesError && error.status === 404) return undefined;
    throw error;
  }
}

export function editEntry(
  source: Source,
  at: Entry,
  edit: (text: string) => string,
): Promise<void> {
  const { api, activity } = source;
  const wait = { what: `the API to update the ConfigMap ${at.name}`, hint: 'Apply again.' };
  return retryWhileTransient(wait, activity, async () => {
    const text = await readEntry(source, at);
    if (text === undefined || edit(text) === text) return;
    await api.patch(pathOf(at), { data: { [at.entry]: edit(text) } }, activity.signal);
  });
}

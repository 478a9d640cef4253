/** An entry of `addons.secrets`. */
import { KubernetesError, type KubernetesApi } from '../kubernetes/api';
import { applyObjects } from '../kubernetes/apply';
import type { KubernetesObject } from '../kubernetes/objects';
import { findObject } from '../kubernetes/recreate';
import { retryWhileTransient } from '../kubernetes/waits';
import type { KubernetesSecret } from '../spec/addons';
import type { NamedSecret } from '../spec/secrets';
import type { Activity } from '../support/activity';
import { digestOf } from '../support/config';
import { listInWords } from '../support/format';
import type { Addon } from './addon';
import { NO_SECRETS, type SecretSource } from './secretTexts';

const HINT = 'Check its `type` and the keys that this type needs, then apply again.';

/** Applying a bare namespace would remove the labels that one of Slipway's manifests gave it. */
function ensureNamespace(api: KubernetesApi, name: string, activity: Activity): Promise<void> {
  const { signal } = activity;
  const wait = { what: `the API to create the namespace ${name}`, hint: 'Apply again to resume.' };
  return retryWhileTransient(wait, activity, async () => {
    if (await findObject(api, `/api/v1/namespaces/${name}`, signal)) return;
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
    await api.post('/api/v1/namespaces', namespace, signal).catch((error: unknown) => {
      if (!(error instanceof KubernetesError && error.status === 409)) throw error;
    });
  });
}

export function dataSecrets(key: string, { data }: KubernetesSecret): NamedSecret[] {
  return Object.entries(data).map(([name, reference]) => {
    return { path: ['addons', 'secrets', key, 'data', name], reference };
  });
}

export function userSecret(key: string, written: KubernetesSecret): Addon {
  const { name = key, namespace, type, labels, data, once } = written;
  const secrets = dataSecrets(key, written);

  function objectOf({ textOf }: SecretSource): KubernetesObject {
    const entries = secrets.map((secret): [string, string] => [
      String(secret.path.at(-1)),
      Buffer.from(textOf(secret) ?? '').toString('base64'),
    ]);
    const metadata = { name, namespace, labels };
    return { apiVersion: 'v1', kind: 'Secret', metadata, type, data: Object.fromEntries(entries) };
  }

  return {
    name: `secret-${key}`,
    summary: `The Secret ${name} in the namespace ${namespace}, with ${listInWords(Object.keys(data))}`,
    digest: digestOf({ name, namespace, type, labels, data }),
    phase: 'workload',
    tools: [],
    path: ['addons', 'secrets', key],
    once,
    secrets,
    objects: (source) => Promise.resolve([objectOf(source)]),
    async install({ api, secrets: source = NO_SECRETS }, activity) {
      await ensureNamespace(api, namespace, activity);
      await applyObjects(api, [objectOf(source)], activity, HINT);
    },
  };
}

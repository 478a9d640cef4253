/**
 * What Slipway installed for each add-on, in a ConfigMap. It is in the cluster, so that it outlives
 * a control plane's record and comes back with a backup.
 */
import { z } from 'zod';
import { KubernetesError, type KubernetesApi } from '../kubernetes/api';
import { applyObjects } from '../kubernetes/apply';
import { objectSchema } from '../kubernetes/manifest';
import type { KubernetesObject } from '../kubernetes/objects';
import { storedObject, type StoredObject } from '../kubernetes/recreate';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';

const NAMESPACE = 'kube-system';
const CONFIG_MAPS = `/api/v1/namespaces/${NAMESPACE}/configmaps`;
const LABELS = { 'app.kubernetes.io/managed-by': 'slipway', 'slipway/inventory': 'addon' };

// These become arguments of helm, and anyone who may edit the ConfigMap can write them.
const shortName = z.string().regex(/^[a-z\d][a-z\d-]*$/);

const itemSchema = z.object({
  /** Its kind, name and namespace. */
  object: objectSchema,
  /** Absent until the install has finished. */
  uid: z.string().optional(),
  /** True if Slipway created the object, and false if it only changed it. */
  isOwned: z.boolean(),
});

const inventorySchema = z.object({
  /** The state is `installing` until the first install has finished. */
  state: z.enum(['installing', 'installed', 'handed-over']),
  items: z.array(itemSchema).default([]),
  release: z
    .object({
      name: shortName,
      namespace: shortName,
      isOwned: z.boolean(),
      /** Distinguishes this release from a later one of the same name. */
      firstDeployed: z.string().optional(),
      /** The last revision that Slipway created, and the keys of its secret values. */
      revision: z.number().optional(),
      secretKeys: z.array(z.string()).default([]),
    })
    .optional(),
});

export type Item = z.infer<typeof itemSchema>;
export type Inventory = z.infer<typeof inventorySchema>;
/** By the name of the add-on. */
export type Inventories = ReadonlyMap<string, Inventory>;

const listSchema = z.object({
  items: z.array(
    z.object({ metadata: z.object({ name: z.string() }), data: z.unknown().optional() }),
  ),
});

const PREFIX = 'slipway-addon-';

function parseInventory(name: string, data: unknown): Inventory {
  try {
    const { inventory } = z.object({ inventory: z.string() }).parse(data);
    return inventorySchema.parse(JSON.parse(inventory));
  } catch {
    throw new SlipwayError(
      `The ConfigMap ${NAMESPACE}/${name} is damaged, or was written by a newer version of Slipway.`,
      {
        hint: 'Update Slipway, or delete the ConfigMap. If you delete it, Slipway can no longer uninstall that add-on.',
      },
    );
  }
}

export async function readInventories(
  api: KubernetesApi,
  signal: AbortSignal | undefined,
): Promise<Inventories> {
  const query = new URLSearchParams({ labelSelector: 'slipway/inventory=addon' });
  const { items } = listSchema.parse(await api.get(`${CONFIG_MAPS}?${query}`, signal));
  return new Map(
    items.map(({ metadata: { name }, data }) => [
      name.slice(PREFIX.length),
      parseInventory(name, data),
    ]),
  );
}

export function writeInventory(
  api: KubernetesApi,
  addon: string,
  inventory: Inventory,
  activity: Activity,
): Promise<void> {
  const metadata = { name: PREFIX + addon, namespace: NAMESPACE, labels: LABELS };
  const data = { inventory: JSON.stringify(inventory) };
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
  return applyObjects(api, [configMap], { ...activity, log() {} });
}

export function deleteInventory(
  api: KubernetesApi,
  addon: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  return api.deleteIfPresent(`${CONFIG_MAPS}/${PREFIX}${addon}`, signal);
}

/** The fields that identify an object, without its content. */
export function referenceTo({ apiVersion, kind, metadata }: Item['object']): KubernetesObject {
  const namespace = metadata.namespace || undefined;
  return { apiVersion, kind, metadata: { name: metadata.name, namespace } };
}

export function describeObject({ kind, metadata: { name, namespace } }: Item['object']): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** Undefined if the cluster lacks the object, or its kind. */
export async function findLive(
  api: KubernetesApi,
  object: Item['object'],
  signal: AbortSignal | undefined,
): Promise<StoredObject | undefined> {
  try {
    return storedObject.parse(await api.get(await api.pathOf(referenceTo(object), signal), signal));
  } catch (error) {
    if (error instanceof KubernetesError && error.status === 404) return undefined;
    throw error;
  }
}

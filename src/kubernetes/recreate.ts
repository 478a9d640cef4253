/**
 * Changes an immutable field by deleting and recreating the object. Meanwhile a ConfigMap stores
 * the replacement, so that any computer can finish after a killed run.
 */
import { z } from 'zod';
import type { Activity } from '../support/activity';
import { NotYet } from '../support/wait';
import { KubernetesError, type KubernetesApi } from './api';
import { retryWhileTransient } from './waits';

const NOTE = { name: 'slipway-recreating', namespace: 'kube-system' };
const NOTE_PATH = `/api/v1/namespaces/${NOTE.namespace}/configmaps/${NOTE.name}`;

export const storedObject = z.looseObject({
  metadata: z.looseObject({
    name: z.string(),
    uid: z.string().optional(),
    deletionTimestamp: z.string().optional(),
    labels: z.record(z.string(), z.string()).optional(),
    annotations: z.record(z.string(), z.string()).optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z.array(z.unknown()).optional(),
  }),
});

export type StoredObject = z.infer<typeof storedObject>;

const recreationSchema = z.object({
  /** The API path of the objects of this kind. */
  collection: z.string(),
  /** The replacement, with the UID of the object that it replaces. */
  successor: storedObject,
  /** Fields of `spec` that make the old object safe to delete. */
  safeSpec: z.record(z.string(), z.string()).optional(),
  /** The object that uses this one. If that is deleted, the replacement keeps `safeSpec`. */
  user: z.object({ path: z.string(), uid: z.string().optional() }).optional(),
});

export type Recreation = z.infer<typeof recreationSchema>;

const noteSchema = z.object({ data: z.object({ recreation: z.string() }) });

/** Undefined if there is no such object. */
export function findObject(
  api: KubernetesApi,
  path: string,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  return api.get(path, signal).catch((error: unknown) => {
    if (!(error instanceof KubernetesError && error.status === 404)) throw error;
  });
}

async function hasLostUser(
  api: KubernetesApi,
  { user }: Recreation,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  if (!user) return false;
  const found = storedObject.optional().parse(await findObject(api, user.path, signal))?.metadata;
  return !found || found.uid !== user.uid || found.deletionTimestamp !== undefined;
}

async function carryOut(
  api: KubernetesApi,
  recreation: Recreation,
  activity: Activity,
): Promise<void> {
  const { collection, successor, safeSpec } = recreation;
  const { signal } = activity;
  const { name, uid, labels, annotations, finalizers, ownerReferences } = successor.metadata;
  const path = `${collection}/${encodeURIComponent(name)}`;
  const metadata = { name, labels, annotations, finalizers, ownerReferences };
  const wait = { what: `${name} to be recreated`, hint: 'Apply again to finish recreating it.' };
  await retryWhileTransient(wait, activity, async () => {
    const found = await findObject(api, path, signal);
    if (found !== undefined) {
      if (storedObject.parse(found).metadata.uid !== uid) return undefined;
      if (safeSpec) await api.patch(path, { spec: safeSpec }, signal);
      await api.delete(path, signal);
    }
    // Only after the delete: controllers restore their finalizers on an object that is not
    // terminating.
    if (await findObject(api, path, signal))
      await api.patch(path, { metadata: { uid, finalizers: null } }, signal);
    if (await findObject(api, path, signal)) return new NotYet('The old object still exists.');
    const object = { ...successor, metadata, status: undefined };
    if (!(await hasLostUser(api, recreation, signal))) return api.post(collection, object, signal);
    activity.warn(
      `The object that used ${name} was deleted. The data of ${name} is kept, so delete it if you do not need it.`,
    );
    const spec = { ...(successor.spec as object), ...safeSpec };
    return api.post(collection, { ...object, spec }, signal);
  });
  await api.delete(NOTE_PATH, signal);
  activity.log(`Recreated ${name}`);
}

async function readNote(
  api: KubernetesApi,
  signal: AbortSignal | undefined,
): Promise<Recreation | undefined> {
  const note = await findObject(api, NOTE_PATH, signal);
  if (note === undefined) return undefined;
  return recreationSchema.parse(JSON.parse(noteSchema.parse(note).data.recreation));
}

export async function hasUnfinishedRecreation(
  api: KubernetesApi,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  return (await findObject(api, NOTE_PATH, signal)) !== undefined;
}

export async function finishRecreation(api: KubernetesApi, activity: Activity): Promise<void> {
  const begun = await readNote(api, activity.signal);
  if (begun) await carryOut(api, begun, activity);
}

/** Call `finishRecreation` before reading the object. */
export async function recreateObject(
  api: KubernetesApi,
  recreation: Recreation,
  activity: Activity,
): Promise<void> {
  const data = { recreation: JSON.stringify(recreation) };
  await api.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: NOTE, data }, activity.signal);
  await carryOut(api, recreation, activity);
}

import { parse } from 'yaml';
import { z } from 'zod';
import type { Cluster } from './cluster';
import { ApiError, type ApiRequest, type ApiResponse, json } from './messages';
import type { KubernetesObject, Resource } from './resources';
import { kindSchemas, objectSchema } from './validation';
import { changedImmutableField } from './volumes';
import { callWebhooks } from './webhooks';

export interface Target {
  resource: Resource;
  name: string;
  namespace?: string;
}

export function notFound(plural: string, name: string): ApiError {
  return new ApiError(404, `${plural} "${name}" not found`);
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** JSON Merge Patch (RFC 7386). */
function mergePatch(original: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = new Map(Object.entries(isRecord(original) ? original : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

function parseBody(body = ''): unknown {
  try {
    return parse(body);
  } catch {
    throw new ApiError(400, 'error decoding patch');
  }
}

function validate<T>(schema: z.ZodType<T>, content: unknown, { resource, name }: Target): T {
  const result = schema.safeParse(content);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
  throw new ApiError(422, `${resource.kind} "${name}" is invalid: ${problems.join(', ')}`);
}

/** A merge patch, or server-side apply by a single manager, which then owns the whole object. */
export function patchObject(cluster: Cluster, target: Target, request: ApiRequest): ApiResponse {
  const { resource, name, namespace } = target;
  const existing = cluster.get(resource.kind, name, namespace);
  let content = parseBody(request.body);
  if (request.contentType === 'application/merge-patch+json') {
    if (!existing) throw notFound(resource.name, name);
    content = mergePatch(existing, content);
  } else if (request.contentType !== 'application/apply-patch+yaml') {
    throw new ApiError(415, 'the body of the request was in an unknown format');
  } else if (!/[?&]fieldManager=[^&]/.test(request.url)) {
    throw new ApiError(422, 'fieldManager: Required value: is required for apply patch');
  }
  return json(store(cluster, target, content), existing ? 200 : 201);
}

const statusPatchSchema = z.strictObject({
  status: z.strictObject({
    conditions: z.array(z.looseObject({ type: z.literal('Ready') })),
    addresses: z.array(z.looseObject({ type: z.literal('InternalIP') })).optional(),
  }),
});

/** The patched status is visible only while no kubelet backs the Node. */
export function patchNodeStatus(cluster: Cluster, name: string, request: ApiRequest): ApiResponse {
  const node = cluster.get('Node', name);
  if (!node) throw notFound('nodes', name);
  const patch = statusPatchSchema.safeParse(parseBody(request.body)).data;
  if (!patch || request.contentType !== 'application/strategic-merge-patch+json')
    throw new ApiError(
      400,
      'only a strategic merge patch of the Ready condition and the address is simulated',
    );
  return json(cluster.put({ ...node, status: mergePatch(node.status, patch.status) }));
}

/** A POST to a collection. */
export function createObject(
  cluster: Cluster,
  collection: Omit<Target, 'name'>,
  request: ApiRequest,
): ApiResponse {
  const content = parseBody(request.body);
  const { name } = validate(objectSchema, content, { ...collection, name: '' }).metadata;
  const { resource, namespace } = collection;
  if (cluster.get(resource.kind, name, namespace))
    throw new ApiError(409, `${resource.name} "${name}" already exists`);
  return json(store(cluster, { ...collection, name }, content), 201);
}

function store(cluster: Cluster, target: Target, content: unknown): KubernetesObject {
  const { resource, name, namespace } = target;
  const object = validate(objectSchema, content, target);
  const { metadata } = object;
  const isSameKind = object.kind === resource.kind && object.apiVersion === resource.apiVersion;
  if (!isSameKind || metadata.name !== name || (metadata.namespace ?? namespace) !== namespace) {
    throw new ApiError(400, 'the kind, name or namespace of the object does not match the URL');
  }
  if (namespace && !cluster.get('Namespace', namespace)) throw notFound('namespaces', namespace);
  validate(kindSchemas[resource.kind] ?? objectSchema, object, target);
  const existing = cluster.get(resource.kind, name, namespace);
  const frozen = existing && changedImmutableField(existing, object);
  if (frozen)
    throw new ApiError(422, `${resource.kind} "${name}" is invalid: ${frozen}: field is immutable`);
  callWebhooks(cluster, resource);
  return cluster.put({ ...object, metadata: { ...metadata, namespace } });
}

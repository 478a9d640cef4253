import { unescape } from 'node:querystring';
import type { Cluster } from './cluster';
import { evict, nodeOfPod } from './evictions';
import { ApiError, type ApiRequest, type ApiResponse, json } from './messages';
import { createObject, notFound, patchNodeStatus, patchObject } from './patch';
import { basePath, discoveryDocument, type Resource, servedResources } from './resources';
import { labelSelector } from './selectors';
import { endpointSlices } from './services';
import { asTable, withStatus } from './views';

const healthPaths = ['/healthz', '/livez', '/readyz'];
const evictionPath = /^\/api\/v1\/namespaces\/([^/]+)\/pods\/([^/]+)\/eviction$/;
const nodeStatusPath = /^\/api\/v1\/nodes\/([^/]+)\/status$/;
const objectPath =
  /^(\/api\/v1|\/apis\/[^/]+\/[^/]+)(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/;

export function answer(cluster: Cluster, request: ApiRequest): ApiResponse {
  try {
    return route(cluster, request);
  } catch (error) {
    if (error instanceof ApiError) return error.toResponse();
    throw error;
  }
}

function text(body: string): ApiResponse {
  return { status: 200, contentType: 'text/plain', body };
}

function route(cluster: Cluster, request: ApiRequest): ApiResponse {
  const [path = ''] = request.url.split('?');
  if (cluster.distribution === 'k3s' && path === '/ping') return text('pong');
  if (!request.isAuthenticated) checkAnonymous(cluster, path);

  if (path === '/version') {
    const [major, minor] = cluster.version.slice(1).split('.');
    return json({ major, minor, gitVersion: cluster.version, platform: 'linux/amd64' });
  }
  const intercepted = cluster.intercept?.(request);
  if (intercepted) return intercepted;
  const resources = servedResources(cluster.list('CustomResourceDefinition'));
  const discovery = discoveryDocument(resources, path);
  if (discovery) return json(discovery);
  if (!cluster.hasQuorum) throw new ApiError(500, 'etcdserver: request timed out');
  const [, namespace, pod] = evictionPath.exec(path) ?? [];
  if (namespace && pod && request.method === 'POST') return evict(cluster, namespace, pod);
  const [, node] = nodeStatusPath.exec(path) ?? [];
  if (node && request.method === 'PATCH') return patchNodeStatus(cluster, node, request);
  return healthPaths.includes(path) ? text('ok') : serveObjects(cluster, resources, path, request);
}

/** k3s and Talos disable anonymous requests. kubeadm allows them for health and version. */
function checkAnonymous(cluster: Cluster, path: string): void {
  if (cluster.distribution !== 'kubeadm') throw new ApiError(401, 'Unauthorized');
  if ([...healthPaths, '/version'].includes(path)) return;
  throw new ApiError(403, `forbidden: User "system:anonymous" cannot get path "${path}"`);
}

function serveObjects(
  cluster: Cluster,
  resources: Resource[],
  path: string,
  request: ApiRequest,
): ApiResponse {
  const [, base, namespace, plural, encodedName] = objectPath.exec(path) ?? [];
  const resource = resources.find(
    ({ apiVersion, name }) => basePath(apiVersion) === base && name === plural,
  );
  const isInScope = namespace ? resource?.namespaced : !(resource?.namespaced && encodedName);
  if (!resource || !isInScope) {
    throw new ApiError(404, 'the server could not find the requested resource');
  }
  if (request.contentType?.includes('protobuf')) {
    const advice = 'use `kubectl apply --validate=false -f FILE` instead of `kubectl create`';
    throw new ApiError(415, `protobuf is not simulated: ${advice}`);
  }
  if (/[?&](watch=|dryRun=|fieldSelector=(?!spec\.nodeName%3D))/.test(request.url)) {
    throw new ApiError(400, 'watches, most field selectors and dry runs are not simulated');
  }
  const { apiVersion, kind } = resource;
  const wantsTable = request.accept?.includes('as=Table');

  if (encodedName === undefined) {
    if (request.method === 'POST' && resource.namespaced === Boolean(namespace))
      return createObject(cluster, { resource, namespace }, request);
    if (request.method !== 'GET') throw methodNotAllowed(request);
    const query = new URLSearchParams(request.url.slice(path.length));
    const isSelected = labelSelector(query.get('labelSelector'));
    const derived = kind === 'EndpointSlice' ? endpointSlices(cluster, namespace) : [];
    const node = query.get('fieldSelector')?.split('=')[1];
    const objects = [...cluster.list(kind, namespace), ...derived]
      .filter(({ metadata }) => isSelected(metadata.labels))
      .filter((object) => node === undefined || nodeOfPod(object) === node);
    if (wantsTable) return json(asTable(cluster, kind, objects));
    const items = objects.map((object) => withStatus(cluster, object));
    return json({ apiVersion, kind: `${kind}List`, metadata: {}, items });
  }

  const name = unescape(encodedName);
  if (request.method === 'PATCH')
    return patchObject(cluster, { resource, name, namespace }, request);
  const object = cluster.get(kind, name, namespace);
  if (!object) throw notFound(resource.name, name);
  if (request.method === 'DELETE') cluster.delete(object);
  else if (request.method !== 'GET') throw methodNotAllowed(request);
  return json(wantsTable ? asTable(cluster, kind, [object]) : withStatus(cluster, object));
}

function methodNotAllowed({ method }: ApiRequest): ApiError {
  return new ApiError(405, `${method} is not allowed here, or not simulated`);
}

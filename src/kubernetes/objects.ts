import { z } from 'zod';

export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string> };
  [field: string]: unknown;
}

/** The API's discovery data for the kinds of one group and version. */
export const resourceListSchema = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});

export type ApiResource = z.infer<typeof resourceListSchema>['resources'][number];

export function groupPath(apiVersion: string): string {
  return apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** The object with the namespace that its kind needs (`default` if unset), and its path. */
export function placeObject(
  written: KubernetesObject,
  resource: ApiResource,
): { object: KubernetesObject; path: string } {
  const { apiVersion, metadata } = written;
  const namespace = resource.namespaced ? metadata.namespace || 'default' : undefined;
  const scope = namespace ? `/namespaces/${namespace}` : '';
  return {
    object: { ...written, metadata: { ...metadata, namespace } },
    path: `${groupPath(apiVersion)}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`,
  };
}

/** Reads Helm's history of a release. Helm stores each revision in a Secret. */
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import type { KubernetesApi } from '../../kubernetes/api';
import { SlipwayError } from '../../support/errors';
import { MIB } from '../../support/format';

export interface ReleaseName {
  name: string;
  namespace: string;
}

const listSchema = z.object({
  items: z.array(
    z.object({
      metadata: z.object({ labels: z.object({ status: z.string(), version: z.coerce.number() }) }),
      data: z.object({ release: z.string() }).optional(),
    }),
  ),
});

const revisionSchema = z.object({
  version: z.number(),
  info: z.object({ status: z.string(), first_deployed: z.string().optional() }),
  chart: z.object({ metadata: z.object({ version: z.string().optional() }) }),
  config: z.record(z.string(), z.unknown()).nullish(),
  manifest: z.string().default(''),
});

export type Revision = z.infer<typeof revisionSchema>;

function decode(data: string, { name, namespace }: ReleaseName): Revision {
  try {
    // Helm encodes it once, and the API once more.
    const packed = Buffer.from(Buffer.from(data, 'base64').toString(), 'base64');
    const text = gunzipSync(packed, { maxOutputLength: 64 * MIB }).toString();
    return revisionSchema.parse(JSON.parse(text));
  } catch {
    throw new SlipwayError(`Cannot read Helm's record of the release ${name}.`, {
      hint: `Check it with \`helm history ${name} -n ${namespace}\`.`,
    });
  }
}

/** The deployed revision, or else the last failed one. Undefined if there is no release. */
export async function readRevision(
  api: KubernetesApi,
  release: ReleaseName,
  signal: AbortSignal | undefined,
): Promise<Revision | undefined> {
  const labelSelector = `owner=helm,name=${release.name},status in (deployed,failed,uninstalling)`;
  const query = new URLSearchParams({ labelSelector });
  const path = `/api/v1/namespaces/${release.namespace}/secrets?${query}`;
  const newestFirst = listSchema
    .parse(await api.get(path, signal))
    .items.sort((a, b) => b.metadata.labels.version - a.metadata.labels.version);
  const chosen =
    newestFirst.find(({ metadata }) => metadata.labels.status === 'deployed') ?? newestFirst[0];
  return chosen && decode(chosen.data?.release ?? '', release);
}

const labelsSchema = z.object({
  items: z.array(z.object({ metadata: z.object({ labels: z.object({ name: z.string() }) }) })),
});

/** The releases in a namespace, no matter who installed them. */
export async function releasesIn(
  api: KubernetesApi,
  namespace: string,
  signal: AbortSignal | undefined,
): Promise<string[]> {
  const query = new URLSearchParams({ labelSelector: 'owner=helm,status in (deployed,failed)' });
  const reply = await api.get(`/api/v1/namespaces/${namespace}/secrets?${query}`, signal);
  return labelsSchema.parse(reply).items.map(({ metadata }) => metadata.labels.name);
}

export function isDeployed(revision: Revision | undefined): revision is Revision {
  return revision?.info.status === 'deployed';
}

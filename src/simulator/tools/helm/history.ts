/** Helm stores each revision of a release in a Secret, as gzipped, base64-encoded JSON. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { stringify } from 'yaml';
import type { KubernetesObject } from '../../guests/kubeApi/resources';
import type { KubeClient } from '../kubeClient';
import type { Release } from './charts';

interface Revision {
  revision: number;
  status: string;
  objects: KubernetesObject[];
  firstDeployed: string;
}

interface Content {
  version: number;
  info: { status: string; first_deployed: string };
  chart: { metadata: { name: string; version?: string } };
  config: Release['values'];
  manifest: string;
}

export function historyOf(
  client: KubeClient,
  { name, namespace }: Pick<Release, 'name' | 'namespace'>,
): Promise<KubernetesObject[]> {
  const selector = `labelSelector=owner=helm,name=${name}`;
  return client.list(`/api/v1/namespaces/${namespace}/secrets?${selector}`);
}

export function revisionRecord(
  { name, namespace, chart, values }: Release,
  { revision, status, objects, firstDeployed }: Revision,
): KubernetesObject {
  const content: Content = {
    version: revision,
    info: { status, first_deployed: firstDeployed },
    chart: { metadata: { name: chart.name, version: chart.version } },
    config: values,
    manifest: objects.map((object) => `---\n${stringify(object)}`).join(''),
  };
  const encoded = gzipSync(JSON.stringify(content)).toString('base64');
  const labels = { owner: 'helm', name, version: String(revision), status };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: `sh.helm.release.v1.${name}.v${revision}`, namespace, labels },
    type: 'helm.sh/release.v1',
    data: { release: btoa(encoded) },
  };
}

export function contentOf(record: KubernetesObject | undefined): Content | undefined {
  const { release } = (record?.data ?? {}) as { release?: string };
  if (!release) return undefined;
  return JSON.parse(gunzipSync(Buffer.from(atob(release), 'base64')).toString()) as Content;
}

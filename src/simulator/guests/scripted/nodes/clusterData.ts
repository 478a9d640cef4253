/** A cluster's data, as stored in an etcd snapshot or a PostgreSQL dump. */
import { createHash } from 'node:crypto';
import type { Certificate } from '../../../certificates';
import type { Cluster } from '../../kubeApi/cluster';
import type { KubernetesObject } from '../../kubeApi/resources';
import { withStatus } from '../../kubeApi/views';
import { ProgramError } from '../shell/process';

const pageBytes = 4096;
const padding = 0xed;
const digestBytes = 32;

export interface ClusterData {
  objects: KubernetesObject[];
  /** k3s keeps its CA in its datastore, encrypted with its token. */
  bootstrap?: { authority: Certificate; password: string };
}

export function dataOf(cluster: Cluster | undefined): string {
  const objects = cluster?.all().map((object) => {
    return object.kind === 'Node' ? withStatus(cluster, object) : object;
  });
  return JSON.stringify({ objects: objects ?? [], ...cluster?.storedBeside?.(objects ?? []) });
}

export function parseData(text: string): ClusterData {
  const data = JSON.parse(text) as ClusterData | KubernetesObject[];
  // The archives in the first release's fixtures contain only a list of Nodes.
  return Array.isArray(data) ? { objects: data } : data;
}

export function loadData(cluster: Cluster, { objects }: ClusterData): void {
  cluster.load(
    objects.map((object) => (object.kind === 'Node' ? { status: {}, ...object } : object)),
  );
}

/** Like a real etcd snapshot, this is binary, fills whole pages, and ends with its SHA-256. */
export function etcdSnapshot(cluster: Cluster): Buffer {
  const data = Buffer.from(dataOf(cluster));
  const pages = Buffer.alloc((Math.ceil(data.length / pageBytes) + 16) * pageBytes, padding);
  data.copy(pages);
  return Buffer.concat([pages, createHash('sha256').update(pages).digest()]);
}

export function readSnapshot(snapshot: Buffer): ClusterData {
  const pages = snapshot.subarray(0, -digestBytes);
  if (!createHash('sha256').update(pages).digest().equals(snapshot.subarray(-digestBytes)))
    throw new ProgramError('snapshot file integrity check failed');
  const end = pages.findLastIndex((byte) => byte !== padding) + 1;
  return parseData(pages.subarray(0, end).toString());
}

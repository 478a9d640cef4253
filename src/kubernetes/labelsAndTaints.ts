/** Sets the labels and taints that a spec gives a node, and keeps those that others added. */
import { z } from 'zod';
import type { Taint } from '../spec/model';
import type { KubernetesApi } from './api';
import { nodePath, OWNER_ANNOTATION } from './nodes';

/** Lists what Slipway set last time, to distinguish entries removed from the spec from others'. */
const MARKS_ANNOTATION = 'slipway/marks';

const listedSchema = z.object({ labels: z.array(z.string()), taints: z.array(z.string()) });
const nodeSchema = z.object({
  metadata: z.object({
    resourceVersion: z.string().optional(),
    annotations: z.record(z.string(), z.string()).default({}),
    labels: z.record(z.string(), z.string()).default({}),
  }),
  spec: z
    .object({
      taints: z
        .array(z.looseObject({ key: z.string(), value: z.string().optional(), effect: z.string() }))
        .nullish(),
    })
    .optional(),
});

export interface NodeMetadata {
  cluster: string;
  labels: Record<string, string>;
  taints: Taint[];
}

function idOf({ key, effect }: { key: string; effect: string }): string {
  return `${key}:${effect}`;
}

function listedIn(annotation = ''): z.infer<typeof listedSchema> {
  try {
    return listedSchema.parse(JSON.parse(annotation));
  } catch {
    return { labels: [], taints: [] };
  }
}

function taintText({
  key,
  value,
  effect,
}: {
  key: string;
  value?: string;
  effect: string;
}): string {
  return value ? `${key}=${value}:${effect}` : `${key}:${effect}`;
}

/** The labels and taints in the form that a spec uses. */
export function writtenMetadata({ labels, taints }: Omit<NodeMetadata, 'cluster'>): object {
  return { labels, taints: taints.map(taintText).sort() };
}

/** The node's labels and taints that `setLabelsAndTaints` would replace. */
export async function readLabelsAndTaints(
  api: KubernetesApi,
  name: string,
  wanted: Omit<NodeMetadata, 'cluster'>,
  signal?: AbortSignal,
): Promise<object> {
  const { metadata, spec } = nodeSchema.parse(await api.get(nodePath(name), signal));
  const before = listedIn(metadata.annotations[MARKS_ANNOTATION]);
  const ourLabels = [...before.labels, ...Object.keys(wanted.labels)];
  const ourTaints = [...before.taints, ...wanted.taints.map(idOf)];
  const labels = Object.entries(metadata.labels).filter(([key]) => ourLabels.includes(key));
  const taints = (spec?.taints ?? []).filter((taint) => ourTaints.includes(idOf(taint)));
  return { labels: Object.fromEntries(labels), taints: taints.map(taintText).sort() };
}

/** Fails with a conflict if someone else changed the node meanwhile. */
export async function setLabelsAndTaints(
  api: KubernetesApi,
  name: string,
  { cluster, labels, taints }: NodeMetadata,
  signal?: AbortSignal,
): Promise<void> {
  const { metadata, spec } = nodeSchema.parse(await api.get(nodePath(name), signal));
  const before = listedIn(metadata.annotations[MARKS_ANNOTATION]);
  const listed = { labels: Object.keys(labels), taints: taints.map(idOf) };
  const ours = [...before.taints, ...listed.taints];
  const othersTaints = (spec?.taints ?? []).filter((taint) => !ours.includes(idOf(taint)));
  // A patch replaces the whole list of taints, which Kubernetes itself often changes.
  const setsTaints = ours.length > 0;
  const patch = {
    metadata: {
      resourceVersion: setsTaints ? metadata.resourceVersion : undefined,
      labels: { ...Object.fromEntries(before.labels.map((key) => [key, null])), ...labels },
      annotations: { [OWNER_ANNOTATION]: cluster, [MARKS_ANNOTATION]: JSON.stringify(listed) },
    },
    spec: setsTaints ? { taints: [...othersTaints, ...taints] } : undefined,
  };
  await api.patch(nodePath(name), patch, signal);
}

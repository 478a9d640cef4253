/** Detects other tools that manage an object. */
import { z } from 'zod';

/** The labels and annotations that other tools put on the objects that they manage. */
const MANAGERS: Record<string, string> = {
  'kustomize.toolkit.fluxcd.io/name': 'Flux',
  'helm.toolkit.fluxcd.io/name': 'Flux',
  'argocd.argoproj.io/tracking-id': 'Argo CD',
  'argocd.argoproj.io/instance': 'Argo CD',
};

const marks = z.record(z.string(), z.unknown()).nullish();
const markedSchema = z.object({ metadata: z.object({ labels: marks, annotations: marks }) });

export function marksOf(object: unknown): Record<string, unknown> {
  const { labels, annotations } = markedSchema.safeParse(object).data?.metadata ?? {};
  return { ...labels, ...annotations };
}

export function managerOf(object: unknown): string | undefined {
  return Object.entries(MANAGERS).find(([mark]) => mark in marksOf(object))?.[1];
}

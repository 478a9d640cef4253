/**
 * A restored cluster expects each volume in the slot that it had at backup time, and a node finds a
 * disk only by its slot. So a restore detaches every volume, and Kubernetes attaches them again.
 */
import { z } from 'zod';
import { KubernetesError, type KubernetesApi } from '../../kubernetes/api';
import { drivesOf } from '../../machines/drives';
import type { GuestConfig } from '../../machines/owned';
import { DRIVER } from './objects';
import { isPluginDrive } from './volumes';

const ATTACHMENTS = '/apis/storage.k8s.io/v1/volumeattachments';

const attachmentSchema = z.object({
  metadata: z.object({ name: z.string(), uid: z.string().optional() }),
  spec: z.object({ attacher: z.string(), nodeName: z.string() }),
});

export function attachedSlots(config: GuestConfig): string[] {
  return drivesOf(config)
    .filter((drive) => isPluginDrive(config, drive))
    .map(({ slot }) => slot);
}

export async function forgetAttachments(
  api: KubernetesApi,
  nodes: string[],
  signal: AbortSignal | undefined,
): Promise<void> {
  const { items } = z
    .object({ items: z.array(attachmentSchema) })
    .parse(await api.get(ATTACHMENTS, signal));
  for (const { metadata, spec } of items) {
    if (spec.attacher !== DRIVER || !nodes.includes(spec.nodeName)) continue;
    const path = `${ATTACHMENTS}/${metadata.name}`;
    await api.deleteIfPresent(path, signal);
    // The plugin is not running yet. The UID protects an attachment that has since been recreated.
    const patch = { metadata: { uid: metadata.uid, finalizers: null } };
    await api.patch(path, patch, signal).catch((error: unknown) => {
      const isGone =
        error instanceof KubernetesError && [404, 409, 422].includes(error.status ?? 0);
      if (!isGone) throw error;
    });
  }
}

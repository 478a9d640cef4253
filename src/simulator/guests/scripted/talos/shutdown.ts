/** Talos drains its node before powering off, unless forced or stopped by the power button. */
import { evict, nodeOfPod } from '../../kubeApi/evictions';
import { ApiError } from '../../kubeApi/messages';
import { announceShutdown } from '../power';
import { spend } from '../shell/process';
import type { System } from '../system';

const replyTimeMs = 50;
const shuttingDown = new WeakSet<System>();

/** Returns false if a PodDisruptionBudget blocks an eviction. The machine then keeps running. */
function drain({ guest: { membership } }: System): boolean {
  const node = membership?.cluster.get('Node', membership.name);
  if (!membership || !node) return true;
  const { cluster, name } = membership;
  cluster.put({ ...node, spec: { ...(node.spec as object), unschedulable: true } });
  try {
    for (const pod of cluster.list('Pod').filter((one) => nodeOfPod(one) === name))
      evict(cluster, pod.metadata.namespace ?? '', pod.metadata.name);
    return true;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return false;
  } finally {
    // Talos removes its own cordon at the next boot.
    cluster.put(node);
  }
}

/** Proxmox shuts a VM down through its guest agent if one runs. The agent cannot skip the drain. */
export function refusesShutdown(system: System): boolean {
  return system.runsTalosAgent && !shuttingDown.has(system) && !drain(system);
}

/** The Talos API's shutdown call, which returns before the machine is off. */
export function shutDown(system: System, isForced: boolean): string {
  if (!isForced && !drain(system)) return '';
  shuttingDown.add(system);
  const finish = async (): Promise<void> => {
    await spend(system.process(), 'shutdown');
    announceShutdown(system, 'Power Off');
    await system.guest.hardware.cutPower?.();
  };
  setTimeout(() => void finish().catch(() => {}), replyTimeMs);
  return '';
}

import type { ClusterSpec, Role } from './model';

/** A percentage is rounded down, as for a Deployment, but never to zero. */
export function maxUnavailable({ rollout, pools }: ClusterSpec): number {
  const limit = rollout.maxUnavailable;
  if ('count' in limit) return limit.count;
  const workers = pools.filter(({ role }) => role === 'worker').flatMap(({ entries }) => entries);
  return Math.max(1, Math.floor((workers.length * limit.percent) / 100));
}

/** Splits machines, in order, into batches that may be unavailable at the same time. */
export function inBatches<T>(
  spec: ClusterSpec,
  machines: T[],
  roleOf: (machine: T) => Role,
): T[][] {
  const size = maxUnavailable(spec);
  const batches: T[][] = [];
  let workers: T[] | undefined;
  for (const machine of machines) {
    const isWorker = roleOf(machine) === 'worker';
    if (isWorker && workers && workers.length < size) {
      workers.push(machine);
      continue;
    }
    const batch = [machine];
    batches.push(batch);
    workers = isWorker ? batch : undefined;
  }
  return batches;
}

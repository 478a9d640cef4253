/** Errors after which the same request is safe to retry, and is likely to succeed. */
import { sleep } from '../support/wait';
import { hasReason, ProxmoxError } from './errors';

// If pvedaemon fails to start a worker, it kills the worker before the worker does anything.
const WORKER_FAILURE =
  /start worker failed|starting worker failed|unable to fork worker|unable to read process start time|^parent setup error/;
// A concurrent request in the same pvedaemon process has cleared the user.
const NO_USER = /user name not set/;
// Quorum is briefly lost when a host joins or leaves. Both errors occur before any write.
const CLUSTER_BUSY = /no quorum|cfs-lock 'file-[^']*' error: got lock request timeout/;
// pmxcfs is restarting. That can interrupt a write halfway.
const NO_CLUSTER_FILE_SYSTEM = /ipcc_send_rec\[\d+\] failed/;

const PAUSES_MS = [50, 100, 200, 400, 800, 1600, 3000, 3000];

export function isTransient(error: unknown): boolean {
  return [WORKER_FAILURE, NO_USER, CLUSTER_BUSY].some((pattern) => hasReason(error, pattern));
}

/** Whether an attempt at this request got as far as starting its task, and failed there. */
export function hadWorkerFailure(error: unknown): boolean {
  if (!(error instanceof ProxmoxError)) return false;
  return [...error.earlierReasons, error.reason].some((reason) => WORKER_FAILURE.test(reason));
}

/** Retries `attempt` for about ten seconds while it fails with a transient error. */
export async function retryTransient<T>(
  attempt: () => Promise<T>,
  { isRead = false, signal }: { isRead?: boolean; signal?: AbortSignal },
): Promise<T> {
  const reasons: string[] = [];
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof ProxmoxError)) throw error;
      const pause = PAUSES_MS[reasons.length];
      const mayPass = isTransient(error) || (isRead && hasReason(error, NO_CLUSTER_FILE_SYSTEM));
      if (!mayPass || pause === undefined) {
        error.earlierReasons.push(...reasons);
        throw error;
      }
      reasons.push(error.reason);
      await sleep(pause, signal);
    }
  }
}

import type { Session } from '../../machines/access/session';
import { quietActivity } from '../../support/activity';
import { isCancellation } from '../../support/errors';
import { printable } from '../../support/lines';
import { ClusterLock } from '../lock/lock';
import { coveringRanges } from '../lock/ranges';
import type { Plan } from '../model/plan';
import { stepInfo } from './events';
import type { RunOptions } from './graph';
import { checkSnapshot } from './snapshot';

/** Runs `work` as the only run on the plan's cluster. Its signal also aborts if the lock is lost. */
export async function underLock(
  session: Session,
  { cluster, snapshot, steps: [first] }: Plan,
  { signal, onEvent }: RunOptions,
  work: (signal: AbortSignal, lost: AbortSignal) => Promise<void>,
): Promise<void> {
  if (!first) return;
  const step = stepInfo(first);
  const warn = (text: string): void => onEvent?.({ type: 'warning', step, text: printable(text) });
  const status = (text: string): void => onEvent?.({ type: 'status', step, text });
  const ranges = coveringRanges((snapshot?.claims ?? []).map(({ block }) => block));
  const lock = new ClusterLock(session.client, cluster, snapshot?.fileStorage, ranges);
  try {
    await lock.acquire({ signal, warn });
    if (snapshot) await checkSnapshot(session, snapshot, quietActivity(signal, status));
    await work(signal ? AbortSignal.any([signal, lock.lost]) : lock.lost, lock.lost);
  } catch (error) {
    throw lock.lost.aborted && isCancellation(error) ? lock.lost.reason : error;
  } finally {
    await lock.release();
  }
}

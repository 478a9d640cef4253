import type { Session } from '../../machines/access/session';
import { quietActivity } from '../../support/activity';
import { printable } from '../../support/lines';
import { ClusterLock } from '../lock/lock';
import { coveringRanges } from '../lock/ranges';
import type { Plan } from '../model/plan';
import { stepInfo } from './events';
import type { RunOptions } from './graph';
import { checkSnapshot } from './snapshot';

/** Runs `work` while holding the cluster's lock. Its signal also aborts if the lock is lost. */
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
  await lock.hold({ signal, warn }, async (locked) => {
    if (snapshot) await checkSnapshot(session, snapshot, quietActivity(signal, status));
    await work(locked, lock.lost);
  });
}

/**
 * Allows one run at a time for each cluster. A run writes its own lock file and then looks for
 * other locks. If two runs start together, at least one sees the other, so they never both
 * continue. Runs of different clusters exclude each other in the same way if they claim the same
 * addresses.
 */
import type { ProxmoxClient } from '../../proxmox/client';
import { listResources, type Resources, type Storage } from '../../proxmox/cluster';
import { getPermissions } from '../../proxmox/permissions';
import type { Block } from '../../spec/addresses';
import type { Activity } from '../../support/activity';
import { isCancellation, messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { formatDuration } from '../../support/format';
import { MINUTE, SECOND, sleep } from '../../support/wait';
import { describeUnlisted, isUnlisted, placeOf, type UnlistedStorage } from '../observe/files';
import { isOnThisComputer, markEnded, newHolder, type Holder } from './holder';
import {
  deleteLock,
  describeHolder,
  findLocks,
  lockStorages,
  serverSeconds,
  writeLock,
  type LockFile,
  type LockPlace,
} from './lockFiles';
import { shareAddresses } from './ranges';

const LEASE_MS = 5 * MINUTE;
const RENEWAL_MS = 2 * MINUTE;
// Timers pause while a computer sleeps, so the clock is checked often.
const TICK_MS = SECOND;
const RETRY_MS = 15 * SECOND;
const TIE_MS = 10 * SECOND;
const RELEASE_MS = 30 * SECOND;

export class ClusterBusyError extends SlipwayError {
  static override readonly code = 'cluster-busy';
}

function goesFirst(ours: Holder, theirs: Holder): boolean {
  return ours.since === theirs.since ? ours.runId < theirs.runId : ours.since < theirs.since;
}

export class ClusterLock {
  private readonly loss = new AbortController();
  private readonly ending = new AbortController();
  /** Aborts when this run loses the lock. The abort reason is the error. */
  readonly lost = this.loss.signal;
  private holder: Holder | undefined;
  private file: LockPlace | undefined;
  private hasWritten = false;
  /** The storages that could not be listed in the last search for locks. */
  private unlisted: UnlistedStorage[] = [];
  private renewing: Promise<void> | undefined;

  constructor(
    private readonly client: ProxmoxClient,
    private readonly cluster: string,
    private readonly preferredStorage: string | undefined,
    private readonly ranges: Block[] = [],
  ) {}

  /** Runs `work` under the lock. Its signal also aborts if the lock is lost. */
  async hold<T>(
    activity: Pick<Activity, 'signal' | 'warn'>,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { lost } = this;
    try {
      await this.acquire(activity);
      return await work(activity.signal ? AbortSignal.any([activity.signal, lost]) : lost);
    } catch (error) {
      throw lost.aborted && isCancellation(error) ? lost.reason : error;
    } finally {
      await this.release();
    }
  }

  /** Call `release` whether or not this succeeds. */
  async acquire({ signal, warn }: Pick<Activity, 'signal' | 'warn'>): Promise<void> {
    const { resources, storages } = await this.look(signal);
    const running = (await this.othersIn(resources, signal)).find(({ isLive }) => isLive);
    if (running) throw this.busy(running);
    const [usual] = storages;
    if (usual && isUnlisted(placeOf(usual), this.unlisted))
      warn(
        `The storage ${placeOf(usual)} cannot be listed, so Slipway cannot see whether another run has a lock there.`,
      );

    const holder = (this.holder = newHolder(serverSeconds(this.client), this.ranges));
    // A full storage must not stop the user from destroying a cluster to free space.
    await this.write(holder, storages, signal).catch((error: unknown) => {
      throwIfCancelled(signal);
      warn(
        `This run continues without a lock, so others can change ${this.cluster} at the same time. ${messageOf(error)}`,
      );
    });
    const dead = await this.awaitTurn(holder, resources, signal);
    await this.deleteAll(dead, signal);
    if (this.file) this.renewing = this.keepRenewing(holder, this.file);
  }

  /** Never fails. A leftover lock file is stale, and the next run deletes it. */
  async release(): Promise<void> {
    const { client, holder } = this;
    this.ending.abort();
    await this.renewing;
    if (!holder) return;
    const signal = AbortSignal.timeout(RELEASE_MS);
    try {
      if (!this.hasWritten) return;
      // An upload that failed or was cancelled may have left a file too.
      const locks = await this.locksIn(await listResources(client, signal), signal);
      const ours = locks.filter((lock) => lock.holder.runId === holder.runId);
      const unseen = this.file && isUnlisted(this.file.place, this.unlisted) ? [this.file] : [];
      await this.deleteAll([...ours, ...unseen], signal);
    } catch {
      await this.deleteAll(this.file ? [this.file] : [], signal);
    } finally {
      markEnded(holder);
    }
  }

  private async look(signal?: AbortSignal): Promise<{ resources: Resources; storages: Storage[] }> {
    const [resources, permissions] = await Promise.all([
      listResources(this.client, signal),
      getPermissions(this.client, signal),
    ]);
    return { resources, storages: lockStorages(resources, permissions, this.preferredStorage) };
  }

  /** This cluster's locks, and the live locks of other clusters that claim the same addresses. */
  private async locksIn(resources: Resources, signal?: AbortSignal): Promise<LockFile[]> {
    const { locks, unlisted } = await findLocks(this.client, resources, signal);
    this.unlisted = unlisted;
    return locks.filter(({ cluster, holder: { ranges = [] }, isLive }) => {
      return cluster === this.cluster || (isLive && shareAddresses(this.ranges, ranges));
    });
  }

  private async othersIn(resources: Resources, signal?: AbortSignal): Promise<LockFile[]> {
    const locks = await this.locksIn(resources, signal);
    return locks.filter(({ holder }) => holder.runId !== this.holder?.runId);
  }

  private async deleteAll(files: LockPlace[], signal?: AbortSignal): Promise<void> {
    await Promise.allSettled(files.map((file) => deleteLock(this.client, file, signal)));
  }

  private async write(
    holder: Holder,
    storages: Storage[],
    signal?: AbortSignal,
  ): Promise<LockPlace> {
    const { client, cluster } = this;
    let reason =
      'The lock needs an available storage for ISO images, with Datastore.Allocate and Datastore.AllocateTemplate on it.';
    // Nobody would see a lock on a storage that cannot be listed.
    for (const storage of storages.filter((one) => !isUnlisted(placeOf(one), this.unlisted))) {
      const until = serverSeconds(client) + LEASE_MS / SECOND;
      this.hasWritten = true;
      try {
        // An upload that is cancelled halfway could arrive after the release has looked for it.
        const patience = AbortSignal.timeout(RELEASE_MS);
        this.file = await writeLock(
          client,
          storage,
          { cluster, holder: { ...holder, until } },
          patience,
        );
        return this.file;
      } catch (error) {
        throwIfCancelled(signal);
        reason = `The lock could not be written to any storage: ${messageOf(error)}`;
      }
    }
    throw new SlipwayError(reason);
  }

  /** If runs see each other, the earliest waits for the rest to back off. Returns stale locks. */
  private async awaitTurn(
    holder: Holder,
    resources: Resources,
    signal?: AbortSignal,
  ): Promise<LockFile[]> {
    const deadline = Date.now() + TIE_MS;
    for (;;) {
      const others = await this.othersIn(resources, signal);
      const blind = this.unlisted.find(({ storage }) => placeOf(storage) === this.file?.place);
      if (blind) {
        throw new SlipwayError(`${describeUnlisted(blind)} Nothing was changed.`, {
          hint: 'That storage holds the lock. Run the same command again.',
        });
      }
      const live = others.filter(({ isLive }) => isLive);
      const earlier = live.find((other) => !goesFirst(holder, other.holder));
      const rival = earlier ?? live[0];
      if (!rival) return others;
      if (earlier || Date.now() > deadline) throw this.busy(rival);
      await sleep(TIE_MS / 40, signal);
    }
  }

  private async keepRenewing(holder: Holder, first: LockPlace): Promise<void> {
    const { signal } = this.ending;
    let current = first;
    let dueAt = Date.now() + RENEWAL_MS;
    while (!signal.aborted && !this.lost.aborted) {
      try {
        await sleep(TICK_MS, signal);
        const now = Date.now();
        if (now < dueAt) continue;
        const fresh = await this.renew(holder, current, signal);
        dueAt = now + (fresh === current ? RETRY_MS : RENEWAL_MS);
        current = fresh;
      } catch {
        dueAt = Date.now() + RETRY_MS;
      }
    }
  }

  /** Writes the new lock before deleting the old, so one always exists. Returns the new lock. */
  private async renew(holder: Holder, old: LockPlace, signal: AbortSignal): Promise<LockPlace> {
    const { client } = this;
    const { resources, storages } = await this.look(signal);
    // A run that cannot renew must still notice that it has lost the lock.
    const fresh = await this.write(holder, storages, signal).catch(() => old);
    const locks = await this.locksIn(resources, signal);
    const ours = locks.filter((lock) => lock.holder.runId === holder.runId);
    const kept = ours.find(({ volid }) => volid === old.volid);
    // If its host went offline or its storage broke, the old file is hidden but not deleted.
    const isInSight =
      storages.some((storage) => placeOf(storage) === old.place) &&
      !isUnlisted(old.place, this.unlisted);
    const wasRemoved = !kept && isInSight;
    const successor = locks.find((lock) => lock.isLive && !ours.includes(lock));
    if (wasRemoved || (successor && !kept?.isLive)) {
      const who = successor
        ? ` ${describeHolder(client, successor.cluster, successor.holder)}`
        : '';
      const hint = 'The changes made so far are kept. Run the same command again to resume.';
      this.loss.abort(
        new ClusterBusyError(`This run lost its lock, so it stopped.${who}`, { hint }),
      );
    }
    await this.deleteAll(
      ours.filter(({ volid }) => volid !== fresh.volid),
      signal,
    );
    return fresh;
  }

  private busy({ cluster, holder, place }: LockFile): ClusterBusyError {
    const { client } = this;
    const who = describeHolder(client, cluster, holder);
    if (cluster !== this.cluster) {
      return new ClusterBusyError(
        `${cluster} is claiming addresses that ${this.cluster} would use. ${who} Nothing was changed.`,
        { hint: 'Choose other addresses, or plan again when that run has ended.' },
      );
    }
    const left = formatDuration(Math.max(0, holder.until - serverSeconds(client)) * SECOND);
    const expiry = ` If that run has died, its lock expires in ${left}, or when you delete the ISO image slipway-lock_${cluster}_… from ${place}.`;
    return new ClusterBusyError(`${who} Nothing was changed.`, {
      hint: `Try again when that run has ended.${isOnThisComputer(holder) ? '' : expiry}`,
    });
  }
}

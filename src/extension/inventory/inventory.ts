import { EventEmitter } from 'node:events';
import type { Guest, Resources } from '../../proxmox/cluster';
import { SECOND } from '../../support/wait';
import type { Connection } from '../connections/connections';
import { failureKindOf } from './failures';
import { guestKey } from './nodes';

export interface Reading {
  resources: Resources;
  /** The host that responded instead of the connection's own host. */
  via?: string;
}

/** `last` holds the resources from before a transient failure. */
export type Snapshot = Reading | { error: unknown; last?: Resources };

interface Watch {
  snapshot?: Snapshot;
  reading?: Promise<void>;
  failures: number;
  pollsToSkip: number;
}

const MOST_POLLS_SKIPPED = 7;
/** Proxmox's resource list shows a new status only after about 10 s. */
const LIST_LAG_MS = 15 * SECOND;

export function resourcesIn(snapshot: Snapshot | undefined): Resources | undefined {
  return snapshot && ('error' in snapshot ? snapshot.last : snapshot.resources);
}

/** For five minutes, Proxmox lists a dead host's guests and storages in their last state. */
function forgetDeadHosts({ hosts, guests, storages }: Resources): void {
  const dead = new Set(hosts.filter(({ online }) => !online).map(({ name }) => name));
  for (const guest of guests) if (dead.has(guest.host)) guest.status = 'unknown';
  for (const storage of storages) if (dead.has(storage.host)) storage.available = false;
}

/** The latest resources of each connection, and this window's pending actions on guests. */
export class Inventory extends EventEmitter<{ change: []; read: [Connection, Snapshot] }> {
  private readonly watches = new Map<string, Watch>();
  private readonly work = new Map<string, string>();
  private readonly newStatuses = new Map<string, { status: string; until: number }>();

  constructor(private readonly read: (connection: Connection) => Promise<Reading>) {
    super();
  }

  /** Undefined until the first read has finished. */
  snapshotOf({ id }: Connection): Snapshot | undefined {
    return this.watches.get(id)?.snapshot;
  }

  /** Never rejects: a failure becomes the snapshot. */
  refresh(connection: Connection): Promise<void> {
    const watch = this.watchOf(connection);
    return (watch.reading ??= this.takeSnapshot(connection, watch));
  }

  /**
   * Like `refresh`, but backs off after failures. It stops polling after a certificate change or
   * rejected credentials, because repeated failed logins could get this computer banned.
   */
  async poll(connection: Connection): Promise<void> {
    const watch = this.watchOf(connection);
    const { snapshot } = watch;
    if (snapshot && 'error' in snapshot && failureKindOf(snapshot.error) !== 'transient') return;
    if (watch.pollsToSkip > 0) watch.pollsToSkip--;
    else await this.refresh(connection);
  }

  /** The result of a read that is still in flight is also discarded. */
  forget(connectionId: string): void {
    this.watches.delete(connectionId);
  }

  /** Such as "starting". */
  workOn(connection: Connection, guest: Guest): string | undefined {
    return this.work.get(guestKey(connection, guest));
  }

  /** `change` resolves to the guest's status afterwards, if it has changed it. */
  async whileWorking(
    connection: Connection,
    guest: Guest,
    doing: string,
    change: () => Promise<string | void>,
  ): Promise<void> {
    const key = guestKey(connection, guest);
    this.work.set(key, doing);
    this.emit('change');
    try {
      const status = await change();
      if (status) this.newStatuses.set(key, { status, until: Date.now() + LIST_LAG_MS });
      // A read in flight may have started before the change finished.
      await this.watchOf(connection).reading;
      await this.refresh(connection);
    } finally {
      // A Stop may have taken over from a Shut Down.
      if (this.work.get(key) === doing) this.work.delete(key);
      this.emit('change');
    }
  }

  private watchOf({ id }: Connection): Watch {
    const watch = this.watches.get(id) ?? { failures: 0, pollsToSkip: 0 };
    this.watches.set(id, watch);
    return watch;
  }

  private correctLag(connection: Connection, guests: Guest[]): void {
    if (this.newStatuses.size === 0) return;
    for (const guest of guests) {
      const key = guestKey(connection, guest);
      const known = this.newStatuses.get(key);
      if (!known) continue;
      if (known.status === guest.status || known.until < Date.now()) this.newStatuses.delete(key);
      else guest.status = known.status;
    }
  }

  private async takeSnapshot(connection: Connection, watch: Watch): Promise<void> {
    try {
      const reading = await this.read(connection);
      this.correctLag(connection, reading.resources.guests);
      forgetDeadHosts(reading.resources);
      watch.snapshot = reading;
      watch.failures = 0;
    } catch (error) {
      const last = failureKindOf(error) === 'transient' ? resourcesIn(watch.snapshot) : undefined;
      watch.snapshot = { error, last };
      watch.failures++;
    }
    watch.pollsToSkip = Math.min(2 ** Math.max(watch.failures - 1, 0) - 1, MOST_POLLS_SKIPPED);
    watch.reading = undefined;
    if (this.watches.get(connection.id) !== watch) return;
    this.emit('read', connection, watch.snapshot);
    this.emit('change');
  }
}

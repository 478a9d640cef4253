import { EventEmitter } from 'node:events';
import type { Guest } from '../../proxmox/cluster';
import { MINUTE } from '../../support/wait';
import type { Connection } from '../connections/connections';
import { isOn } from './guestText';

interface Entry {
  /** If this changes, the guest may have a new address or be a different guest. */
  fingerprint: string;
  addresses: string[];
  until: number;
}

/** Each guest needs its own requests. Above this many, only tooltips look addresses up. */
const MOST_FILLED_IN = 50;
const KEEP_MS = { found: 10 * MINUTE, none: 2 * MINUTE };

function fingerprintOf({ name, status, host }: Guest): string {
  return [name, status, host].join();
}

/** Guests' addresses, which Proxmox's list of resources does not have. */
export class AddressBook extends EventEmitter<{ change: [] }> {
  /** By connection, then by VMID. */
  private readonly pages = new Map<string, Map<number, Entry>>();
  private readonly filling = new Set<string>();

  constructor(private readonly read: (connection: Connection, guest: Guest) => Promise<string[]>) {
    super();
  }

  known(connection: Connection, guest: Guest): string[] {
    return this.entryOf(connection, guest)?.addresses ?? [];
  }

  /** Never rejects. The Copy Address command explains why a lookup fails. */
  async lookUp(connection: Connection, guest: Guest): Promise<string[]> {
    const entry = this.entryOf(connection, guest);
    if (entry && entry.until > Date.now()) return entry.addresses;
    const page = this.pages.get(connection.id) ?? new Map<number, Entry>();
    this.pages.set(connection.id, page);
    const addresses = await this.read(connection, guest).catch(() => []);
    const until = Date.now() + (addresses.length > 0 ? KEEP_MS.found : KEEP_MS.none);
    page.set(guest.vmid, { fingerprint: fingerprintOf(guest), addresses, until });
    return addresses;
  }

  /** Looks up addresses one guest at a time while `isWanted`, unless there are too many guests. */
  async fill(connection: Connection, guests: Guest[], isWanted: () => boolean): Promise<void> {
    const able = guests.filter(({ template, lock }) => !template && !lock);
    const on = able.filter(isOn);
    const stopped = able.filter(({ status }) => status === 'stopped');
    if (on.length > MOST_FILLED_IN || this.filling.has(connection.id)) return;
    this.filling.add(connection.id);
    for (const guest of stopped.length > MOST_FILLED_IN ? on : [...on, ...stopped]) {
      if (!isWanted()) break;
      const before = this.known(connection, guest).join();
      if ((await this.lookUp(connection, guest)).join() !== before) this.emit('change');
    }
    this.filling.delete(connection.id);
  }

  forget(connectionId: string): void {
    this.pages.delete(connectionId);
  }

  private entryOf(connection: Connection, guest: Guest): Entry | undefined {
    const entry = this.pages.get(connection.id)?.get(guest.vmid);
    return entry?.fingerprint === fingerprintOf(guest) ? entry : undefined;
  }
}

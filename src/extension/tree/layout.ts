/** Lays out the rows under a connection. A row's children are built only when it is expanded. */
import type { Guest, Host, Resources } from '../../proxmox/cluster';
import { groupBy } from '../../support/collections';
import { plural } from '../../support/format';
import type { Connection } from '../connections/connections';
import type { GroupNode, HostNode, TreeNode } from '../inventory/nodes';
import type { Grouping } from '../settings';
import { matchesFilter } from './filter';

export interface Arrangement {
  grouping: Grouping;
  filter: string;
  addressesOf: (guest: Guest) => string[];
}

/** VS Code sends every row of an open group to its window at each refresh. */
const MOST_ROWS_IN_A_GROUP = 500;
const MOST_GUESTS_OPEN = { inGroup: 30, inAll: 300 };

const { compare } = new Intl.Collator('en', { numeric: true });

class Layout {
  private readonly guests: Guest[];
  /**
   * VS Code remembers collapsed rows by ID. Each filter gets new IDs, so its matches are visible.
   */
  private readonly idPrefix: string;

  constructor(
    private readonly connection: Connection,
    private readonly resources: Resources,
    private readonly arrangement: Arrangement,
  ) {
    const { filter, addressesOf } = arrangement;
    const matches = matchesFilter(filter);
    this.guests = filter
      ? resources.guests.filter((guest) => matches(guest, addressesOf(guest)))
      : resources.guests;
    this.idPrefix = `${connection.id}/${encodeURIComponent(filter)}`;
  }

  rows(): TreeNode[] {
    const { grouping, filter } = this.arrangement;
    if (filter && this.guests.length === 0) {
      const remedy = { command: 'slipway.filterInventory' } as const;
      return [{ kind: 'notice', icon: 'info', text: 'No guest matches the filter.', remedy }];
    }
    if (grouping !== 'pool' && grouping !== 'tag') return this.byHost();
    return [...this.byLabel(grouping), ...(filter ? [] : [this.hostsFolder()])];
  }

  private byHost(): HostNode[] {
    const onHosts = groupBy(this.guests, (guest) => guest.host);
    return this.resources.hosts
      .filter((host) => !this.arrangement.filter || onHosts.has(host.name))
      .map((host) => {
        const guests = onHosts.get(host.name) ?? [];
        const id = `${this.idPrefix}/host/${host.name}`;
        const children = (): TreeNode[] => [
          ...this.guestRows(id, guests),
          ...this.storageFolder(id, host),
        ];
        return { ...this.hostRow(id, host, guests.length, children), isOpen: this.isOpen(guests) };
      });
  }

  private byLabel(grouping: 'pool' | 'tag'): GroupNode[] {
    const pairs = this.guests.flatMap((guest) => {
      const labels = grouping === 'pool' ? [guest.pool ?? ''] : [...new Set(guest.tags)];
      return (labels.length > 0 ? labels : ['']).map((label) => ({ label, guest }));
    });
    return [...groupBy(pairs, ({ label }) => label)]
      .sort(([a], [b]) => Number(a === '') - Number(b === '') || compare(a, b))
      .map(([label, members]) => {
        const guests = members.map(({ guest }) => guest);
        const id = `${this.idPrefix}/${grouping}/${encodeURIComponent(label)}`;
        const icon = grouping === 'tag' ? 'tag' : 'folder';
        const scope = grouping === 'tag' ? id : undefined;
        return this.group({ id, label: label || `No ${grouping}`, icon }, guests, scope);
      });
  }

  private group(
    look: Pick<GroupNode, 'id' | 'label' | 'icon'>,
    guests: Guest[],
    scope: string | undefined,
  ): GroupNode {
    return {
      kind: 'group',
      ...look,
      description: plural(guests.length, 'guest'),
      isOpen: this.isOpen(guests),
      children: () => this.guestRows(look.id, guests, scope),
    };
  }

  private guestRows(parentId: string, guests: Guest[], scope?: string): TreeNode[] {
    const { connection } = this;
    if (guests.length <= MOST_ROWS_IN_A_GROUP) {
      return guests.map((guest) => ({ kind: 'guest', connection, guest, scope }));
    }
    return Array.from({ length: Math.ceil(guests.length / MOST_ROWS_IN_A_GROUP) }, (_, index) => {
      const part = guests.slice(index * MOST_ROWS_IN_A_GROUP, (index + 1) * MOST_ROWS_IN_A_GROUP);
      const label = `${part[0]?.vmid} to ${part.at(-1)?.vmid}`;
      return this.group({ id: `${parentId}/${index}`, label, icon: 'list-flat' }, part, scope);
    });
  }

  private hostRow(
    id: string,
    host: Host,
    guestCount: number,
    children: () => TreeNode[],
  ): HostNode {
    const { connection } = this;
    return { kind: 'host', connection, id, host, guestCount, isOpen: false, children };
  }

  private hostsFolder(): GroupNode {
    const { hosts, guests } = this.resources;
    const id = `${this.idPrefix}/hosts`;
    const offline = hosts.filter((host) => !host.online).length;
    const children = (): TreeNode[] => {
      const onHosts = groupBy(guests, (guest) => guest.host);
      return hosts.map((host) => {
        const count = onHosts.get(host.name)?.length ?? 0;
        return this.hostRow(`${id}/${host.name}`, host, count, () => this.storageRows(host));
      });
    };
    const description = offline > 0 ? `${offline} of ${hosts.length} offline` : `${hosts.length}`;
    const look = { id, label: 'Hosts', description, icon: 'server' };
    return { kind: 'group', ...look, isOpen: false, children };
  }

  private storageRows(host: Host): TreeNode[] {
    const storages = this.resources.storages.filter((storage) => storage.host === host.name);
    return storages.map((storage) => ({ kind: 'storage', connection: this.connection, storage }));
  }

  private storageFolder(hostId: string, host: Host): GroupNode[] {
    const rows = this.storageRows(host);
    if (this.arrangement.filter || rows.length === 0) return [];
    const look = { id: `${hostId}/storages`, label: 'Storages', icon: 'database' };
    const description = String(rows.length);
    return [{ kind: 'group', ...look, description, isOpen: false, children: () => rows }];
  }

  private isOpen(guests: Guest[]): boolean {
    if (this.guests.length > MOST_GUESTS_OPEN.inAll) return false;
    return this.arrangement.filter !== '' || guests.length <= MOST_GUESTS_OPEN.inGroup;
  }
}

export function layOut(
  connection: Connection,
  resources: Resources,
  arrangement: Arrangement,
): TreeNode[] {
  return new Layout(connection, resources, arrangement).rows();
}

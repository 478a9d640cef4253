import type { Guest } from '../../proxmox/cluster';
import { menuStateOf, statusOf, typeOf } from '../inventory/guestText';

/** Every word must be part of a name, VMID, #tag, pool, host or address, or be a type or a status. */
export function matchesFilter(filter: string): (guest: Guest, addresses: string[]) => boolean {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return (guest, addresses) => {
    const { name, vmid, tags, pool, host, lock } = guest;
    const shownTags = tags.map((tag) => `#${tag}`);
    const text = [name, vmid, ...shownTags, pool, host, ...addresses].join(' ').toLowerCase();
    const kinds = [
      typeOf(guest).toLowerCase(),
      statusOf(guest),
      menuStateOf(guest),
      lock && 'locked',
      lock,
    ];
    return words.every((word) => kinds.includes(word) || text.includes(word));
  };
}

/** Hot-plugging and removing the NICs of a running guest. */
import type { CardChange } from '../backend';
import { containerLinks } from './container';
import type { Guest } from './guest';
import type { Link } from './system';

/** Proxmox configures a container's new NIC. A VM's new NIC gets a kernel name and no address. */
export function changeCards(guest: Guest | undefined, change: CardChange): void {
  const system = guest?.system;
  if (!guest || !system) return;
  guest.hardware = { ...guest.hardware, ...change };
  const added = guest.isContainer ? containerLinks(system) : [];
  system.links = change.cards.map((card, index): Link => {
    const mac = card.mac.toLowerCase();
    const bare = { ...card, mac, name: `ens${18 + index}`, addresses: [], nameservers: [] };
    return system.links.find((link) => link.mac === mac) ?? added[index] ?? bare;
  });
}

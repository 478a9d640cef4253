import type { Nic } from '../spec/model';

/** The name of a machine's NIC, inside the guest. */
export const NETWORK_INTERFACE = 'eth0';

export function interfaceOf({ index }: Nic): string {
  return `eth${index}`;
}

/** Its key in the guest's config. */
export function slotOf({ index }: Pick<Nic, 'index'>): string {
  return `net${index}`;
}

/** In netplan's format. */
export function ethernetOf(nic: Nic): Record<string, object> {
  const name = interfaceOf(nic);
  const match = { macaddress: nic.mac.toLowerCase() };
  const { addresses, mtu } = nic;
  return { [name]: { match, 'set-name': name, 'accept-ra': false, addresses, mtu } };
}

import { familyOf } from '../spec/addresses';
import type { MachineNic } from '../spec/nics';

/** The name of a machine's NIC, inside the guest. */
export const NETWORK_INTERFACE = 'eth0';

export function interfaceOf({ index }: Pick<MachineNic, 'index'>): string {
  return `eth${index}`;
}

/** The NIC's key in the guest's config. */
export function slotOf({ index }: Pick<MachineNic, 'index'>): string {
  return `net${index}`;
}

const ANYWHERE = { ipv4: '0.0.0.0/0', ipv6: '::/0' };

/** In netplan's format. */
export function ethernetOf(nic: MachineNic, nameservers?: object): Record<string, object> {
  const { mac, addresses, gateways = [], dhcp, mtu } = nic;
  const name = interfaceOf(nic);
  const routes = gateways.map((via) => ({ to: ANYWHERE[familyOf(via)], via }));
  const ethernet = {
    match: { macaddress: mac.toLowerCase() },
    'set-name': name,
    // Waiting for router advertisements delays every boot.
    'accept-ra': false,
    // By default the client's ID comes from the machine ID, which clones of a template may share.
    ...(dhcp && { dhcp4: true, 'dhcp-identifier': 'mac' }),
    addresses: addresses.length > 0 ? addresses : undefined,
    routes: routes.length > 0 ? routes : undefined,
    nameservers,
    mtu,
  };
  return { [name]: ethernet };
}

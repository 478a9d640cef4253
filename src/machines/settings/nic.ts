import type { GuestConfig } from '../owned';
import { parseProperties, formatProperties } from '../../proxmox/properties';
import { NETWORK_INTERFACE } from '../networkInterface';
import type { MachineSetting } from './setting';

const MAC = /^([0-9a-f]{2}:){5}[0-9a-f]{2}$/i;

/** Of the first network card, in upper case. */
export function macOf(config: GuestConfig): string | undefined {
  const values = Object.values(parseProperties(config.net0 ?? ''));
  return values.find((value) => MAC.test(value ?? ''))?.toUpperCase();
}

/** The NIC's other settings, such as its firewall and rate limit, are the user's. */
export const nic: MachineSetting = {
  createParams(
    { settings: { type, bridge, vlan: tag }, mac, dhcp, address, prefix },
    { mtu, gateway },
  ) {
    if (type === 'vm') return { net0: formatProperties({ virtio: mac, bridge, tag, mtu }) };
    const addressing = dhcp ? { ip: 'dhcp' } : { ip: `${address}/${prefix}`, gw: gateway };
    const properties = { name: NETWORK_INTERFACE, bridge, hwaddr: mac, ...addressing, tag, mtu };
    return { net0: formatProperties(properties) };
  },
  diff({ config: { net0: from } }, { settings, mac }) {
    const has = parseProperties(from ?? '');
    // A VM's NIC has its MAC under the name of its model.
    const macKey = Object.keys(has).find((key) => MAC.test(has[key] ?? ''));
    if (!macKey && settings.type !== 'vm') return [];
    const wanted = { [macKey ?? 'virtio']: mac, bridge: settings.bridge, tag: settings.vlan };
    const isSame = Object.entries(wanted).every(
      ([key, value]) => has[key]?.toLowerCase() === value?.toString().toLowerCase(),
    );
    if (isSame) return [];
    const vlan = settings.vlan === undefined ? '' : `, VLAN ${settings.vlan}`;
    const summary = `its network card back to ${mac} on ${settings.bridge}${vlan}`;
    const to = formatProperties({ ...has, ...wanted });
    const privileges = ['VM.Config.Network'];
    const params = { net0: to };
    return [{ setting: 'nic', from, to, impact: 'live', privileges, summary, params }];
  },
};

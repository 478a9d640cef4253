import type { GuestConfig } from '../owned';
import { parseProperties, formatProperties } from '../../proxmox/properties';
import type { MachineSettings, Nic } from '../../spec/model';
import { inFamily, nicsOf, type MachineNic } from '../../spec/nics';
import { interfaceOf, slotOf } from '../networkInterface';
import type { MachineSetting, Parameters } from './setting';

const MAC = /^([0-9a-f]{2}:){5}[0-9a-f]{2}$/i;

/** The MAC address of a NIC, in upper case. */
export function macOf(config: GuestConfig, slot = 'net0'): string | undefined {
  const values = Object.values(parseProperties(config[slot] ?? ''));
  return values.find((value) => MAC.test(value ?? ''))?.toUpperCase();
}

/** Proxmox sets a container's addresses, and a VM sets its own. */
function containerAddressing({ addresses, gateways, dhcp }: MachineNic): Parameters {
  const options = {
    ip: dhcp ? 'dhcp' : inFamily(addresses, 'ipv4'),
    gw: inFamily(gateways, 'ipv4'),
    ip6: inFamily(addresses, 'ipv6'),
    gw6: inFamily(gateways, 'ipv6'),
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value));
}

/** A NIC's value for a guest's config. Keeps the user's own options, such as a rate limit. */
export function nicValue(wanted: MachineNic, type: MachineSettings['type'], present = ''): string {
  const { mac, bridge, vlan: tag, mtu } = wanted;
  const has = parseProperties(present);
  const model = Object.keys(has).find((key) => MAC.test(has[key] ?? '')) ?? 'virtio';
  const own =
    type === 'vm'
      ? { [model]: mac }
      : { name: interfaceOf(wanted), bridge, hwaddr: mac, ...containerAddressing(wanted) };
  return formatProperties({ ...has, ...own, bridge, tag, mtu: mtu ?? has.mtu });
}

export function hasNic(config: GuestConfig, wanted: Nic, type: MachineSettings['type']): boolean {
  const present = config[slotOf(wanted)];
  return (
    present !== undefined && nicValue(wanted, type, present).toLowerCase() === present.toLowerCase()
  );
}

/** The NIC's other settings, such as its firewall and rate limit, are the user's. */
export const nic: MachineSetting = {
  createParams(record, options) {
    const { type, bridge, vlan } = record.settings;
    const nics = nicsOf(record, { ...options, bridge, vlan, dhcp: record.dhcp !== undefined });
    return Object.fromEntries(nics.map((one) => [slotOf(one), nicValue(one, type)]));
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

import { isIPv4 } from 'node:net';
import { withLease } from '../dhcp';
import type { Link, System } from '../system';
import type { MachineConfig } from './config';

const defaultNameservers = ['1.1.1.1', '8.8.8.8'];

/** Every NIC uses DHCP, unless the config has a LinkConfig or DHCPv4Config for any link. */
export function linksOf(system: System, config: MachineConfig | undefined): Link[] {
  const { LinkConfig = [], DHCPv4Config = [], ResolverConfig = [] } = config ?? {};
  const given = ResolverConfig.flatMap(({ nameservers }) => nameservers);
  return system.guest.hardware.cards.map((card, index) => {
    const [name, mac] = [`eth${index}`, card.mac.toLowerCase()];
    const alias = config?.LinkAliasConfig.find(
      ({ selector }) => selector.match === `mac(link.permanent_addr) == "${mac}"`,
    );
    const settings = LinkConfig.find((link) => link.name === (alias?.name ?? name));
    const link = {
      ...card,
      name,
      mac,
      addresses: (settings?.addresses ?? []).map(({ address: cidr }) => {
        const [address = '', prefix] = cidr.split('/');
        return { address, prefix: Number(prefix) };
      }),
      gateway: settings?.routes.find(
        ({ destination, gateway }) => !destination && isIPv4(gateway ?? ''),
      )?.gateway,
      nameservers: given.length > 0 ? given.map(({ address }) => address) : defaultNameservers,
    };
    const isUnconfigured = LinkConfig.length + DHCPv4Config.length === 0;
    const asksDhcp = isUnconfigured || DHCPv4Config.some((dhcp) => dhcp.name === name);
    return asksDhcp ? withLease(link, system, mac) : link;
  });
}

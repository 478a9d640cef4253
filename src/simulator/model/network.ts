import type { Host } from './datacenter';
import { isCardKey, parseCard } from './devices';
import type { Guest } from './guest';

export function portOf(host: Host, bridge: string): string {
  return `eno${host.bridges.indexOf(bridge) + 1}`;
}

/** A bridge without its own MTU inherits the MTU of its port. */
function mtuOf(host: Host, bridge: string): number {
  return host.interfaces[bridge]?.mtu ?? host.interfaces[portOf(host, bridge)]?.mtu ?? 1500;
}

export function requireFittingMtu(
  host: Host,
  { kind, config }: Pick<Guest, 'kind' | 'config'>,
): void {
  for (const key of Object.keys(config).filter(isCardKey)) {
    const { model, options } = parseCard(config[key] ?? '');
    const { mtu, bridge = '' } = options;
    const limit = mtuOf(host, bridge);
    if (!mtu || Number(mtu) <= limit) continue;
    if (kind === 'lxc') {
      throw new Error(`${key}: MTU size '${mtu}' is bigger than bridge MTU '${limit}'`);
    }
    if (model !== 'virtio') continue;
    throw new Error(
      `netdev ${key}: MTU '${mtu}' is bigger than the bridge MTU '${limit}' - adjust the MTU for ` +
        'the network device in the VM configuration, while ensuring that the bridge is ' +
        'configured as desired.',
    );
  }
}

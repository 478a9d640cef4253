/** The further NICs of a machine whose record is lost, as the guest has them. */
import type { GuestDetails } from '../../machines/access/guest';
import type { MachineRecord } from '../../machines/record';
import { macOf } from '../../machines/settings/nic';
import { derivedMac } from '../../spec/allocate';
import { isInSubnet } from '../../spec/assignNics';
import type { ClusterSpec, Machine } from '../../spec/model';
import { networkOf } from '../../spec/networks';
import { SlipwayError } from '../../support/errors';

/** `reported` has the guest's addresses. A NIC that it lacks is added by the next apply. */
export function findNics(
  spec: ClusterSpec,
  { name, entry }: Machine,
  { config }: GuestDetails,
  reported: string[],
): MachineRecord['nics'] {
  const slots = Object.keys(config).filter((key) => /^net\d+$/.test(key));
  const nics = entry.settings.nics.flatMap((network) => {
    const mac = derivedMac(spec.name, `${name}/${network}`);
    const slot = slots.find((key) => macOf(config, key) === mac);
    if (!slot) return [];
    const { bridge, vlan, mtu, addresses: range } = networkOf(spec, { network });
    const address = reported.find((one) => isInSubnet(one, range));
    if (!address) {
      throw new SlipwayError(`${name} reports no address on the network ${network}.`, {
        hint: `Check that its guest agent runs, and that networks.${network}.addresses is as it was. Then adopt it again.`,
      });
    }
    const index = Number(slot.slice('net'.length));
    return { network, index, mac, bridge, vlan, mtu, addresses: [`${address}/${range?.prefix}`] };
  });
  return nics.length > 0 ? nics.sort((a, b) => a.index - b.index) : undefined;
}

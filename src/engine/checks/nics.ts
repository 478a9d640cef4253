/** What must hold before the NICs of a machine that exists are changed. */
import type { Lifecycle } from '../../distributions/lifecycle';
import { slotOf } from '../../machines/networkInterface';
import { macOf } from '../../machines/settings/nic';
import type { Nic, Problem } from '../../spec/model';
import { networkPath } from '../../spec/networks';
import { hasNicsInConfig, hasOutdatedNic } from '../diff/nics';
import { checkMtu } from '../diff/placement/mtu';
import { addedNics, disruptionsOf } from '../model/changes';
import type { MatchedMachine } from '../model/machines';
import type { HostNetworks } from '../observe/hostNetworks';
import { error } from '../problems';

function checkNic(
  { machine, existing }: MatchedMachine,
  nic: Nic,
  networks: HostNetworks,
): Problem[] {
  const { config, ref } = existing;
  const path = networkPath(nic.network);
  const slot = slotOf(nic);
  if (slot in config && macOf(config, slot) !== nic.mac) {
    const message = `${machine.name} has a NIC as ${slot} that Slipway did not add, and leaves alone. Move it to net10 or higher in Proxmox, or replace the machine.`;
    return [error(machine.entry.origins.nics ?? path, message)];
  }
  // A VNet is not among a host's interfaces. The run asks for those.
  const interfaces = /^vmbr\d+$/.test(nic.bridge) ? networks.get(ref.host) : undefined;
  if (interfaces && !interfaces.some(({ name }) => name === nic.bridge)) {
    const message = `${ref.host}, which runs ${machine.name}, has no bridge "${nic.bridge}" that this login can see. Add it under ${ref.host} > System > Network.`;
    return [error([...path, 'bridge'], message)];
  }
  return checkMtu({ ...nic, path }, ref.host, networks);
}

export function checkAddedNics(desired: MatchedMachine, networks: HostNetworks): Problem[] {
  return addedNics(desired).flatMap((nic) => checkNic(desired, nic, networks));
}

/** A new config would give the node the addresses of NICs that it does not have. */
export function checkOutdatedNics(desired: MatchedMachine, lifecycle?: Lifecycle): Problem[] {
  const isReconfigured = disruptionsOf(desired).includes('settings');
  if (!isReconfigured || !hasNicsInConfig(desired, lifecycle) || !hasOutdatedNic(desired))
    return [];
  const { name, entry } = desired.machine;
  const message = `${name} has other NICs than the spec gives it, so it cannot take a new config. Replace the machines first, and make the other changes afterwards.`;
  return [error(entry.origins.nics ?? entry.path, message)];
}

/** Checks that must pass before the NICs of an existing machine are changed. */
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
    const message = `${machine.name} already has a NIC in ${slot}. Slipway did not add that NIC and will not change it. Move the NIC to net10 or higher in Proxmox, or replace the machine.`;
    return [error(machine.entry.origins.nics ?? path, message)];
  }
  // A host's interface list omits VNets, so the run checks those.
  const interfaces = /^vmbr\d+$/.test(nic.bridge) ? networks.get(ref.host) : undefined;
  if (interfaces && !interfaces.some(({ name }) => name === nic.bridge)) {
    const message = `${ref.host}, which runs ${machine.name}, has no bridge "${nic.bridge}" that the Proxmox user or token can see. Add the bridge under ${ref.host} > System > Network.`;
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
  const message = `The NICs of ${name} do not match the spec, so Slipway cannot apply a new config to it. Replace the machines first, and make the other changes afterwards.`;
  return [error(entry.origins.nics ?? entry.path, message)];
}

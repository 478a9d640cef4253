/**
 * Observes a cluster through Proxmox's API only, so it is safe for a spec that was just opened. It
 * contacts no address in the spec, reads no file, runs no program and waits for no lock.
 */
import { descriptorOf } from '../../distributions/descriptors';
import type { Distribution } from '../../distributions/distribution';
import type { ObservedMachine } from '../../engine/model/machines';
import { unreachableMachines } from '../../engine/model/unreachable';
import { kubernetesVersionOf, versionOf } from '../../engine/model/versions';
import { discoverCluster } from '../../engine/observe/clusterAccess';
import { stateOf } from '../../engine/observe/clusterState';
import { Discovery } from '../../engine/observe/discovery';
import { machinesToCreate, type Observation } from '../../engine/observe/observe';
import { offlineGuests } from '../../engine/observe/offlineHosts';
import { observePlacementFacts } from '../../engine/observe/placementFacts';
import { observePreconditions } from '../../engine/observe/preconditions';
import { builtInAddons } from '../../engine/observe/quickAddons';
import { hasOutdatedMtu } from '../../engine/observe/unjoined';
import { findDisks } from '../../engine/observe/volumeDisks';
import type { ProxmoxClient } from '../../proxmox/client';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec } from '../../spec/model';
import { isMinorOnly, normaliseVersion } from '../../spec/versions';

/** A placeholder for a minor version's newest patch, which would take a download to find. */
export const UNKNOWN_PATCH = '99999';

export function assumedVersion(spec: ClusterSpec, machines: ObservedMachine[]): string {
  const version = versionOf(spec, machines);
  if (!isMinorOnly(version)) return version;
  return (
    normaliseVersion(descriptorOf(spec.distribution).versions, `${version}.${UNKNOWN_PATCH}`) ??
    version
  );
}

export async function discoverNow(
  client: ProxmoxClient,
  spec: ClusterSpec,
  signal: AbortSignal | undefined,
): Promise<Discovery> {
  const discovery = await discoverCluster({ client }, identityOf(spec), signal);
  const { machines, lostHosts } = discovery;
  const guests = offlineGuests(discovery.unverified);
  if (guests.length > 0)
    discovery.assume({ unreachable: unreachableMachines(spec, { machines, guests, lostHosts }) });
  discovery.replace(discovery.machines.filter((machine) => hasOutdatedMtu(spec, machine)));
  if (machinesToCreate(spec, discovery).length > 0) await discovery.readAll();
  return discovery;
}

export async function observeQuickly(
  client: ProxmoxClient,
  spec: ClusterSpec,
  distribution: Distribution,
  signal: AbortSignal | undefined,
): Promise<Observation> {
  const discovery = await discoverNow(client, spec, signal);
  const state = await stateOf(client, spec, discovery, signal);
  const { machines, permissions } = state;
  const version = assumedVersion(spec, machines);
  const kubernetes = kubernetesVersionOf(spec, distribution, machines);
  const newMachines = machinesToCreate(spec, discovery);
  const placementFacts =
    newMachines.length > 0
      ? await observePlacementFacts(client, spec, { discovery, permissions, newMachines }, signal)
      : undefined;
  return {
    ...state,
    version,
    kubernetesVersion:
      kubernetes && isMinorOnly(kubernetes) ? `${kubernetes}.${UNKNOWN_PATCH}` : kubernetes,
    placementFacts,
    preconditions: await observePreconditions(client, spec, { discovery, newMachines }, signal),
    disks: spec.addons.proxmoxCsi
      ? await findDisks(client, state.resources, spec.name, signal, state.unlistedStorages)
      : [],
    addons: builtInAddons({ spec, version }, distribution, machines),
  };
}

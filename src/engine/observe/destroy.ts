/** Reads everything that destroying a cluster depends on. It changes nothing. */
import { inspectAccount } from '../../addons/csi/account';
import { CSI_ADDON } from '../../addons/csi/plugin';
import type { Session } from '../../machines/access/session';
import { onlineHosts, type Guest } from '../../proxmox/cluster';
import { runsKubernetes } from '../../spec/defaults';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { isOnLostHost } from '../model/lostHosts';
import { startDiscovery, stateOf, withRunningConfigs, type ClusterState } from './clusterState';
import { observeDeletions } from './deletions';
import { probeHostSsh, type HostSsh } from './hosts';
import { readKubernetes, type Answer } from './kubernetes';
import { observeWayOut, type WayOut } from './leaving';
import { checkLostHosts, offlineGuests } from './offlineHosts';
import { checkUnfinishedJoins } from './unfinishedJoins';
import { findDisks, type FoundDisk } from './volumeDisks';

export interface DestroyState extends ClusterState {
  /** The hosts that may hold files for the cluster's containers. */
  hosts: Map<string, HostSsh>;
  disks: FoundDisk[];
  /** Slipway created a Proxmox user for the cluster's CSI plugin, and our user can see it. */
  hasCsiAccount: boolean;
  /** The guests on lost hosts, which cannot be deleted. */
  abandoned: Guest[];
  wayOut?: Answer<WayOut>;
  /** Why control planes that may have joined another cluster cannot be deleted. */
  unfinishedJoins: Problem[];
  /** The hosts that this run gives up, or why it cannot. */
  givenUp: { hosts: string[]; refusals: Problem[] };
}

/** Looks at every guest, so that a machine that was renamed and untagged is not left behind. */
export async function observeForDestroy(
  session: Session,
  spec: ClusterSpec,
  lostHosts: string[],
  activity: Activity,
): Promise<DestroyState> {
  const { signal } = activity;
  const discovery = await startDiscovery(session, identityOf(spec), activity);
  await discovery.readAll();
  const machines = await withRunningConfigs(
    session.client,
    [...discovery.machines, ...discovery.returned],
    signal,
  );
  const [found, kubernetes] = await Promise.all([
    stateOf(session.client, spec, discovery, signal),
    readKubernetes(session, spec, { machines: discovery.machines, deletes: true }, activity),
  ]);
  const localVolumes = kubernetes?.value?.localVolumes;
  const deletions = await observeDeletions(session.client, machines, localVolumes, signal);
  const lost = offlineGuests(found.unverified).filter(({ host }) => lostHosts.includes(host));
  const state = {
    ...found,
    machines,
    deletions,
    wayOut: await observeWayOut(session, discovery.machines, activity),
    unfinishedJoins: await checkUnfinishedJoins(
      session,
      { deleted: discovery.machines, others: discovery.machines },
      activity,
    ),
    unverified: found.unverified.filter(({ guest }) => !lost.includes(guest)),
    abandoned: found.resources.guests.filter((guest) => {
      const isOffline = !onlineHosts(found.resources).includes(guest.host);
      return lost.includes(guest) || (isOffline && isOnLostHost(guest, found.lostHosts));
    }),
    givenUp: {
      hosts: [...new Set(lost.map(({ host }) => host))],
      refusals: await checkLostHosts(session, discovery, lostHosts, signal),
    },
  };

  // Any host may have been prepared for a container that was never created, or that has moved.
  const asked = spec.pools.flatMap(({ role, entries }) =>
    entries.map(({ settings }) => ({ role, settings })),
  );
  const hasContainerNodes = [...asked, ...state.machines.map(({ record }) => record)].some(
    ({ role, settings }) => {
      return settings.type === 'lxc' && runsKubernetes(role);
    },
  );
  const probes = (hasContainerNodes ? onlineHosts(state.resources) : []).map(async (host) => {
    return [host, await probeHostSsh(session, host, spec.name, signal)] as const;
  });
  const hosts = new Map(await Promise.all(probes));
  const hadCsi =
    spec.addons.proxmoxCsi || state.machines.some(({ record }) => record.addons?.[CSI_ADDON]);
  if (!hadCsi) return { ...state, hosts, disks: [], hasCsiAccount: false };
  const [disks, account] = await Promise.all([
    findDisks(session.client, state.resources, spec.name, signal, state.unlistedStorages),
    inspectAccount(session.client, spec.name, signal),
  ]);
  return { ...state, hosts, disks, hasCsiAccount: account.user === 'ours' };
}

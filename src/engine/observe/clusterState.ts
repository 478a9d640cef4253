/** Reads the cluster state that every operation needs. */
import type { Session } from '../../machines/access/session';
import { attachedBootIso, isBootIsoOf } from '../../machines/bootIso';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Resources } from '../../proxmox/cluster';
import { getRunningConfig } from '../../proxmox/guestState';
import { getPermissions, type Permissions } from '../../proxmox/permissions';
import type { ClusterIdentity } from '../../spec/identity';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import type { ObservedMachine, OutOfReach } from '../model/machines';
import type { DeletionFacts } from './deletions';
import { Discovery, type UnverifiedGuest } from './discovery';
import { listFiles, type StoredFile, type UnlistedStorage } from './files';
import { awaitNewGuests } from './newGuests';

/** The parts of a cluster that exist in Proxmox. */
export interface ClusterState extends OutOfReach {
  permissions: Permissions;
  resources: Resources;
  machines: ObservedMachine[];
  unverified: UnverifiedGuest[];
  /** The old guests of lost hosts that have come back online. */
  returned?: ObservedMachine[];
  /** The cluster's boot ISOs that are not attached to any guest. */
  strayIsos: StoredFile[];
  /** The content of these storages is unknown. */
  unlistedStorages?: UnlistedStorage[];
  /** Present when machines are to be deleted. */
  deletions?: DeletionFacts;
}

export async function startDiscovery(
  { client }: Pick<Session, 'client'>,
  cluster: ClusterIdentity,
  activity: Activity,
): Promise<Discovery> {
  activity.status(`Reading ${client.endpoint}`);
  const resources = await awaitNewGuests(client, activity);
  const discovery = new Discovery(client, cluster, resources, activity.signal);
  await discovery.readLikely();
  return discovery;
}

export async function stateOf(
  client: ProxmoxClient,
  { name }: ClusterSpec,
  discovery: Discovery,
  signal: AbortSignal | undefined,
): Promise<ClusterState> {
  const { resources, machines, unverified, readings, returned, unreachable, lostHosts } = discovery;
  const unlistedStorages: UnlistedStorage[] = [];
  const [permissions, isos] = await Promise.all([
    getPermissions(client, signal),
    listFiles(client, resources, 'iso', signal, unlistedStorages),
  ]);
  const attached = readings.map((reading) => attachedBootIso(name, reading.config));
  const strayIsos = isos.filter(
    ({ volid }) => isBootIsoOf(name, volid) && !attached.includes(volid),
  );
  const found = { machines, unverified, returned, unreachable, lostHosts };
  return { permissions, resources, ...found, strayIsos, unlistedStorages };
}

/** Proxmox's config shows pending changes as if they had already taken effect. */
export function withRunningConfigs(
  client: ProxmoxClient,
  machines: ObservedMachine[],
  signal: AbortSignal | undefined,
): Promise<ObservedMachine[]> {
  return Promise.all(
    machines.map(async (machine) => {
      return { ...machine, runningConfig: await getRunningConfig(client, machine.ref, signal) };
    }),
  );
}

/** Reads all that a plan depends on. It changes nothing. */
import { inspectAccount } from '../../addons/csi/account';
import { CSI_ADDON } from '../../addons/csi/plugin';
import type { Distribution } from '../../distributions/distribution';
import { readClusterSecrets } from '../../distributions/keptSecrets';
import { newestKubernetes } from '../../distributions/releases';
import { listLocalVolumes, type LocalVolume } from '../../kubernetes/localVolumes';
import { listNodes, type KubernetesNode } from '../../kubernetes/nodes';
import { attachedBootIso, isBootIsoOf } from '../../machines/bootIso';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Resources } from '../../proxmox/cluster';
import { getRunningConfig } from '../../proxmox/guestState';
import { getPermissions, type Permissions } from '../../proxmox/permissions';
import { assignMachines } from '../../spec/assign';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Machine, Problem } from '../../spec/model';
import { isMinorOnly } from '../../spec/versions';
import type { Activity } from '../../support/activity';
import { describeError } from '../../support/errors';
import { replacementsIn } from '../steps/replacement';
import { kubernetesVersionOf, runningVersions } from '../model/versions';
import { withoutSpentBootstrap } from '../model/assignment';
import { matchMachines } from '../diff/desiredMachines';
import { hasOutdatedMtu } from '../diff/placement/mtu';
import type { Session } from '../../machines/access/session';
import { findDisks, type FoundDisk } from './volumeDisks';
import { observeAddons, type AddonState } from './addons';
import { observeDeletions, type DeletionFacts } from './deletions';
import { listFiles, type StoredFile, type UnlistedStorage } from './files';
import { onlineHosts, probeHostSsh, type HostSsh } from './hosts';
import { inspectInstallation } from './installation';
import { observePreconditions, type Preconditions } from './preconditions';
import { askKubernetes, hasApi, whyNoApi, withNodes, type Answer } from './kubernetes';
import { checkReleases, resolveVersion } from './releases';
import { observePlacementFacts, type Probes, type PlacementFacts } from './placementFacts';
import {
  awaitNewGuests,
  identityOf,
  Discovery,
  type UnverifiedGuest,
  type ObservedMachine,
} from './discovery';
import { observeUnjoined } from './unjoined';

/** What exists of a cluster. */
export interface ClusterState {
  permissions: Permissions;
  resources: Resources;
  machines: ObservedMachine[];
  unverified: UnverifiedGuest[];
  /** The cluster's boot ISOs that are in no guest's drive. */
  strayIsos: StoredFile[];
  /** What is on these is unknown. */
  unlistedStorages?: UnlistedStorage[];
  /** Present when machines are to be deleted. */
  deletions?: DeletionFacts;
}

export interface Observation extends ClusterState {
  /** The release that the cluster is to run. */
  version: string;
  kubernetesVersion?: string;
  addons: AddonState;
  /** The disks of its volumes. Looked for only with the CSI plugin. */
  disks: FoundDisk[];
  /** Why this computer cannot work on the cluster, if it lacks its secrets. */
  missingSecrets?: string;
  /** From the user's DNS server, and from an installation that was begun. */
  findings?: Problem[];
  placementFacts?: PlacementFacts;
  /** Undefined when Kubernetes was not asked, or did not answer. */
  nodes?: KubernetesNode[];
  /** Why Kubernetes did not answer, though a control plane runs. */
  kubernetesFault?: string;
  /** The machines with their records as stored, where `machines` has what the Nodes report. */
  recorded?: ObservedMachine[];
  preconditions: Preconditions;
}

export interface DestroyState extends ClusterState {
  /** The hosts that may hold files for the cluster's containers. */
  hosts: Map<string, HostSsh>;
  disks: FoundDisk[];
  /** Slipway made a Proxmox user for the cluster's CSI plugin, and this login can see it. */
  hasCsiAccount: boolean;
}

export function assignTo(
  spec: ClusterSpec,
  machines: ObservedMachine[],
): ReturnType<typeof assignMachines> {
  const existing = machines.map(({ record, ref }) => {
    // With DHCP, a machine is known by the address that was to be reserved, whichever it got.
    const { address, prefix } = record.dhcp ?? record;
    return { ...record, address, prefix, host: record.clone?.host ?? ref.host };
  });
  // A machine that was deleted for its successor still holds its name and its address.
  const awaited = replacementsIn(machines).filter(({ name }) => {
    return !existing.some((machine) => machine.name === name);
  });
  return assignMachines(withoutSpentBootstrap(spec, machines), [...existing, ...awaited]);
}

/** The machines that the spec no longer has, and those that are replaced. */
export function machinesToDelete(
  spec: ClusterSpec,
  machines: ObservedMachine[],
): ObservedMachine[] {
  const surplus = assignTo(spec, machines).surplus.map(({ name }) => name);
  return machines
    .filter(({ record, isReplaced }) => isReplaced || surplus.includes(record.name))
    .map((machine) => ({ ...machine, isReplaced: !surplus.includes(machine.record.name) }));
}

export function machinesToCreate(spec: ClusterSpec, discovery: Discovery): Machine[] {
  const { machines } = discovery;
  return matchMachines(assignTo(spec, machines).machines, machines, discovery.resources.guests)
    .filter(({ existing }) => !existing)
    .map(({ machine }) => machine);
}

export async function startDiscovery(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
): Promise<Discovery> {
  activity.status(`Reading ${session.client.endpoint}`);
  const resources = await awaitNewGuests(session.client, activity);
  const discovery = new Discovery(session.client, identityOf(spec), resources, activity.signal);
  await discovery.readLikely();
  return discovery;
}

export async function stateOf(
  client: ProxmoxClient,
  { name }: ClusterSpec,
  discovery: Discovery,
  signal: AbortSignal | undefined,
): Promise<ClusterState> {
  const { resources, machines, unverified, readings } = discovery;
  const unlistedStorages: UnlistedStorage[] = [];
  const [permissions, isos] = await Promise.all([
    getPermissions(client, signal),
    listFiles(client, resources, 'iso', signal, unlistedStorages),
  ]);
  const attached = readings.map((reading) => attachedBootIso(name, reading.config));
  const strayIsos = isos.filter(
    ({ volid }) => isBootIsoOf(name, volid) && !attached.includes(volid),
  );
  return { permissions, resources, machines, unverified, strayIsos, unlistedStorages };
}

async function checkSecrets(
  { settings }: Session,
  { secrets }: Distribution,
  machines: ObservedMachine[],
): Promise<string | undefined> {
  const record = machines.find((machine) => machine.record.secretsId)?.record;
  if (!secrets || !record?.secretsId) return undefined;
  const { name } = record.cluster;
  return readClusterSecrets(secrets, settings.home, name, record.secretsId).then(
    () => undefined,
    (error: unknown) => describeError(error).replaceAll('\n', ' '),
  );
}

/** Proxmox shows a change that waits for the next start as if it were in force. */
function withRunningConfigs(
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

interface KubernetesState {
  nodes: KubernetesNode[];
  localVolumes?: LocalVolume[];
}

/** Undefined when no control plane runs. */
async function readKubernetes(
  session: Session,
  spec: ClusterSpec,
  { machines, deletes }: { machines: ObservedMachine[]; deletes: boolean },
  activity: Activity,
): Promise<Answer<KubernetesState> | undefined> {
  if (!hasApi(machines)) return undefined;
  const fault = await whyNoApi(session, spec, machines, activity);
  if (fault) return { fault };
  return askKubernetes(session, machines, activity, async (api) => {
    const [nodes, localVolumes] = await Promise.all([
      listNodes(api, activity.signal),
      deletes ? listLocalVolumes(api, activity.signal) : undefined,
    ]);
    return { nodes, localVolumes };
  });
}

export async function observe(
  session: Session,
  { spec, specFolder, replace }: { spec: ClusterSpec; specFolder: string; replace?: string },
  distribution: Distribution,
  activity: Activity,
): Promise<Observation> {
  const { signal } = activity;
  const discovery = await startDiscovery(session, spec, activity);
  discovery.replacing = replace;
  const download = session.downloader(spec, signal);
  const assigned = assignTo(spec, discovery.machines).machines;
  const discovered = { distribution, machines: discovery.machines, assigned };
  const { unjoined, outdated } = await observeUnjoined(session, spec, discovered, activity);
  discovery.isUnusable = (machine) => {
    const { vmid } = machine.ref;
    return outdated.has(vmid) || (unjoined.has(vmid) && hasOutdatedMtu(spec, machine));
  };
  if (replace || machinesToCreate(spec, discovery).length > 0) await discovery.readAll();
  const toRemove = machinesToDelete(spec, discovery.machines);
  const asked = { machines: discovery.machines, deletes: toRemove.length > 0 };
  const [state, recorded, kubernetes] = await Promise.all([
    stateOf(session.client, spec, discovery, signal),
    withRunningConfigs(session.client, discovery.machines, signal),
    readKubernetes(session, spec, asked, activity),
  ]);
  const { permissions } = state;
  const { nodes, localVolumes } = kubernetes?.value ?? {};
  const machines = withNodes(recorded, nodes, toRemove);
  const deleted = recorded.filter(({ ref }) => toRemove.some((one) => one.ref.vmid === ref.vmid));
  const deletions = await observeDeletions(session.client, deleted, localVolumes, signal);
  const live = { machines, recorded, nodes, kubernetesFault: kubernetes?.fault, deletions };

  const others = machines.filter(({ ref }) => !unjoined.has(ref.vmid));
  const version = await resolveVersion(spec, distribution, others, download);
  let kubernetesVersion = kubernetesVersionOf(spec, distribution, machines);
  if (kubernetesVersion && isMinorOnly(kubernetesVersion))
    kubernetesVersion = await newestKubernetes(kubernetesVersion, download);
  const cluster = { spec, version, runningVersions: runningVersions(machines) };

  const newMachines = machinesToCreate(spec, discovery);
  const probes: Probes = {
    hostSsh: (host) => probeHostSsh(session, host, spec.name, signal),
    asksEveryHost: distribution.needsHostShell?.(spec),
  };
  const dialer = session.guestDialer;
  const [preconditions, disks, missingSecrets, addons, placementFacts] = await Promise.all([
    observePreconditions(session.client, spec, { discovery, newMachines, dialer }, signal),
    spec.addons.proxmoxCsi
      ? findDisks(session.client, state.resources, spec.name, signal, state.unlistedStorages)
      : [],
    checkSecrets(session, distribution, machines),
    observeAddons(session, cluster, { distribution, machines, specFolder }, signal),
    newMachines.length > 0
      ? observePlacementFacts(
          session.client,
          spec,
          { discovery, permissions, newMachines, probes },
          signal,
        )
      : undefined,
  ]);
  const known = { distribution, machines, assigned: assignTo(spec, machines).machines };
  const findings = missingSecrets
    ? []
    : await inspectInstallation(session, { ...cluster, kubernetesVersion }, known, activity);
  findings.push(...(await checkReleases(session, cluster, known, signal)));
  return {
    ...state,
    ...live,
    version,
    kubernetesVersion,
    addons,
    disks,
    missingSecrets,
    findings,
    placementFacts,
    preconditions,
  };
}

/** Looks at every guest, so that a machine that was renamed and untagged is not left behind. */
export async function observeForDestroy(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
): Promise<DestroyState> {
  const { signal } = activity;
  const discovery = await startDiscovery(session, spec, activity);
  await discovery.readAll();
  const machines = await withRunningConfigs(session.client, discovery.machines, signal);
  const [found, kubernetes] = await Promise.all([
    stateOf(session.client, spec, discovery, signal),
    readKubernetes(session, spec, { machines, deletes: true }, activity),
  ]);
  const localVolumes = kubernetes?.value?.localVolumes;
  const deletions = await observeDeletions(session.client, machines, localVolumes, signal);
  const state = { ...found, machines, deletions };

  // Any host may have been prepared for a container that was never made, or that has moved.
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

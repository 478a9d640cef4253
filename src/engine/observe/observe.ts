/** Reads all that a plan depends on. It changes nothing. */
import { inspectAccount } from '../../addons/csi/account';
import { CSI_ADDON } from '../../addons/csi/plugin';
import type { Distribution } from '../../distributions/distribution';
import { readKeptSecrets } from '../../distributions/keptSecrets';
import { newestKubernetes } from '../../distributions/releases';
import { attachedBootIso, isBootIsoOf } from '../../machines/bootIso';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Resources } from '../../proxmox/cluster';
import { getPermissions, type Permissions } from '../../proxmox/permissions';
import { assignMachines } from '../../spec/assign';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Machine, Problem } from '../../spec/model';
import { isMinorOnly } from '../../spec/versions';
import type { Activity } from '../../support/activity';
import { describeError } from '../../support/errors';
import { kubernetesVersionOf, runningVersions, versionOf } from '../dayTwo/versions';
import { withoutSpentBootstrap } from '../plan/bootstrap';
import { candidatesOf } from '../plan/roster';
import type { Session } from '../session';
import { findDisks, type FoundDisk } from '../volumes/disks';
import { observeAddons, type AddonState } from './addons';
import { answeringHolders } from './addresses';
import { listFiles, type StoredFile, type UnlistedStorage } from './files';
import { onlineHosts, probeHostSsh, type HostSsh } from './hosts';
import { inspectInstallation } from './installation';
import { observeRoom, type Probes, type Room } from './room';
import {
  awaitNewGuests,
  identityOf,
  Survey,
  type DoubtfulGuest,
  type ObservedMachine,
} from './survey';

/** What exists of a cluster. */
export interface ClusterState {
  permissions: Permissions;
  resources: Resources;
  machines: ObservedMachine[];
  doubtful: DoubtfulGuest[];
  /** The cluster's boot ISOs that are in no guest's drive. */
  strayIsos: StoredFile[];
  /** What is on these is unknown. */
  unlistedStorages?: UnlistedStorage[];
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
  room?: Room;
}

export interface Remains extends ClusterState {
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
  return assignMachines(withoutSpentBootstrap(spec, machines), existing);
}

export function machinesToCreate(spec: ClusterSpec, survey: Survey): Machine[] {
  const { machines } = survey;
  return candidatesOf(assignTo(spec, machines).machines, machines)
    .filter(({ existing }) => !existing)
    .map(({ machine }) => machine);
}

export async function startSurvey(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
): Promise<Survey> {
  activity.status(`Reading ${session.client.endpoint}`);
  const resources = await awaitNewGuests(session.client, activity);
  const survey = new Survey(session.client, identityOf(spec), resources, activity.signal);
  await survey.readLikely();
  return survey;
}

export async function stateOf(
  client: ProxmoxClient,
  { name }: ClusterSpec,
  survey: Survey,
  signal: AbortSignal | undefined,
): Promise<ClusterState> {
  const { resources, machines, doubtful, readings } = survey;
  const unlistedStorages: UnlistedStorage[] = [];
  const [permissions, isos] = await Promise.all([
    getPermissions(client, signal),
    listFiles(client, resources, 'iso', signal, unlistedStorages),
  ]);
  const attached = readings.map((reading) => attachedBootIso(name, reading.config));
  const strayIsos = isos.filter(
    ({ volid }) => isBootIsoOf(name, volid) && !attached.includes(volid),
  );
  return { permissions, resources, machines, doubtful, strayIsos, unlistedStorages };
}

async function checkSecrets(
  { settings }: Session,
  { secrets }: Distribution,
  machines: ObservedMachine[],
): Promise<string | undefined> {
  const record = machines.find((machine) => machine.record.secretsId)?.record;
  if (!secrets || !record?.secretsId) return undefined;
  const { name } = record.cluster;
  return readKeptSecrets(secrets.path(settings.home, name, record.secretsId), name).then(
    () => undefined,
    (error: unknown) => describeError(error).replaceAll('\n', ' '),
  );
}

export async function observe(
  session: Session,
  { spec, specFolder, replace }: { spec: ClusterSpec; specFolder: string; replace?: string },
  distribution: Distribution,
  activity: Activity,
): Promise<Observation> {
  const { signal } = activity;
  const survey = await startSurvey(session, spec, activity);
  survey.replacing = replace;
  if (replace || machinesToCreate(spec, survey).length > 0) await survey.readAll();
  const state = await stateOf(session.client, spec, survey, signal);
  const { machines, permissions } = state;

  const download = session.downloader(spec, signal);
  let version = versionOf(spec, machines);
  if (isMinorOnly(version)) version = await distribution.newestRelease(version, download);
  let kubernetesVersion = kubernetesVersionOf(spec, distribution, machines);
  if (kubernetesVersion && isMinorOnly(kubernetesVersion))
    kubernetesVersion = await newestKubernetes(kubernetesVersion, download);
  const cluster = { spec, version, runningVersions: runningVersions(machines) };

  const newMachines = machinesToCreate(spec, survey);
  const probes: Probes = {
    hostSsh: (host) => probeHostSsh(session, host, spec.name, signal),
    asksEveryHost: distribution.needsHostShell?.(spec),
    answering: (addresses) => answeringHolders(session.guestDialer, addresses, signal),
  };
  const [disks, missingSecrets, addons, room] = await Promise.all([
    spec.addons.proxmoxCsi ? findDisks(session.client, state.resources, spec.name, signal) : [],
    checkSecrets(session, distribution, machines),
    observeAddons(session, cluster, { distribution, machines, specFolder }, signal),
    newMachines.length > 0
      ? observeRoom(session.client, spec, { survey, permissions, newMachines, probes }, signal)
      : undefined,
  ]);
  const known = { distribution, machines, assigned: assignTo(spec, machines).machines };
  const findings = missingSecrets
    ? []
    : await inspectInstallation(session, { spec, version }, known, activity);
  return { ...state, version, kubernetesVersion, addons, disks, missingSecrets, findings, room };
}

/** Looks at every guest, so that a machine that was renamed and untagged is not left behind. */
export async function observeForDestroy(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
): Promise<Remains> {
  const { signal } = activity;
  const survey = await startSurvey(session, spec, activity);
  await survey.readAll();
  const state = await stateOf(session.client, spec, survey, signal);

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
    findDisks(session.client, state.resources, spec.name, signal),
    inspectAccount(session.client, spec.name, signal),
  ]);
  return { ...state, hosts, disks, hasCsiAccount: account.user === 'ours' };
}

/** Reads everything that a plan depends on. It changes nothing. */
import type { VolumeState } from '../../addons/csi/storage';
import type { Distribution } from '../../distributions/distribution';
import { newestKubernetes } from '../../distributions/releases';
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { Session } from '../../machines/access/session';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec, Machine, Problem } from '../../spec/model';
import { isMinorOnly } from '../../spec/versions';
import type { Activity } from '../../support/activity';
import type { SecretReader } from '../../tools/secretReader';
import { withLinks } from '../connections/guestLinks';
import { secretReaderOf } from '../connections/tools';
import { assignTo, machinesToDelete, matchMachines } from '../model/assignment';
import type { ForeignCluster } from '../model/foreign';
import type { ObservedMachine } from '../model/machines';
import {
  asRestored,
  isUnusable,
  restoreOf,
  versionToRestore,
  type RestoreRequest,
} from '../model/restore';
import { imagesOf } from '../model/systems';
import { kubernetesVersionOf, runningVersions } from '../model/versions';
import { observeAddons, type AddonState } from './addons';
import { findOutdatedBucketKeys } from './backupTimer';
import { observeCertificates, type ClusterCertificates } from './certificates';
import { startDiscovery, stateOf, withRunningConfigs, type ClusterState } from './clusterState';
import { observeDeletions } from './deletions';
import type { Discovery, Reading } from './discovery';
import { inspectEditedMachines } from './firstBootSettings';
import { observeForeign } from './foreign';
import { probeHostSsh } from './hosts';
import { observeImages } from './images';
import { inspectInstallation } from './installation';
import { readKubernetes, whyNoSecrets, withNodes, type Answer } from './kubernetes';
import { observeOfflineHosts } from './offlineHosts';
import { observePlacementFacts, type PlacementFacts, type Probes } from './placementFacts';
import { observePreconditions, type Preconditions } from './preconditions';
import { checkReleases, resolveVersion } from './releases';
import { observeRestore, type ObservedRestore } from './restore';
import { observeSecrets } from './secrets';
import { checkUnfinishedJoins } from './unfinishedJoins';
import { observeUnjoined } from './unjoined';
import { findDisks, type FoundDisk } from './volumeDisks';

export interface Observation extends ClusterState {
  /** The release that the cluster is to run. */
  version: string;
  kubernetesVersion?: string;
  addons: AddonState;
  /** The disks of the cluster's volumes. Read only with the CSI plugin. */
  disks: FoundDisk[];
  /** Read only with the CSI plugin, and only if the cluster responds. */
  csiVolumes?: VolumeState;
  /** Why this computer cannot work on the cluster, if it lacks its secrets. */
  missingSecrets?: string;
  /** Problems found on the user's DNS server, or in an unfinished installation. */
  findings?: Problem[];
  /** Why the hosts that the user named cannot be given up. */
  refusals?: Problem[];
  placementFacts?: PlacementFacts;
  /** Undefined when Kubernetes was not queried, or did not respond. */
  nodes?: KubernetesNode[];
  /** Why Kubernetes did not respond, although a control plane is running. */
  kubernetesFault?: string;
  /** The machines with their stored records. `machines` has the versions that Nodes report. */
  recorded?: ObservedMachine[];
  /** Read only for a cluster created outside Slipway. */
  foreign?: Answer<ForeignCluster>;
  preconditions: Preconditions;
  certificates?: ClusterCertificates;
  /** The control planes whose backup timers have bucket keys that differ from the spec's. */
  outdatedBucketKeys?: string[];
  restore?: ObservedRestore;
  /** Caches the secrets read so far, so that sops decrypts each file once per plan. */
  secretReader?: SecretReader;
}

/** The user's options for an apply, in addition to the spec. */
export interface ApplyOptions {
  /** The machines to delete and recreate. */
  replace?: string | string[];
  /** The machines and pools to which the run is limited. */
  only?: string[];
  /** The workers that a later run replaces, so restarting them now is pointless. */
  replacedLater?: string[];
  /** The control planes that an earlier run of this replacement already took a backup for. */
  backedUpFor?: string[];
  /** The hosts to give up. */
  lostHosts?: string[];
  restore?: RestoreRequest;
  /** A container that the run adopts first, as it will be after adoption. */
  adopted?: Reading;
}

export function machinesToCreate(spec: ClusterSpec, discovery: Discovery): Machine[] {
  const { machines } = discovery;
  return matchMachines(
    assignTo(spec, machines, discovery).machines,
    machines,
    discovery.resources.guests,
  )
    .filter(({ existing }) => !existing)
    .map(({ machine }) => machine);
}

export async function observe(
  session: Session,
  {
    spec,
    specFolder,
    secretReader = secretReaderOf(session, specFolder),
    ...options
  }: { spec: ClusterSpec; specFolder: string; secretReader?: SecretReader } & ApplyOptions,
  distribution: Distribution,
  activity: Activity,
): Promise<Observation> {
  const { signal } = activity;
  const discovery = await startDiscovery(session, identityOf(spec), activity);
  if (options.adopted) discovery.assumeAdopted(options.adopted);
  const givenUp = [...new Set(options.lostHosts)];
  const offline = { discovery, givenUp, isRestore: options.restore !== undefined };
  const refusals = await observeOfflineHosts(session, spec, offline, activity);
  const replace = [options.replace ?? []].flat();
  if (replace.length > 0 || options.restore || discovery.lostHosts?.hosts.length)
    await discovery.readAll();
  const restore = options.restore && restoreOf(options.restore, discovery.machines);
  discovery.replace(discovery.machines.filter(({ record }) => replace.includes(record.name)));
  const download = session.downloader(spec, signal);
  const assigned = assignTo(spec, discovery.machines, discovery).machines;
  const discovered = { distribution, machines: discovery.machines, assigned };
  const { unjoined, outdated } = restore
    ? { unjoined: [], outdated: discovery.machines.filter((one) => isUnusable(restore, one)) }
    : await observeUnjoined(session, spec, discovered, activity);
  // An adopted container is prepared again instead.
  discovery.replace(outdated.filter(({ record }) => restore ?? !record.adopted));
  if (machinesToCreate(spec, discovery).length > 0) await discovery.readAll();
  const toRemove = machinesToDelete(spec, discovery.machines, discovery);
  const { returned } = discovery;
  const deletes = toRemove.length + returned.length > 0 || restore !== undefined;
  const asked = { machines: discovery.machines, deletes };
  const [state, recorded, kubernetes, certificates] = await Promise.all([
    stateOf(session.client, spec, discovery, signal),
    withRunningConfigs(session.client, discovery.machines, signal),
    readKubernetes(session, spec, asked, activity),
    // A restore rejoins every node, which renews its certificates.
    restore
      ? undefined
      : withLinks(session, (links) => observeCertificates(links, discovery.machines, activity)),
  ]);
  const { permissions } = state;
  const { nodes, localVolumes, csiVolumes } = kubernetes?.value ?? {};
  const machines = restore
    ? recorded.map((machine) => asRestored(restore, machine))
    : withNodes(recorded, nodes, toRemove);
  const deleted = recorded.filter(({ ref }) => toRemove.some((one) => one.ref.vmid === ref.vmid));
  const deletions = await observeDeletions(
    session.client,
    [...deleted, ...returned],
    localVolumes,
    signal,
  );
  const answer = restore
    ? {
        restore: await observeRestore(
          session,
          restore,
          { machines: recorded, kubernetes },
          activity,
        ),
      }
    : { nodes, csiVolumes, kubernetesFault: kubernetes?.fault };
  const live = { machines, recorded, deletions, ...answer };

  const others = machines.filter(({ ref }) => !unjoined.some((one) => one.ref.vmid === ref.vmid));
  const restored = restore && versionToRestore(restore, recorded);
  const version = restored?.version ?? (await resolveVersion(spec, distribution, others, download));
  let kubernetesVersion =
    restored?.kubernetesVersion ?? kubernetesVersionOf(spec, distribution, machines);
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
    // A restore takes the secrets from the backup.
    restore ? undefined : whyNoSecrets(session, machines, activity),
    observeAddons(
      session,
      cluster,
      { distribution, machines, specFolder, secretReader, beforeRestore: restore && recorded },
      activity,
    ),
    newMachines.length > 0
      ? observePlacementFacts(
          session.client,
          spec,
          { discovery, permissions, newMachines, probes },
          signal,
        )
      : undefined,
  ]);
  if (placementFacts) {
    const images = imagesOf(cluster, distribution, newMachines);
    const seen = { discovery, permissions, stored: placementFacts.images, images };
    placementFacts.imageStates = await observeImages(session, spec, seen, signal);
  }
  const matched = {
    distribution,
    machines,
    assigned: assignTo(spec, machines, state).machines,
    secretReader,
  };
  const secrets = await observeSecrets(spec, matched, secretReader, activity);
  const known = { ...matched, machines: secrets.machines };
  await inspectEditedMachines(session, spec, known, activity);
  const findings = missingSecrets
    ? []
    : await inspectInstallation(session, { ...cluster, kubernetesVersion }, known, activity);
  findings.push(...secrets.problems, ...(await checkReleases(session, cluster, known, signal)));
  const bucketKeys = await findOutdatedBucketKeys(spec, machines, secretReader, activity);
  findings.push(...bucketKeys.problems);
  const staying = recorded.filter((machine) => !deleted.includes(machine));
  findings.push(...(await checkUnfinishedJoins(session, { deleted, others: staying }, activity)));
  return {
    ...state,
    ...live,
    machines: known.machines,
    version,
    kubernetesVersion,
    addons,
    disks,
    missingSecrets,
    findings,
    refusals,
    foreign: await observeForeign(session, { machines, planned: cluster }, activity),
    placementFacts,
    preconditions,
    certificates,
    secretReader,
    outdatedBucketKeys: bucketKeys.outdated,
  };
}

/** Compares the spec, Proxmox and the running cluster. Anything unreadable is `unknown`. */
import type { VolumeDisk } from '../../addons/csi/objects';
import { CSI_ADDON } from '../../addons/csi/plugin';
import { apiUrl } from '../../distributions/endpoint';
import type { SpecInFolder } from '../../engine/backup/stores';
import { checkSameCluster } from '../../engine/checks/sameCluster';
import { checkVisibility } from '../../engine/checks/visibility';
import { isJoinedControlPlane } from '../../engine/model/controlPlane';
import { joinedServer, type ForeignNode } from '../../engine/model/foreign';
import type { ObservedMachine } from '../../engine/model/machines';
import { discoverCluster, serverOf } from '../../engine/observe/clusterAccess';
import type { Discovery } from '../../engine/observe/discovery';
import { describeUnlisted, listFiles, type UnlistedStorage } from '../../engine/observe/files';
import { observeForeign } from '../../engine/observe/foreign';
import { askKubernetes, hasApi, withNodes } from '../../engine/observe/kubernetes';
import { machinesToCreate } from '../../engine/observe/observe';
import { offlineGuests } from '../../engine/observe/offlineHosts';
import { findDisks } from '../../engine/observe/volumeDisks';
import { hasErrors } from '../../engine/problems';
import type { KubernetesApi } from '../../kubernetes/api';
import { listNodes, type KubernetesNode } from '../../kubernetes/nodes';
import { describeIdleLoadBalancers } from '../../kubernetes/services';
import type { Session } from '../../machines/access/session';
import { isBootIsoOf } from '../../machines/bootIso';
import { getPermissions } from '../../proxmox/permissions';
import type { ClusterIdentity } from '../../spec/identity';
import type { Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { describeError, messageOf } from '../../support/errors';
import { DeadlineError, NotYet, SECOND, waitFor } from '../../support/wait';
import { adviceOn } from './advice';
import { readBackups, type BackupStatus } from './backups';
import { awaitsCni, machineStatuses, stateOf, type MachineStatus as Row } from './machines';
import { readMaintenance } from './maintenance';
import { asNotes, textsOf, type Note } from './notes';
import { describeReturned } from './returned';

export interface MachineStatus extends Row {
  /** Absent if the machine could not be queried, or has no packages that Slipway updates. */
  rebootRequired?: boolean;
}

export interface ClusterStatus {
  name: string;
  /** `unknown`: nothing is known to be wrong, but something could not be read. */
  state: 'absent' | 'ready' | 'not-ready' | 'unknown';
  /** The cluster is not ready only because it has `cni: none` and no CNI is installed yet. */
  awaitsCni?: true;
  distribution?: string;
  version?: string;
  server?: string;
  machines: MachineStatus[];
  /**
   * With `join`, the external nodes that our control plane reported. They do not affect `state`.
   */
  foreignNodes?: ForeignNode[];
  /** Present if the cluster has volumes. They outlive the cluster. */
  volumes?: VolumeDisk[];
  /** Present if the cluster has a backup, or its spec has `backup`. */
  backup?: BackupStatus;
  /** Why something is unknown or not ready, and what else needs attention. */
  notes: string[];
}

async function readStorages(
  { client }: Session,
  name: string,
  { machines, resources }: Discovery,
  { signal }: Activity,
): Promise<Pick<ClusterStatus, 'volumes' | 'notes'>> {
  const unlisted: UnlistedStorage[] = [];
  const mayHaveVolumes =
    machines.length === 0 || machines.some(({ record }) => record.addons?.[CSI_ADDON]);
  const [disks, isos] = await Promise.all([
    mayHaveVolumes ? findDisks(client, resources, name, signal, unlisted) : [],
    listFiles(client, resources, 'iso', signal, unlisted),
  ]);
  const volumes = disks.map(({ name, storage, host, volid, sizeGiB }) => {
    return { name, storage, host, volid, sizeGiB };
  });
  const leftovers = isos
    .filter(({ volid }) => isBootIsoOf(name, volid))
    .map(({ volid, host }) => {
      return `The boot ISO ${volid} on ${host} contains secrets of this cluster. If no run is in progress, apply the spec or destroy the cluster to delete the ISO.`;
    });
  const notes = [...leftovers, ...unlisted.map(describeUnlisted)];
  return { volumes: volumes.length > 0 ? volumes : undefined, notes };
}

/** Checks the address that kubectl and the nodes use. It takes a moment to fail over. */
async function whyEndpointIsDown(
  api: KubernetesApi,
  { signal, status }: Activity,
): Promise<string | undefined> {
  const wait = { what: `the API at ${api.server}`, timeoutMs: 10 * SECOND, signal, onWait: status };
  try {
    await waitFor(wait, () =>
      api.checkReady(signal).catch((error: unknown) => new NotYet(messageOf(error))),
    );
    return undefined;
  } catch (error) {
    if (!(error instanceof DeadlineError)) throw error;
    return `The API does not respond at ${api.server}, although it responds on a control-plane node. Check kube-vip or the load balancer. ${error.evidence ?? ''}`.trim();
  }
}

async function readNodes(
  session: Session,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<{ nodes?: KubernetesNode[]; endpointFault?: string; notes: string[] }> {
  const joined = joinedServer(machines);
  if (joined && !machines.some(isJoinedControlPlane))
    return {
      notes: [
        `Slipway has no credentials for the cluster at ${joined}, so it checks only the machines.`,
      ],
    };
  if (!hasApi(machines)) return { notes: [] };
  // If machines are stopped or partly set up, their rows already explain an unreachable address.
  const isUp = machines.every(({ record, running }) => running && record.stage !== 'created');
  const apiAddress = isUp ? machines[0]?.record.cluster.apiAddress : undefined;
  const { value, fault } = await askKubernetes(session, machines, activity, async (api, apiAt) => {
    const [nodes, notes] = await Promise.all([
      listNodes(api, activity.signal),
      describeIdleLoadBalancers(api, activity.signal).catch((error: unknown) => [
        describeError(error),
      ]),
    ]);
    const endpointFault =
      apiAddress && (await whyEndpointIsDown(apiAt(apiUrl(apiAddress)), activity));
    return { nodes, endpointFault, notes: [...(endpointFault ? [endpointFault] : []), ...notes] };
  });
  return value ?? { notes: [fault] };
}

function messagesOf(problems: Problem[]): string[] {
  return problems.map(({ message }) => message);
}

export interface StatusOptions {
  /** How long to cache the certificates and the reboot-required state. */
  maxAgeMs?: number;
  /** Also reports the newest backup. The spec supplies the bucket and the schedule. */
  backups?: { specFile: SpecInFolder | undefined };
}

export async function statusWithRemedies(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
  { maxAgeMs = 0, backups }: StatusOptions = {},
): Promise<Omit<ClusterStatus, 'notes'> & { notes: Note[] }> {
  const { name, spec } = cluster;
  const [discovery, permissions] = await Promise.all([
    discoverCluster(session, cluster, activity.signal),
    getPermissions(session.client, activity.signal),
  ]);
  // Read all guests, so that a renamed and untagged machine is not reported as missing.
  if (spec && machinesToCreate(spec, discovery).length > 0) await discovery.readAll();
  const { unverified } = discovery;
  const unseen = messagesOf(checkVisibility({ permissions, unverified }, cluster.pool));
  const [storages, { nodes, endpointFault, notes }, maintenance, foreign, saved] =
    await Promise.all([
      readStorages(session, name, discovery, activity),
      readNodes(session, discovery.machines, activity),
      readMaintenance(session, discovery.machines, maxAgeMs, activity),
      observeForeign(session, { machines: discovery.machines }, activity),
      backups &&
        readBackups(
          session,
          { ...backups, name, machines: discovery.machines, maxAgeMs },
          activity,
        ),
    ]);
  const { backup, notes: backupNotes = [] } = saved ?? {};
  if (discovery.machines.length + unverified.length === 0) {
    const state = unseen.length > 0 ? 'unknown' : 'absent';
    const remarks = [...unseen, ...storages.notes, ...backupNotes];
    return { name, state, machines: [], ...storages, backup, notes: asNotes(remarks) };
  }

  const machines = withNodes(discovery.machines, nodes);
  const mismatch = spec ? checkSameCluster(spec, machines, 'read') : [];
  const isOtherCluster = hasErrors(mismatch);
  const statuses = machineStatuses(isOtherCluster ? undefined : spec, {
    machines,
    unverified,
    nodes,
  });
  const state = endpointFault ? 'not-ready' : stateOf(machines, statuses);
  const controlPlane = machines.find((machine) => machine.record.role === 'control-plane');
  const record = (controlPlane ?? machines[0])?.record;
  const hasOfflineHost = offlineGuests(unverified).length > 0;
  const foreignFaults =
    nodes && foreign?.fault
      ? [`Slipway could not read the nodes that it did not create. ${foreign.fault}`]
      : [];
  return {
    name,
    state: isOtherCluster ? 'unknown' : state,
    awaitsCni: (!endpointFault && awaitsCni(machines, statuses)) || undefined,
    distribution: record?.cluster.distribution,
    version: record?.cluster.version,
    server: record && serverOf(record),
    machines: statuses.map((row) => {
      return { ...row, rebootRequired: maintenance.rebootRequired.get(row.name) };
    }),
    foreignNodes: foreign?.value?.nodes,
    volumes: storages.volumes,
    backup,
    notes: [
      ...asNotes(messagesOf(mismatch)),
      ...asNotes(unverified.length > 0 ? unseen : [], hasOfflineHost ? 'give-up-host' : undefined),
      ...asNotes(describeReturned(discovery.returned), 'apply'),
      ...adviceOn(machines, statuses, foreign?.value?.nodes),
      ...asNotes([...foreignFaults, ...notes]),
      ...maintenance.notes,
      ...asNotes(storages.notes),
      ...asNotes(backupNotes, backup?.state === 'missed' ? 'back-up' : undefined),
    ],
  };
}

export async function clusterStatus(
  ...question: Parameters<typeof statusWithRemedies>
): Promise<ClusterStatus> {
  const status = await statusWithRemedies(...question);
  return { ...status, notes: textsOf(status.notes) };
}

/** Reads the CSI plugin's Proxmox account, and checks that the plugin could reach Proxmox. */
import type { ProxmoxAccess } from '../../addons/addon';
import { grantedTo, inspectAccount, type Account } from '../../addons/csi/account';
import { readClassOptions } from '../../addons/csi/backupOption';
import { pluginEndpoint, requireIpv4 } from '../../addons/csi/endpoint';
import type { VolumeState } from '../../addons/csi/storage';
import { listCsiVolumes } from '../../addons/csi/volumes';
import type { KubernetesApi } from '../../kubernetes/api';
import { hasUnfinishedRecreation } from '../../kubernetes/recreate';
import type { Session } from '../../machines/access/session';
import { listBackupJobs, type BackupJob } from '../../proxmox/jobs';
import type { Permissions } from '../../proxmox/permissions';
import type { ClusterSpec, Problem } from '../../spec/model';
import { describeInLine, SlipwayError, throwIfCancelled } from '../../support/errors';
import { error } from '../problems';

export interface CsiState {
  account: Account;
  /** The permissions of the plugin's user. Absent if our user may not read them. */
  granted?: Permissions;
  /** Absent if our user may not list backup jobs. */
  backupJobs?: BackupJob[];
  problems: Problem[];
}

export function proxmoxAccessOf({ client, settings }: Session): ProxmoxAccess {
  // Failover to another host always pins that host's fingerprint.
  const isAtPeer = client.activeEndpoint !== client.endpoint;
  return { client, isPinned: isAtPeer || settings.connection.fingerprint !== undefined };
}

async function checkEndpoint(
  session: Session,
  { addons, network }: ClusterSpec,
  signal: AbortSignal | undefined,
): Promise<Problem[]> {
  const given = addons.proxmoxCsi?.endpoint;
  try {
    const endpoint = await pluginEndpoint(proxmoxAccessOf(session), given, signal);
    if (!network.ipv6) requireIpv4(endpoint);
    return [];
  } catch (fault) {
    throwIfCancelled(signal);
    if (!(fault instanceof SlipwayError)) throw fault;
    const path = ['addons', 'proxmoxCsi', ...(given ? ['endpoint'] : [])];
    return [error(path, describeInLine(fault))];
  }
}

export async function observeCsi(
  session: Session,
  spec: ClusterSpec,
  installsPlugin: boolean,
  signal: AbortSignal | undefined,
): Promise<CsiState> {
  const [account, backupJobs, problems] = await Promise.all([
    inspectAccount(session.client, spec.name, signal),
    listBackupJobs(session.client, signal),
    installsPlugin ? checkEndpoint(session, spec, signal) : [],
  ]);
  if (account.user === 'absent') return { account, backupJobs, problems };
  const granted = await grantedTo(session.client, spec.name, signal);
  return { account, backupJobs, problems, granted };
}

export async function readVolumeState(
  api: KubernetesApi,
  cluster: string,
  signal: AbortSignal | undefined,
): Promise<VolumeState> {
  const [volumes, classOptions, isUnfinished] = await Promise.all([
    listCsiVolumes(api, cluster, signal),
    readClassOptions(api, signal),
    hasUnfinishedRecreation(api, signal),
  ]);
  return { volumes, classOptions, isUnfinished };
}

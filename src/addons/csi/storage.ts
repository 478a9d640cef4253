/** What the CSI plugin needs to know about the cluster's machines and volumes. */
import { applyObjects } from '../../kubernetes/apply';
import { labelNode, listNodes, type KubernetesNode } from '../../kubernetes/nodes';
import { finishRecreation } from '../../kubernetes/recreate';
import type { OwnedState } from '../../machines/owned';
import type { Activity } from '../../support/activity';
import { digestOf } from '../../support/config';
import { listInWords } from '../../support/format';
import type { Addon, AddonTarget } from '../addon';
import {
  differs,
  optionFor,
  outdatedDrives,
  recreateVolume,
  updateClass,
  updateDrives,
} from './backupOption';
import {
  persistentVolume,
  REGION_LABEL,
  storageClass,
  storageClassName,
  ZONE_LABEL,
  type VolumeDisk,
} from './objects';
import { listCsiVolumes, type CsiVolume } from './volumes';

export const CSI_VOLUMES = 'csi-volumes';

export function hasTopology(node: KubernetesNode, cluster: string, host: string): boolean {
  return node.labels[REGION_LABEL] === cluster && node.labels[ZONE_LABEL] === host;
}

/** `hosts` maps each node that is a VM to the host that it runs on now. */
export function topology(cluster: string, hosts: Record<string, string>): Addon {
  return {
    name: 'csi-topology',
    summary: 'Label each node with the host that its VM runs on',
    digest: digestOf(hosts),
    phase: 'workload',
    tools: [],
    async install({ api }, activity) {
      const registered = (await listNodes(api, activity.signal)).map(({ name }) => name);
      for (const [node, host] of Object.entries(hosts)) {
        const labels = { [REGION_LABEL]: cluster, [ZONE_LABEL]: host };
        if (registered.includes(node)) await labelNode(api, node, labels, activity.signal);
        else
          activity.warn(`${node} has no Node object to label. Apply again once it has registered.`);
      }
    },
  };
}

/** The state of the plugin's volumes in a running cluster. */
export interface VolumeState {
  volumes: CsiVolume[];
  classOptions: Map<string, string | undefined>;
  /** A run was killed while it recreated an object. */
  isUnfinished: boolean;
}

export function storageClasses(storages: string[], backup?: boolean, state?: VolumeState): Addon {
  const names = storages.map(storageClassName);
  const options = [...(state?.classOptions ?? [])];
  return {
    name: 'csi-classes',
    summary: `The storage classes ${listInWords(names)}${describeBackup(backup)}`,
    digest: digestOf(storages.map((storage) => storageClass(storage, optionFor(backup)))),
    isMissing: options.some(([name, option]) => names.includes(name) && differs(option, backup)),
    phase: 'workload',
    tools: [],
    async install({ api }, activity) {
      await finishRecreation(api, activity);
      for (const storage of storages) {
        const option = await updateClass(api, storage, backup, activity);
        await applyObjects(api, [storageClass(storage, option)], activity);
      }
    },
  };
}

function describeBackup(backup: boolean | undefined): string {
  if (backup === undefined) return '';
  return `, whose volumes are ${backup ? 'included in' : 'excluded from'} Proxmox's backups of a node`;
}

export interface WantedVolumes {
  cluster: string;
  disks: VolumeDisk[];
  /** The storages for which Slipway creates a storage class. */
  storages: string[];
  backup?: boolean;
  /** The VMs that exist and may have a volume attached. */
  nodes: OwnedState[];
}

function managedAmong(volumes: CsiVolume[], { storages }: WantedVolumes): CsiVolume[] {
  return volumes.filter(({ isManaged, storage }) => isManaged && storages.includes(storage));
}

async function installVolumes(
  wanted: WantedVolumes,
  { api, proxmox }: AddonTarget,
  activity: Activity,
): Promise<void> {
  const { cluster, disks, backup, nodes } = wanted;
  const list = (): Promise<CsiVolume[]> => listCsiVolumes(api, cluster, activity.signal);
  await finishRecreation(api, activity);
  for (const volume of managedAmong(await list(), wanted))
    if (differs(volume.backup, backup)) await recreateVolume(api, volume, backup, activity);

  const existing = await list();
  const objects = disks.map((disk) => {
    const found = existing.find(({ name }) => name === disk.name);
    return persistentVolume(cluster, disk, found ? found.backup : optionFor(backup));
  });
  await applyObjects(api, objects, activity);

  const volumes = managedAmong(existing, wanted);
  if (backup === undefined || volumes.length === 0) return;
  for (const node of nodes) await updateDrives(proxmox.client, node, { volumes, backup }, activity);
}

/** Describes, in sentences, the updates that make the cluster match the spec. */
function describeUpdates(wanted: WantedVolumes, state: VolumeState | undefined): string[] {
  const { backup, nodes } = wanted;
  const updates = state?.isUnfinished
    ? ['Finish recreating the object that an interrupted run left unfinished']
    : [];
  if (backup === undefined) return updates;
  const volumes = managedAmong(state?.volumes ?? [], wanted);
  const names = volumes.filter((volume) => differs(volume.backup, backup)).map(({ name }) => name);
  if (names.length > 0) {
    updates.push(
      `Recreate the PersistentVolume objects of ${listInWords(names)} with \`backup: ${backup}\`; their disks, claims and pods are kept`,
    );
  }
  const machines = nodes
    .filter((node) => outdatedDrives(node, volumes, backup).length > 0)
    .map(({ record }) => record.name);
  if (machines.length > 0)
    updates.push(`Set backup=${Number(backup)} on the volumes of ${listInWords(machines)}`);
  return updates;
}

export function persistentVolumes(wanted: WantedVolumes, state?: VolumeState): Addon {
  const { disks, backup } = wanted;
  const names = listInWords(disks.map(({ name }) => name)) || 'no disk';
  const updates = describeUpdates(wanted, state);
  // Kubernetes keeps the size up to date by itself.
  const places = disks.map(({ volid, host }) => [volid, host]);
  return {
    name: CSI_VOLUMES,
    summary: [`PersistentVolumes for ${names}`, ...updates].join('. '),
    digest: digestOf(backup ? { places, backup } : places),
    isMissing: updates.length > 0,
    phase: 'workload',
    tools: [],
    install: (target, activity) => installVolumes(wanted, target, activity),
  };
}

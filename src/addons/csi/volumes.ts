/** Reads the plugin's PersistentVolumes from the cluster, and their disks from Proxmox. */
import { z } from 'zod';
import type { KubernetesApi } from '../../kubernetes/api';
import { storedObject } from '../../kubernetes/recreate';
import { drivesOf, type Drive } from '../../machines/drives';
import type { GuestConfig, OwnedState } from '../../machines/owned';
import { parseProperties } from '../../proxmox/properties';
import { DRIVER, storageClassName } from './objects';

export const VOLUMES_PATH = '/api/v1/persistentvolumes';

/** "PVC-ID" in hex. The plugin gives each disk such a WWN, and a node finds the disk by it. */
const WWN_PREFIX = '0x5056432d4944';

const volumeSchema = storedObject.extend({
  spec: z.looseObject({
    storageClassName: z.string().optional(),
    volumeAttributesClassName: z.string().optional(),
    persistentVolumeReclaimPolicy: z.string().optional(),
    claimRef: z
      .looseObject({ namespace: z.string(), name: z.string(), uid: z.string().optional() })
      .optional(),
    csi: z
      .looseObject({
        driver: z.string(),
        volumeHandle: z.string(),
        volumeAttributes: z.record(z.string(), z.string()).optional(),
      })
      .optional(),
  }),
  status: z.object({ phase: z.string().optional() }).optional(),
});

const volumesSchema = z.object({ items: z.array(volumeSchema) });

export interface CsiVolume {
  name: string;
  /** As `namespace/name`. */
  claim?: string;
  storage: string;
  volid: string;
  /** Absent on shared storage. */
  host?: string;
  /** Its `backup` attribute as it is written. */
  backup?: string;
  /** The plugin provisioned it for a claim. */
  isProvisioned: boolean;
  /** Its options come from Slipway, not from the user's own storage class or manifest. */
  isManaged: boolean;
  object: z.infer<typeof volumeSchema>;
}

/** As the plugin reads an option, with Go's ParseBool. */
export function isTrue(option: string | undefined): boolean {
  return /^(1|t|T|true|True|TRUE)$/.test(option ?? '');
}

/** Includes volumes that are about to be deleted, because only the plugin deletes their disks. */
export async function namesOfServedVolumes(
  api: KubernetesApi,
  signal: AbortSignal | undefined,
): Promise<string[]> {
  const { items } = volumesSchema.parse(await api.get(VOLUMES_PATH, signal));
  return items
    .filter(({ spec }) => spec.csi?.driver === DRIVER)
    .map(({ metadata }) => metadata.name);
}

/** Excludes volumes that are about to be deleted. */
export async function listCsiVolumes(
  api: KubernetesApi,
  cluster: string,
  signal: AbortSignal | undefined,
): Promise<CsiVolume[]> {
  const reply = await api.get(VOLUMES_PATH, signal);
  const { items } = volumesSchema.parse(reply);
  return items.flatMap((object) => {
    const { metadata, spec, status } = object;
    const isDiscarded =
      status?.phase === 'Released' && spec.persistentVolumeReclaimPolicy === 'Delete';
    if (spec.csi?.driver !== DRIVER || isDiscarded) return [];
    const [region, zone, storage = '', ...path] = spec.csi.volumeHandle.split('/');
    const volid = `${storage}:${path.join('/')}`;
    const isProvisioned = metadata.annotations?.['pv.kubernetes.io/provisioned-by'] === DRIVER;
    const isManaged =
      region === cluster &&
      spec.storageClassName === storageClassName(storage) &&
      (isProvisioned || volid.includes(`-${cluster}_pv-${metadata.name}_disk`)) &&
      !spec.volumeAttributesClassName &&
      !metadata.deletionTimestamp;
    return {
      name: metadata.name,
      claim: spec.claimRef && `${spec.claimRef.namespace}/${spec.claimRef.name}`,
      storage,
      volid,
      host: zone || undefined,
      backup: spec.csi.volumeAttributes?.backup,
      isProvisioned,
      isManaged,
      object,
    };
  });
}

/** Compares the host too, because two hosts may each have a local disk with this ID. */
export function attachedDrive(
  { volid, host }: Pick<CsiVolume, 'volid' | 'host'>,
  guest: { host: string; config: GuestConfig },
): Drive | undefined {
  if (host && host !== guest.host) return undefined;
  return drivesOf(guest.config).find(
    (drive) => drive.volid === volid && !drive.slot.startsWith('unused'),
  );
}

export function isPluginDrive(config: GuestConfig, { slot }: Drive): boolean {
  return parseProperties(config[slot] ?? '').wwn?.startsWith(WWN_PREFIX) ?? false;
}

/** Restoring a VM replaces each volume with a copy that the VM owns, with the same WWN. */
export function restoredCopies({ ref, config }: OwnedState): Drive[] {
  return drivesOf(config).filter(
    (drive) => isPluginDrive(config, drive) && drive.volid.includes(`vm-${ref.vmid}-disk-`),
  );
}

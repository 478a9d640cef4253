/**
 * The plugin's `backup` option, which puts a volume into the backups of the VM that has it. The
 * plugin reads it from the PersistentVolume at each attachment, and a claim's volume inherits it
 * from the storage class. It is immutable in both, so changing it recreates the object.
 */
import { z } from 'zod';
import type { KubernetesApi } from '../../kubernetes/api';
import { findObject, recreateObject, storedObject } from '../../kubernetes/recreate';
import { isBackedUp, type Drive } from '../../machines/drives';
import { editOwned, type OwnedGuest, type OwnedState } from '../../machines/owned';
import type { ProxmoxClient } from '../../proxmox/client';
import { formatProperties, parseProperties } from '../../proxmox/properties';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { DRIVER, storageClassName } from './objects';
import { attachedDrive, isTrue, VOLUMES_PATH, type CsiVolume } from './volumes';

/** The feature of clusters that have the option by default. */
export const VOLUME_BACKUP = 'volume-backup';

const CLASSES_PATH = '/apis/storage.k8s.io/v1/storageclasses';

const classSchema = storedObject.extend({
  provisioner: z.string(),
  parameters: z.record(z.string(), z.string()).default({}),
});

/** Undefined for an older cluster whose spec does not set it. Its objects stay unchanged. */
export function wantedBackup(spec: ClusterSpec, features: string[] = []): boolean | undefined {
  return spec.addons.proxmoxCsi?.backup ?? (features.includes(VOLUME_BACKUP) || undefined);
}

/** The option's value for a new object. The plugin's own default is false. */
export function optionFor(backup: boolean | undefined): string | undefined {
  return backup ? 'true' : undefined;
}

export function differs(option: string | undefined, backup: boolean | undefined): boolean {
  return backup !== undefined && isTrue(option) !== backup;
}

/** The option of each of the plugin's storage classes, by class name. */
export async function readClassOptions(
  api: KubernetesApi,
  signal: AbortSignal | undefined,
): Promise<Map<string, string | undefined>> {
  const { items } = z
    .object({ items: z.array(classSchema) })
    .parse(await api.get(CLASSES_PATH, signal));
  const classes = items.filter(({ provisioner }) => provisioner === DRIVER);
  return new Map(classes.map(({ metadata, parameters }) => [metadata.name, parameters.backup]));
}

/** Returns the option that the class now has, or should be created with. */
export async function updateClass(
  api: KubernetesApi,
  storage: string,
  backup: boolean | undefined,
  activity: Activity,
): Promise<string | undefined> {
  const path = `${CLASSES_PATH}/${storageClassName(storage)}`;
  const found = await findObject(api, path, activity.signal);
  if (found === undefined) return optionFor(backup);
  const current = classSchema.parse(found);
  if (current.provisioner !== DRIVER || !differs(current.parameters.backup, backup))
    return current.parameters.backup;
  const parameters = { ...current.parameters, backup: optionFor(backup) };
  const successor = { ...current, parameters };
  await recreateObject(api, { collection: CLASSES_PATH, successor }, activity);
  return parameters.backup;
}

/** The replacement has the claim's UID in `claimRef`, so Kubernetes binds the two again. */
export function recreateVolume(
  api: KubernetesApi,
  { object }: CsiVolume,
  backup: boolean | undefined,
  activity: Activity,
): Promise<void> {
  const { csi, claimRef, persistentVolumeReclaimPolicy: policy } = object.spec;
  const volumeAttributes = { ...csi?.volumeAttributes, backup: optionFor(backup) };
  const successor = { ...object, spec: { ...object.spec, csi: { ...csi, volumeAttributes } } };
  // With any other policy, the plugin may delete the disk with the object.
  const safeSpec = { persistentVolumeReclaimPolicy: 'Retain' };
  // A killed run leaves the claim Lost. A user who then deletes it does not mean to lose the data.
  const claim = policy === 'Retain' ? undefined : claimRef;
  const user = claim && {
    path: `/api/v1/namespaces/${claim.namespace}/persistentvolumeclaims/${claim.name}`,
    uid: claim.uid,
  };
  return recreateObject(api, { collection: VOLUMES_PATH, successor, safeSpec, user }, activity);
}

/** A node's drives that were attached with the opposite `backup` setting. */
export function outdatedDrives(
  { ref, config }: OwnedState,
  volumes: CsiVolume[],
  backup: boolean,
): Drive[] {
  return volumes
    .flatMap((volume) => attachedDrive(volume, { host: ref.host, config }) ?? [])
    .filter(({ slot }) => isBackedUp(config, slot) !== backup);
}

/** Proxmox changes this option of a running VM's drive at once, without unplugging it. */
export async function updateDrives(
  client: ProxmoxClient,
  node: OwnedGuest,
  { volumes, backup }: { volumes: CsiVolume[]; backup: boolean },
  { signal }: Activity,
): Promise<void> {
  const paramsFor = (current: OwnedState): Record<string, string> => {
    const entries = outdatedDrives(current, volumes, backup).map(({ slot }): [string, string] => {
      const properties = parseProperties(current.config[slot] ?? '', 'file');
      return [slot, formatProperties({ ...properties, backup }, 'file')];
    });
    return Object.fromEntries(entries);
  };
  await editOwned(client, node, (current) => ({ params: paramsFor(current) }), signal);
}

// The CSI plugin does not run in tests. These helpers imitate it, based on its source code.
import { smallCluster } from './world';

const DRIVER = 'csi.proxmox.sinextra.dev';
export const MEDIA = 'local-lvm:vm-9999-homelab_pv-media_disk';
export const WORKER = 'homelab-general-1';

export function clusterWithVolumes(proxmoxCsi = {}, changes = {}) {
  return smallCluster({
    controlPlane: { hosts: ['pve1'] },
    workers: { general: { hosts: ['pve1'] } },
    defaults: { storage: 'local-lvm' },
    addons: { proxmoxCsi },
    volumes: { media: { host: 'pve1', size: '4GiB' } },
    ...changes,
  });
}

export function objectsOf(world) {
  return world.guests.guest('homelab-cp-1').membership.cluster;
}

/** A claim's PersistentVolume, which gets its attributes from the storage class. */
export function provisionedVolume(claim, storageClass) {
  const { storage, backup } = storageClass.parameters;
  const name = `pvc-${claim.name}`;
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name, annotations: { 'pv.kubernetes.io/provisioned-by': DRIVER } },
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      claimRef: claim,
      persistentVolumeReclaimPolicy: 'Delete',
      storageClassName: storageClass.metadata.name,
      csi: {
        driver: DRIVER,
        volumeHandle: `homelab/pve1/${storage}/vm-9999-${name}`,
        volumeAttributes: { storage, backup: backup === 'true' ? '1' : '0' },
      },
    },
  };
}

export function claimOf(name, storageClassName) {
  const resources = { requests: { storage: '1Gi' } };
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name, namespace: 'default' },
    spec: { accessModes: ['ReadWriteOnce'], resources, storageClassName },
  };
}

/** Returns the PersistentVolume's name. */
export function provision(world, name, className = 'proxmox-local-lvm') {
  const objects = objectsOf(world);
  const { uid } = objects.put(claimOf(name, className)).metadata;
  const storageClass = objects.get('StorageClass', className);
  const volume = objects.put(provisionedVolume({ namespace: 'default', name, uid }, storageClass));
  const disk = { content: 'images', format: 'raw', sizeBytes: 2 ** 30, usedBytes: 0, vmid: 9999 };
  const storage = world.proxmox.state.storage(storageClass.parameters.storage);
  storage.put('pve1', `vm-9999-${volume.metadata.name}`, disk);
  return volume.metadata.name;
}

/** Returns the slot. */
export function attach(world, volume, node = WORKER) {
  const { csi } = objectsOf(world).get('PersistentVolume', volume).spec;
  const [, , storage, ...disk] = csi.volumeHandle.split('/');
  const { vmid, config } = world.guest(node);
  let lun = 1;
  while (config[`scsi${lun}`]) lun += 1;
  const backup = Number(['1', 'true'].includes(csi.volumeAttributes.backup));
  const wwn = Buffer.from(`PVC-ID${String(lun).padStart(2, '0')}`).toString('hex');
  const drive = `${storage}:${disk.join('/')},backup=${backup},iothread=1,wwn=0x${wwn}`;
  world.proxmox.changeGuest(vmid, { [`scsi${lun}`]: drive });
  return `scsi${lun}`;
}

export function setJobs(world, ...jobs) {
  const { backupJobs } = world.proxmox.state;
  backupJobs.clear();
  for (const [index, job] of jobs.entries())
    backupJobs.set(`job-${index}`, { schedule: '02:00', storage: 'local', ...job });
}

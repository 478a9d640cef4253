import { qemuGa } from '../agent';
import { cloudInit } from '../cloudInit/status';
import { dnsmasq } from '../daemons/dnsmasq';
import { haproxy } from '../daemons/haproxy';
import { keepalived } from '../daemons/keepalived';
import { kine } from '../daemons/kine';
import { postgres } from '../daemons/postgres';
import { psql } from '../daemons/psql';
import { k3s } from '../nodes/k3s';
import { kubeadm } from '../nodes/kubeadm';
import { containerd, kubelet } from '../nodes/kubelet';
import { k0s, rke2 } from '../nodes/otherDistributions';
import { clusterBackup } from '../okd/backup';
import { pgDump, pgRestore } from '../nodes/snapshots';
import { ctr } from '../nodes/staticPods';
import type { Program } from '../shell/process';
import { sshd } from '../sshd';
import { aptPrograms } from './apt';
import { slipwayBackup } from './backupTimer';
import { curl } from './curl';
import { everydayPrograms } from './everyday';
import { filePrograms } from './files';
import { healthPrograms } from './health';
import { listingPrograms } from './listing';
import { mountPrograms } from './mounts';
import { networkPrograms } from './networking';
import { openssl } from './openssl';
import { rootDiskPrograms } from './rootDisk';
import { servicePrograms } from './services';
import { systemPrograms } from './system';
import { head, tail } from './tail';
import { tar } from './tar';
import { textPrograms } from './text';

/** Every simulated program. An image, a package or a download must first put it on the disk. */
export const programs: ReadonlyMap<string, Program> = new Map(
  Object.entries({
    ...aptPrograms,
    ...everydayPrograms,
    ...filePrograms,
    ...healthPrograms,
    ...listingPrograms,
    ...mountPrograms,
    ...networkPrograms,
    ...rootDiskPrograms,
    ...servicePrograms,
    ...systemPrograms,
    ...textPrograms,
    'cloud-init': cloudInit,
    'qemu-ga': qemuGa,
    'slipway-backup': slipwayBackup,
    'cluster-backup.sh': clusterBackup,
    containerd,
    ctr,
    curl,
    dnsmasq,
    haproxy,
    head,
    k0s,
    k3s,
    keepalived,
    kine,
    kubeadm,
    kubelet,
    openssl,
    pg_dump: pgDump,
    pg_restore: pgRestore,
    postgres,
    psql,
    rke2,
    sshd,
    tail,
    tar,
  }),
);

import { open, rm, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import type { GuestHandle } from '../../machines/system';
import type { Activity } from '../../support/activity';
import { makeSecretFolder } from '../../support/secretFolder';
import { decodeText } from '../../support/text';
import { MINUTE } from '../../support/wait';
import type { BackupMethod } from '../backupMethod';
import { readClusterSecrets } from '../keptSecrets';
import { damagedKeys } from '../keysTar';
import { talosSecrets } from './secrets';
import { withNode } from './talosctl';

/**
 * talosctl syncs, renames and reopens its snapshot, so it cannot write to a pipe. The file is
 * deleted as soon as talosctl ends, and is read through the handle.
 */
async function openSnapshot(node: GuestHandle, activity: Activity): Promise<FileHandle> {
  const folder = await makeSecretFolder('slipway-snapshot-');
  const file = join(folder, 'etcd.db');
  try {
    await withNode(node, activity, (call) => call('etcd', 'snapshot', file), {
      timeoutMs: 60 * MINUTE,
    });
    return await open(file);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() =>
      activity.warn(`An unencrypted snapshot may be left in ${folder}. Delete that folder.`),
    );
  }
}

export const talosBackup: BackupMethod = {
  keysEntry: 'secrets.yaml',
  async *readKeys({ workstation, record }) {
    const wanted = { cluster: record.cluster.name, id: record.secretsId ?? '' };
    yield Buffer.from(await readClusterSecrets(talosSecrets, workstation, wanted));
  },

  async identityOf(keys) {
    const id = talosSecrets.idOf(decodeText(keys));
    if (id) return id;
    throw damagedKeys("secrets.yaml does not contain Talos's secrets");
  },

  // The list of members is a linearizable read.
  isCutOff: (node, activity) =>
    withNode(node, activity, (call) => call('etcd', 'members')).then(
      () => false,
      () => true,
    ),

  etcdEntry: 'etcd.db',
  async *readEtcd(node, activity) {
    yield* (await openSnapshot(node, activity)).createReadStream();
  },
};

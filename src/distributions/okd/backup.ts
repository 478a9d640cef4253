/** OKD's own script saves etcd and the static pod resources, named as its restore expects. */
import { randomUUID } from 'node:crypto';
import { streamOutput } from '../../machines/saveOutput';
import { SshAuthenticationError } from '../../net/errors';
import { SlipwayError } from '../../support/errors';
import { decodeText } from '../../support/text';
import type { BackupMethod } from '../backupMethod';
import { readClusterSecrets } from '../keptSecrets';
import { damagedKeys } from '../keysTar';
import { okdSecrets } from './secrets';

/**
 * A single command, so that the node deletes the files even if this computer disconnects. The
 * script needs no proxy, since it calls only its own node. It is not forced, because it would then
 * also back up a control plane in the middle of a rollout.
 */
export function backupScript(folder: string): string {
  return [
    'set -e',
    `mkdir ${folder}`,
    `trap 'rm -rf ${folder}' EXIT`,
    `chmod 0700 ${folder}`,
    `/usr/local/bin/cluster-backup.sh ${folder} >&2`,
    `tar -c -f - -C ${folder} $(ls ${folder})`,
  ].join('; ');
}

export const okdBackup: BackupMethod = {
  ownRestore:
    'Unpack the archive as docs/okd.md describes, and follow "Restoring to an earlier cluster state" at https://docs.okd.io.',

  keysEntry: 'secrets.json',
  async *readKeys({ workstation, record }) {
    const { cluster, secretsId = '' } = record;
    yield Buffer.from(
      await readClusterSecrets(okdSecrets, workstation, { cluster: cluster.name, id: secretsId }),
    );
  },

  async identityOf(keys) {
    const id = okdSecrets.idOf(decodeText(keys));
    if (id) return id;
    throw damagedKeys("secrets.json does not contain OKD's secrets");
  },

  etcdEntry: 'etcd.tar',
  async *readEtcd({ shell }) {
    const script = backupScript(`/var/tmp/slipway-backup-${randomUUID()}`);
    const hint =
      'The OKD backup script needs the API, and does not run during a rollout. Try again once `oc get clusteroperators` shows no operator as progressing.';
    try {
      yield* streamOutput(shell, ['sh', '-c', script], hint);
    } catch (error) {
      if (!(error instanceof SshAuthenticationError)) throw error;
      throw new SlipwayError(`${shell.machine} accepted none of this computer's SSH keys.`, {
        hint: 'Add id_ed25519.pub from SLIPWAY_HOME, or a key of your SSH agent, to the MachineConfig 99-master-ssh.',
        cause: error,
      });
    }
  },
};

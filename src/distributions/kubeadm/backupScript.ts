/** The steps of `backup.ts` as a script, for the backup timer on a control-plane node. */
import { join } from 'shlex';
import { bash } from '../../machines/backupTimer/bash';
import type { BackupScript } from '../../machines/backupTimer/script';
import {
  ETCD_MANIFEST,
  KEY_FILES,
  PEER_CERTIFICATE,
  READ_COMMAND,
  SNAPSHOT_COMMAND,
} from './backup';
import { KINE_SETTINGS } from './kine';

const FOLDER = '/etc/kubernetes';

function askEtcd(...command: string[]): string {
  return join([...command, '--noproxy', '*']);
}

export const kubeadmBackupScript: BackupScript = {
  keyFiles: KEY_FILES,
  datastoreFile: KINE_SETTINGS,
  functions: bash`
is_member() {
  [[ -s ${FOLDER}/pki/ca.crt && -s ${FOLDER}/kubelet.conf ]]
}

cluster_identity() {
  sha256 <${FOLDER}/pki/ca.crt
}

running_version() {
  kubelet --version | sed -n 's/^Kubernetes //p'
}

runs_etcd() {
  [[ -e ${ETCD_MANIFEST} || -e ${PEER_CERTIFICATE} ]]
}

save_etcd() {
  # A member that is cut off would give its stale data, and good backups would be pruned for that.
  ${askEtcd(...READ_COMMAND)} >/dev/null ||
    fail 'etcd on this machine is down, or has no quorum. See its log under /var/log/pods.'
  # The gateway sends one line of JSON for each piece of the snapshot.
  ${askEtcd(...SNAPSHOT_COMMAND, '--speed-time', '120')} |
    grep -o '"blob": *"[^"]*' | cut -d '"' -f 4 | base64 --decode >"$1" ||
    fail "Cannot save etcd's snapshot. $room"
}
`,
};

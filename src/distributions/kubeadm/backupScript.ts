/** What `backup.ts` does over SSH, for the timer on a control plane. */
import { join } from 'shlex';
import { bash } from '../../machines/backupTimer/bash';
import type { BackupScript } from '../../machines/backupTimer/script';
import { gatewayCall } from './etcd';
import { KINE_SETTINGS } from './kine';

const FOLDER = '/etc/kubernetes';

function askEtcd(path: string, body: object, ...limits: string[]): string {
  return join([...gatewayCall(path, body), '--fail', '--noproxy', '*', ...limits]);
}

export const kubeadmBackupScript: BackupScript = {
  keyPaths: [FOLDER],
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

# With no manifests at all, the control plane is switched off, and its etcd is to be missed.
runs_etcd() {
  [[ ! -e ${FOLDER}/manifests/kube-apiserver.yaml || -e ${FOLDER}/manifests/etcd.yaml ]]
}

save_etcd() {
  # A member that is cut off would give its stale data, and good backups would be pruned for that.
  ${askEtcd('kv/range', { key: 'AA==' }, '--max-time', '15')} >/dev/null ||
    fail 'etcd on this machine is down, or has no quorum. See its log under /var/log/pods.'
  # The gateway sends one line of JSON for each piece of the snapshot.
  ${askEtcd('maintenance/snapshot', {}, '--speed-time', '120')} |
    grep -o '"blob": *"[^"]*' | cut -d '"' -f 4 | base64 --decode >"$1" ||
    fail "Cannot save etcd's snapshot. $room"
}
`,
};

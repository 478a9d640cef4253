/** The steps of `backup.ts` as a script, for the backup timer on a server. */
import { join } from 'shlex';
import { bash } from '../../machines/backupTimer/bash';
import type { BackupScript } from '../../machines/backupTimer/script';
import { HEALTH_COMMAND, KEY_FILES } from './backup';
import { CONFIG, SERVER_FOLDER, TOKEN } from './service';

const DATABASE = `${SERVER_FOLDER}/db/etcd/member/snap/db`;

export const k3sBackupScript: BackupScript = {
  keyFiles: KEY_FILES,
  datastoreFile: CONFIG,
  functions: bash`
is_member() {
  [[ -s ${TOKEN} ]]
}

cluster_identity() {
  sed -n 's/^K10\([0-9a-f]\{64\}\)::.*/\1/p' ${TOKEN}
}

running_version() {
  k3s --version | sed -n 's/^k3s version \([^ ]*\).*/\1/p'
}

runs_etcd() {
  true
}

save_etcd() {
  # These override the server's own settings for snapshots.
  local place=(--etcd-snapshot-dir="$SCRATCH/snapshots" --etcd-s3=false) snapshots
  [[ $(${join(HEALTH_COMMAND)} 2>/dev/null) != 503 ]] ||
    fail 'etcd on this machine has no quorum, so its data may be stale. See journalctl -u k3s.'
  # The server writes the snapshot, and is not held to this script's limit.
  [[ ! -f ${DATABASE} ]] || (($(stat --format=%s ${DATABASE}) / 1024 < $(ulimit -f))) ||
    fail "etcd's database is too large for a snapshot. $room"
  mkdir "$SCRATCH/snapshots"
  timeout 30m k3s etcd-snapshot save --name=slipway --etcd-snapshot-compress=false "\${place[@]}" ||
    fail "k3s took no snapshot. See journalctl -u k3s. $room"
  # k3s also exits with 0 when it took no snapshot.
  snapshots=("$SCRATCH"/snapshots/*)
  [[ -f \${snapshots[0]} ]] || fail 'k3s took no snapshot. See journalctl -u k3s.'
  ln "\${snapshots[0]}" "$1"
  # Deleting it through k3s also takes it off the cluster's list of snapshots.
  timeout 2m k3s etcd-snapshot delete "\${place[@]}" "\${snapshots[0]##*/}" ||
    echo 'k3s may still list the snapshot.'
  rm -r "$SCRATCH/snapshots"
}
`,
};

/** The script that the timer runs. It holds no settings and no secret. */
import { join } from 'shlex';
import { formatBytes } from '../../support/format';
import { MAX_KEYS_BYTES, packCommand, type KeyFiles } from '../keyFiles';
import { WORK_FOLDER } from '../preparation';
import { bash } from './bash';
import { BUCKET_FUNCTIONS } from './bucketScript';
import { TURN_FUNCTIONS } from './turnScript';

export const SCRIPT = '/usr/local/sbin/slipway-backup';
export const SETTINGS = '/etc/slipway/backup.conf';
export const SCRATCH = `${WORK_FOLDER}/scheduled-backup`;

/** How a distribution's control-plane node backs itself up. */
export interface BackupScript {
  /**
   * Defines these functions in Bash. They may call `fail MESSAGE`, and write below `$SCRATCH`.
   *
   * - `is_member` fails when the machine lacks the cluster's keys.
   * - `cluster_identity` prints what `BackupMethod.identityOf` returns.
   * - `running_version` prints the distribution's version.
   * - `runs_etcd` fails when raw settings point to an external etcd.
   * - `save_etcd FILE` writes a snapshot.
   */
  functions: string;
  keyFiles: KeyFiles;
  /** The file that has kine's connection string. */
  datastoreFile: string;
}

function archiveFunctions({ keyFiles, datastoreFile }: BackupScript): string {
  return bash`
# with_database PROGRAM ARGUMENT...: the password goes in the environment.
with_database() {
  [[ $(<${datastoreFile}) =~ (postgres://[a-z]+):([0-9a-f]+)(@[^\'\"[:space:]]+) ]] ||
    fail '${datastoreFile} does not name the database.'
  PGPASSWORD=\${BASH_REMATCH[2]} PGCONNECT_TIMEOUT=20 \
    timeout 30m "$@" --no-password --dbname="\${BASH_REMATCH[1]}\${BASH_REMATCH[3]}"
}

# Sets pg_dump. The database machine's pg_restore cannot read the dump of a newer version.
find_pg_dump() {
  local server
  server=$(with_database psql --no-psqlrc -At --command='SHOW server_version_num') ||
    fail 'Cannot log in to PostgreSQL.'
  server=$((server / 10000))
  pg_dump=/usr/lib/postgresql/$server/bin/pg_dump
  [[ -x $pg_dump ]] ||
    fail "The database runs PostgreSQL $server. Install postgresql-client-$server on this control plane."
}

# etcd ends a snapshot with the SHA-256 of all that came before.
is_whole_snapshot() {
  (($(stat --format=%s "$1") > 32)) &&
    [[ $(head -c -32 "$1" | sha256) == "$(tail -c 32 "$1" | basenc --base16 | tr A-F a-f)" ]]
}

# Two files of this size still leave room for the cluster itself.
limit_file_size() {
  local free
  free=$(df --output=avail --block-size=1024 "$SCRATCH" | tail -n 1)
  ulimit -c 0 -f $((free * 2 / 5))
  room="A file may take $((free * 2 / 5 / 1024)) MiB, two fifths of the free space in ${WORK_FOLDER}."
}

# Sets holds.
save_data() {
  holds=keys
  if [[ $DATASTORE == postgres ]]; then
    holds=postgres
    find_pg_dump
    with_database "$pg_dump" --format=custom >"$1/postgres.dump" ||
      fail "Cannot dump PostgreSQL. $room"
  elif [[ ! $DATASTORE ]] && runs_etcd; then
    holds=etcd
    save_etcd "$1/etcd.db"
    is_whole_snapshot "$1/etcd.db" || fail "The snapshot does not match etcd's own checksum."
  else
    echo 'Only the keys are saved. Back your own datastore up with its tools.'
  fi
}

encrypt() {
  age --encrypt "\${RECIPIENTS[@]/#/--recipient=}"
}

# write_archive FILE TIME
write_archive() {
  local files=$SCRATCH/files version
  version=$(running_version)
  [[ $version =~ ^v[0-9][A-Za-z0-9.+-]*$ ]] || fail 'Cannot tell which version this machine runs.'
  mkdir "$files" || fail "Cannot write to ${WORK_FOLDER}. $room"
  ${join(packCommand(keyFiles))} >"$files/keys.tar" ||
    fail "Cannot save the cluster's keys. $room"
  (($(stat --format=%s "$files/keys.tar") <= ${MAX_KEYS_BYTES})) ||
    fail 'The keys take over ${formatBytes(MAX_KEYS_BYTES)}, which no restore accepts. Move large files out of ${keyFiles.paths.at(-1) ?? ''}.'
  save_data "$files"
  printf '%s,"version":"%s","holds":"%s","takenAt":"%s"}\n' "\${FACTS%\}}" "$version" "$holds" \
    "$(date --date="@$2" +%FT%T.000Z)" >"$files/backup.json" || fail "Cannot write. $room"
  (cd "$files" && chmod 0600 -- * && tar -c -z -f - -- *) | encrypt >"$1" ||
    fail "Cannot write the archive. $room"
  rm -r "$files"
}
`;
}

const COMMANDS = bash`
check() {
  local key=$FOLDER$CLUSTER-$id-$MACHINE.check
  dpkg --compare-versions "$(curl --version | sed -n '1s/^curl \([0-9.]*\).*/\1/p')" ge 7.88 ||
    fail 'curl is older than 7.88, and cannot sign an upload. Use Debian 12, Ubuntu 24.04 or later.'
  [[ $DATASTORE != postgres ]] || find_pg_dump
  encrypt </dev/null >"$RUNTIME/check" || fail 'age cannot encrypt to backup.encryptTo.'
  list_backups >/dev/null
  upload_and_verify "$key" "$RUNTIME/check"
  rm "$RUNTIME/check"
  delete_object "$key" || [[ ! $KEEP ]] || fail "backup.keep needs to delete, and cannot: $fault"
}

back_up() {
  local time=$EPOCHSECONDS key
  key=$FOLDER$CLUSTER-$(date --date="@$time" +%Y%m%dT%H%M%SZ)-$id.tar.gz.age
  take_lease
  rm -rf "$SCRATCH"
  mkdir -p "$SCRATCH" || fail 'Cannot write to ${WORK_FOLDER}. Make room there.'
  limit_file_size
  write_archive "$SCRATCH/archive" "$time"
  upload_and_verify "$key" "$SCRATCH/archive"
  echo "Uploaded $key to $BUCKET, and read it back."
  [[ ! $KEEP ]] || prune "$key"
}

clean_up() {
  rm -rf "$SCRATCH"
  release_lease
}

mode=\${1:-}
[[ $mode =~ ^(due|now|check|clean)$ ]] || fail 'Usage: slipway-backup due|now|check|clean'
mkdir -p "$RUNTIME"
if [[ $mode != check ]]; then
  exec 9>"$RUNTIME/lock"
  flock --nonblock 9 || finish 'A backup is running on this machine.'
  trap clean_up EXIT
  trap 'fail "The backup was stopped, or ran out of time."' HUP INT TERM
fi
[[ $mode != clean ]] || exit 0

# shellcheck source=/dev/null
source "\${2:-${SETTINGS}}"
if ! is_member; then
  [[ $mode == due ]] || fail "This machine lacks the cluster's keys."
  exit 0
fi
id=$(cluster_identity | cut -c 1-8)
[[ $id =~ ^[0-9a-f]{8}$ ]] || fail "The cluster's keys name no certificate authority."

case $mode in
  check) check ;;
  now) back_up ;;
  due)
    was_due_since "$(stat --format=%Y ${SETTINGS})" || finish 'No backup has been due yet.'
    await_turn
    back_up
    ;;
esac
`;

export function backupScript(distribution: BackupScript): string {
  const start = bash`#!/bin/bash
# Written by Slipway, which replaces it. Backs the cluster up to the bucket in ${SETTINGS}.
#   due    writes a backup if one is due that no control plane has written
#   now    writes a backup
#   check  tries the settings and the bucket
#   clean  removes what a killed run left
set -euo pipefail
shopt -s inherit_errexit
umask 077
export LC_ALL=C TZ=UTC PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin

SCRATCH=${SCRATCH}
RUNTIME=/run/slipway-backup
started=$EPOCHSECONDS

fail() {
  # The prefix makes it an error in the journal.
  echo "\${JOURNAL_STREAM:+<3>}$1" >&2
  exit 1
}

finish() {
  echo "$1"
  exit 0
}
`;
  return [
    start,
    distribution.functions,
    archiveFunctions(distribution),
    BUCKET_FUNCTIONS,
    TURN_FUNCTIONS,
    COMMANDS,
  ].join('');
}

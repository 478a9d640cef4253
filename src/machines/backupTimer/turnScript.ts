/**
 * The part of the timer's script that chooses which control-plane node writes a backup. The nodes
 * coordinate only through the bucket, because a backup matters most when Kubernetes is unhealthy.
 */
import { bash } from './bash';

/** Long enough for the previous control-plane node to write its lease. */
const STAGGER_SECONDS = 10;
const POLL_SECONDS = 3;
const RENEWAL_SECONDS = 15;
const LEASE_SECONDS = 60;

export const TURN_FUNCTIONS = bash`
# was_due_since TIME: whether the schedule came due between then and the start of this run.
was_due_since() {
  local times next
  times=$(systemd-analyze calendar --base-time="@$1" "\${CALENDAR[@]}") ||
    fail 'systemd cannot read the schedule.'
  while read -r next; do
    [[ $next != never ]] && (($(date --date="$next" +%s) <= started)) && return 0
  done < <(sed -n 's/^ *Next elapse: //p' <<<"$times")
  return 1
}

# The time of the newest backup. One from a computer whose clock is far ahead must not stop ours.
newest_backup_time() {
  local backups latest time
  backups=$(list_backups)
  latest=$(date --date='5 minutes' +%Y%m%dT%H%M%SZ)
  while read -r time; do
    [[ $time > $latest ]] && continue
    date --date="\${time:0:8} \${time:9:2}:\${time:11:2}:\${time:13:2}" +%s 2>/dev/null && return
  done < <(sed -E 's/.*-([0-9T]{15}Z)-[^-]*$/\1/' <<<"$backups" | grep . | tac)
  echo 0
}

lease_key() {
  echo "$FOLDER$CLUSTER-$id.lease"
}

another_has_lease() {
  if ! try_request "/$(lease_key)"; then
    [[ $status == 404 ]] || fail "Cannot read $BUCKET: $fault"
    return 1
  fi
  [[ $reply =~ ([1-9][0-9]{9})\ ([a-z0-9.-]+) && \${BASH_REMATCH[2]} != "$MACHINE" ]] || return 1
  local age=$((EPOCHSECONDS - BASH_REMATCH[1]))
  ((\${age#-} < ${LEASE_SECONDS}))
}

# The lease is in memory, so that a full disk is reported as that.
write_lease() {
  echo "$EPOCHSECONDS $MACHINE" >"$RUNTIME/lease"
  upload "$(lease_key)" "$RUNTIME/lease"
}

take_lease() {
  write_lease || fail "Cannot write to $BUCKET: $fault"
  while sleep ${RENEWAL_SECONDS} && kill -0 $$; do write_lease || true; done &>/dev/null 9>&- &
  renewal=$!
}

# One that cannot be deleted runs out.
release_lease() {
  [[ \${renewal:-} ]] || return 0
  kill "$renewal" 2>/dev/null || true
  delete_object "$(lease_key)" 2>/dev/null || true
}

# Returns once it is this machine's turn. Ends the script if the backup has been written.
await_turn() {
  local newest
  while :; do
    sleep $((RANK * ${STAGGER_SECONDS}))
    another_has_lease || break
    echo 'Another control plane is writing a backup.'
    while another_has_lease; do sleep ${POLL_SECONDS}; done
  done
  newest=$(newest_backup_time)
  was_due_since "$newest" || finish 'The bucket has the backup that was due.'
}
`;

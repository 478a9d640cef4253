#!/usr/bin/env bash
# Runs the tiers that are too slow for CI. A failed tier does not stop the others.
set -euo pipefail
cd "$(dirname "$0")/.."

# Without the published schemas, the sweep would skip their checks.
: "${SLIPWAY_UPSTREAM:?is not set. See docs/testing.md.}"
: "${SLIPWAY_PVE_SCHEMAS:?is not set. See docs/testing.md.}"
export NO_COLOR=1

results=test-results/all
rm -rf "$results"
mkdir -p "$results"

# run_tier NAME COMMAND...
run_tier() {
  local started=$SECONDS verdict=passed
  echo "$1 has started. Its output is in $results/$1.log"
  "${@:2}" >"$results/$1.log" 2>&1 || verdict=FAILED
  echo "$1 $verdict after $(((SECONDS - started) / 60)) min" | tee -a "$results/summary"
}

# A background job ignores Ctrl+C, unless it has its own process group and is signalled.
set -m
# The sweep would take every core, and the real guests have the tighter deadlines.
run_tier sweep nice -n 10 unshare --net \
  sh -c 'ip link set lo up && npm run --ignore-scripts test:sweep' </dev/null &
sweep=$!
set +m
trap 'kill -- "-$sweep" 2>/dev/null || true' EXIT

for tier in vm backup maintenance day-two gitops kine upgrade; do
  run_tier "$tier" tsx test/real/run.ts "$tier"
done
wait "$sweep"

printf '\n== Summary\n'
cat "$results/summary"
! grep --quiet FAILED "$results/summary"

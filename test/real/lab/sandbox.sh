#!/bin/bash
# The sandbox's first process. It sets the sandbox up, runs the given command and reaps orphans.
set -euo pipefail

for cgroup in $CGROUPS; do echo $$ >"$cgroup/cgroup.procs"; done

# Named network namespaces, sockets and systemd-nspawn's state stay out of the host's /run.
mount -t tmpfs tmpfs /run

ip link set lo up
# Without its own MAC, a bridge uses a port's MAC, which changes as guests start and stop.
ip link add "$BRIDGE" address 02:00:00:00:00:01 type bridge
ip address add "$GATEWAY/24" dev "$BRIDGE"
ip link set "$BRIDGE" up

"$@" &
wait $!

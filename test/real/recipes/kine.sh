#!/bin/bash
# web/    a stand-in for a release of kine
# layer/  the etcd that it runs
source "$(dirname "$0")/common.sh"

unpack etcd-server etcd
install -D etcd/usr/bin/etcd layer/opt/lab/etcd
rm -rf etcd

# The first to reach the database keeps the data in etcd, and says there where the others find it.
# Each passes its socket on to that etcd.
release=web/github.com/k3s-io/kine/releases/download/v0.16.4
write "$release/kine-amd64" <<'END'
#!/bin/sh -eu
while [ $# -gt 0 ]; do
  case $1 in
    --listen-address) listen=$2 ;;
    --metrics-bind-address) ;;
    *) echo "flag provided but not defined: $1" >&2 && exit 1 ;;
  esac
  shift 2
done

self=$(hostname -I | cut -d ' ' -f 1):12379
keeper=$(psql --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 "$KINE_ENDPOINT" <<SQL
CREATE TABLE IF NOT EXISTS keeper AS SELECT '$self' AS address;
SELECT address FROM keeper;
SQL
)
if [ "$keeper" = "$self" ]; then
  /opt/lab/etcd --data-dir /var/lib/kine --unsafe-no-fsync \
    --listen-client-urls "http://$self" --advertise-client-urls "http://$self" &
fi
socket=${listen#unix://}
rm -f "$socket"
umask 177
exec systemd-socket-activate --listen "$socket" /usr/lib/systemd/systemd-socket-proxyd "$keeper"
END
(cd "$release" && sha256sum kine-amd64 >sha256sum-amd64.txt)

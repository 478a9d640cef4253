#!/bin/bash
# root/         Debian 13 with what its cloud image has and Slipway relies on
# pool/         what guests can install from the lab's mirror
# ingredients/  what other recipes unpack
source "$(dirname "$0")/common.sh"

installed=(
  ca-certificates cloud-init curl dbus e2fsprogs iproute2 kmod login netplan.io openssh-server
  procps sudo systemd systemd-resolved systemd-sysv udev
)
installable=(
  age conntrack containerd haproxy iptables keepalived linux-image-cloud-amd64 postgresql
  postgresql-client qemu-guest-agent zstd
)
ingredients=(
  busybox-static containernetworking-plugins etcd-server iptables libc6 libmnl0 libnftnl11
  libxtables12
)

# Downloading through the new root's own apt gives exactly the dependencies that it lacks.
mkdir pool ingredients
mmdebstrap --quiet --mode=root --variant=minbase --include="${installed[*]}" \
  --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook="APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only \
    -o APT::Sandbox::User=root -o Dir::Cache::Archives='$PWD/pool' ${installable[*]}" \
  --customize-hook="cd '$PWD/ingredients' && APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get download \
    -o APT::Sandbox::User=root ${ingredients[*]}" \
  trixie "$PWD/root"
rm -rf pool/lock pool/partial

# Make it a template: each guest gets its own identity at first boot.
rm -f root/etc/ssh/ssh_host_* root/var/lib/dbus/machine-id root/etc/hostname
rm root/etc/apt/sources.list
: >root/etc/machine-id
systemctl --quiet --root=root enable systemd-networkd
systemctl --quiet --root=root mask \
  apt-daily.timer apt-daily-upgrade.timer fstrim.timer systemd-pstore.service

# cloud-init never looks for a cloud, and no user-data can turn its disk modules back on.
write root/etc/cloud/cloud.cfg.d/99-lab.cfg <<<'datasource_list: [NoCloud, None]'
sed -i -E '/^ - (growpart|resizefs|disk_setup|mounts)$/d' root/etc/cloud/cloud.cfg
write root/etc/default/locale <<<'LANG=C.UTF-8'

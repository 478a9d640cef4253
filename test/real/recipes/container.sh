#!/bin/bash
# layer/  what a container guest needs to behave like a VM, and to leave the host alone
source "$(dirname "$0")/common.sh"

units=layer/etc/systemd/system

write layer/opt/lab/init 755 <<'END'
#!/bin/sh -e
# The cgroup namespace roots these mounts at the guest's own cgroup.
for hierarchy in /sys/fs/cgroup/*/; do mount -o remount,bind,rw "$hierarchy"; done

# kubelet writes these global settings unless they hold its values, so it is shown plain files.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  name=${setting%=*}
  echo "${setting#*=}" | install -D -m 644 /dev/stdin "/run/sysctl/$name"
  mount --bind "/run/sysctl/$name" "/proc/sys/$name"
done

# The rest of /proc/sys stays read-only, but for net, which belongs to the guest's namespace.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net

# A VM has both of these. A Proxmox container has neither, until Slipway's unit provides them.
if [ "$1" = qemu ]; then
  ln -sf /dev/null /dev/kmsg
  mount --make-rshared /
else
  mount --make-rprivate /
fi
exec /sbin/init SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1 systemd.unified_cgroup_hierarchy=0
END

mkdir -p "$units"
for unit in dev-hugepages.mount sys-fs-fuse-connections.mount \
  sys-kernel-{config,debug,tracing}.mount systemd-binfmt.service; do
  ln -s /dev/null "$units/$unit"
done

# With cgroup v1, systemd moves some containers out of their `devices` cgroup, where runc looks for
# their processes. containerd would take those for dead when it restarts.
write "$units/-.slice.d/lab.conf" <<'END'
[Slice]
DisableControllers=devices
END

# The kernel is the host's, with its drivers built in or loaded: modprobe may only look.
write layer/usr/local/sbin/modprobe 755 <<'END'
#!/bin/sh
for module; do
  case $module in
    -*) ;;
    br_netfilter) test -d /proc/sys/net/bridge || exit ;;
    *) test -d "/sys/module/$module" || exit ;;
  esac
done
END

# netplan matches the permanent MAC address, and a veth has none.
write "$units/systemd-networkd.service.d/lab.conf" <<'END'
[Service]
ExecStartPre=-+/bin/sh -c 'sed -i s/^PermanentMACAddress=/MACAddress=/ /run/systemd/network/*.network'
END

# Without CAP_SYS_RESOURCE no OOM score can be lowered. All else in the configuration stays.
write layer/opt/lab/containerd 755 <<'END'
#!/bin/sh -e
containerd config dump >/run/containerd.toml
sed -i -e '/^imports = /d' -e 's/\(restrict_oom_score_adj =\) false/\1 true/' /run/containerd.toml
exec containerd --config /run/containerd.toml
END
write "$units/containerd.service.d/lab.conf" <<'END'
[Service]
ExecStart=
ExecStart=/opt/lab/containerd
END

# kubelet sees the host's disk and swap, which say nothing about the guest.
write layer/opt/lab/kubelet.d/lab.conf <<'END'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: { nodefs.available: 0%, imagefs.available: 0% }
END
write "$units/kubelet.service.d/lab.conf" <<'END'
[Service]
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --config-dir=/opt/lab/kubelet.d"
END

# There is no virtio port, so the agent listens on a socket. It may not freeze disks or set clocks.
write "$units/qemu-guest-agent.service" <<'END'
[Unit]
Description=QEMU Guest Agent
ConditionPathExists=/usr/sbin/qemu-ga

[Service]
ExecStart=/usr/sbin/qemu-ga --method=unix-listen --path=/run/lab/agent \
  --allow-rpcs=guest-ping,guest-network-get-interfaces,guest-exec,guest-exec-status
END
mkdir "$units/multi-user.target.wants"
ln -s ../qemu-guest-agent.service "$units/multi-user.target.wants/"

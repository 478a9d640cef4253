#!/bin/bash
# web/  a signed look-alike of the Kubernetes project's apt repository
source "$(dirname "$0")/common.sh"

version=$("$CONDA/bin/kubeadm" version -o short)
repository=web/pkgs.k8s.io/core:/stable:/${version%.*}/deb
mkdir -p "$repository/amd64"

# pack NAME VERSION DEPENDS: turns the folder NAME into a package.
pack() {
  write "$1/DEBIAN/control" <<END
Package: $1
Version: $2-1.1
Architecture: amd64
Maintainer: Slipway lab
Depends: $3
Description: $1 for the lab
END
  dpkg-deb --build -Znone --root-owner-group "$1" "$repository/amd64/$1_$2-1.1_amd64.deb"
  rm -rf "$1"
}

for program in kubeadm kubectl kubelet; do
  install -D "$CONDA/bin/$program" "$program/usr/bin/$program"
done

mkdir -p kubelet/etc/kubernetes/manifests kubelet/var/lib/kubelet
write kubelet/etc/default/kubelet <<<'KUBELET_EXTRA_ARGS='
write kubelet/DEBIAN/conffiles <<<'/etc/default/kubelet'
write kubelet/DEBIAN/postinst 755 <<'END'
#!/bin/sh
systemctl preset kubelet.service
END
write kubelet/usr/lib/systemd/system/kubelet.service <<'END'
[Unit]
Description=kubelet
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=10

[Install]
WantedBy=multi-user.target
END

write kubeadm/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf <<'END'
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
END

unpack containernetworking-plugins plugins
mkdir -p kubernetes-cni/opt/cni kubernetes-cni/etc/cni/net.d
mv plugins/usr/lib/cni kubernetes-cni/opt/cni/bin
rm -rf plugins

pack kubernetes-cni 1.7.1 libc6
pack kubelet "${version#v}" 'iptables, kubernetes-cni, mount, util-linux'
pack kubeadm "${version#v}" libc6
pack kubectl "${version#v}" libc6

(cd "$repository" && apt-ftparchive packages amd64 >Packages)
sign_release "$repository" "$repository/Release.key"
write web/dl.k8s.io/release/stable.txt <<<"$version"

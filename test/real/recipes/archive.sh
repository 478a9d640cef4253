#!/bin/bash
# web/      a small Debian archive
# updates/  what that archive gains when a test publishes its updates
# layer/    the files that make a guest use and trust it
source "$(dirname "$0")/common.sh"

host=deb.debian.org
archive=$host/debian
index=$archive/dists/trixie/main/binary-amd64/Packages
keyrings=/usr/share/keyrings

# describe NAME VERSION: starts a package in the folder `files`.
describe() {
  write files/DEBIAN/control <<END
Package: $1
Version: $2
Architecture: amd64
Maintainer: Slipway lab
Description: $1 for the lab
END
}

# pack STATE: turns the folder `files` into a package in `web` or `updates`.
pack() {
  dpkg-deb --build -Znone --root-owner-group files "$1/$archive/pool"
  rm -rf files
}

# A package with a file of settings, whose upgrade asks for a reboot as Debian's dbus does.
driver() {
  describe lab-driver "$1"
  write files/etc/lab-driver.conf <<<"default of $1"
  write files/DEBIAN/conffiles <<<'/etc/lab-driver.conf'
  write files/DEBIAN/postinst 755 <<'END'
#!/bin/sh -e
[ -n "$2" ] || exit 0
touch /run/reboot-required
echo lab-driver >>/run/reboot-required.pkgs
END
}

# publish STATE: adds its packages to its index, and signs that.
publish() {
  (cd "$1/$archive" && apt-ftparchive packages pool) >>"$1/$index"
  sign_release "$1/$archive/dists/trixie" "layer$keyrings/lab-$1.asc" \
    -o APT::FTPArchive::Release::Codename=trixie \
    -o APT::FTPArchive::Release::Components=main \
    -o APT::FTPArchive::Release::Architectures=amd64
}

mkdir -p {web,updates}/{"$archive/pool","$(dirname "$index")"}
for package in "$DEBIAN"/pool/*.deb; do
  # apt spells a version's epoch as %3a in a file name, which a URL would escape once more.
  cp "$package" "web/$archive/pool/$(basename "${package//%3a/-}")"
done
driver 1.0
pack web
publish web

driver 1.1
pack updates
# The same programs under a higher version, whose installation restarts the real services.
for name in containerd haproxy; do
  dpkg-deb --raw-extract "$DEBIAN/pool/$name"_*.deb files
  sed -i 's/^Version: .*/&+lab1/' files/DEBIAN/control
  pack updates
done
# These are empty, so a node that takes one is broken.
for name in kubeadm kubectl kubelet; do
  describe "$name" 1.99.0-1.1
  pack updates
done
cp "web/$index" "updates/$index"
publish updates

# As in the cloud image, the address stands in a mirror list, and is HTTPS.
write layer/etc/apt/mirrors/debian.list <<<"https://$host/debian"
write layer/etc/apt/sources.list.d/debian.sources <<END
Types: deb
URIs: mirror+file:///etc/apt/mirrors/debian.list
Suites: trixie
Components: main
Signed-By: $keyrings/lab-web.asc $keyrings/lab-updates.asc
END

#!/bin/bash
# Usage: base.sh SUITE OUT [PACKAGE...]
#
# Installs a Debian userland in OUT/root and unpacks its kernel in OUT/kernel.
# This is the only step of an image that downloads anything.
set -euo pipefail
suite=$1 out=$2

packages=(
	systemd systemd-sysv systemd-resolved udev dbus kmod
	passwd util-linux mount libnss-systemd libpam-systemd
	acl procps busybox-static
	"${@:3}"
)

# The kernel is only unpacked: installing it would build an initramfs for nothing.
# shellcheck disable=SC2016 # mmdebstrap passes the new root as $1
download_kernel='
	export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
	cd "$1/.." &&
		apt-get download "$(apt-cache depends linux-image-amd64 | sed -n "s/.*Depends: //p")" &&
		mv linux-image-*.deb kernel.deb'

mmdebstrap --variant=apt --mode=root \
	--include="${packages[*]}" \
	--dpkgopt='path-exclude=/usr/share/man/*' \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	--dpkgopt=force-unsafe-io \
	--customize-hook="$download_kernel" \
	"$suite" "$out/root"

dpkg-deb --extract "$out/kernel.deb" "$out/kernel"
rm "$out/kernel.deb"
# Debian 13 keeps modules in /usr/lib, where the depmod of Debian 12 does not look.
[[ -e $out/kernel/lib ]] || ln -s usr/lib "$out/kernel/lib"
depmod --basedir "$out/kernel" "$(ls "$out/kernel/lib/modules")"

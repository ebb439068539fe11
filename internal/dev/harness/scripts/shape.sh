#!/bin/bash
# Usage: shape.sh LAYOUT BASE IGNITION IDENTITY OUT
#
# Lays the Debian tree from base.sh out like a target system, in OUT/disk.
# LAYOUT is ostree (Fedora CoreOS, RHCOS) or flatcar. IDENTITY holds the
# system's os-release, its {vendor,etc}.{passwd,group}, its sshd_config.d, and
# the lists of the files that are present and absent in its /etc.
set -euo pipefail
layout=$1 base=$2 ignition=$3 identity=$4 out=$5
guest=$(dirname "$0")/../guest
root=${out:?}/disk/root
units=$root/usr/lib/systemd/system

shape_ostree() {
	local var=$out/disk/var name
	rm -rf "${root:?}"/{home,opt,srv,mnt,media,root,usr/local} "$root"/var/{opt,local}
	mv "$root/var" "$var"
	# systemd-resolved starts before var.mount, and its sandbox needs a /var/tmp.
	mkdir -p "$root"/{var/tmp,sysroot} "$var"/{home,opt,srv,mnt,usrlocal/bin}
	mkdir -m 0700 "$var/roothome"
	for name in home opt srv mnt; do
		ln -s "var/$name" "$root/$name"
	done
	ln -s var/roothome "$root/root"
	ln -s ../var/usrlocal "$root/usr/local"
	ln -s run/media "$root/media"
	rm -f "$root"/usr/lib/tmpfiles.d/{home,provision}.conf
	# rpm-ostree has these set anew at every boot.
	printf 'd /var/%s 0755 root root -\n' home opt srv mnt usrlocal usrlocal/{bin,etc,games,include,lib,sbin,share,src} \
		>"$root/usr/lib/tmpfiles.d/rpm-ostree.conf"
	echo 'd /var/roothome 0700 root root -' >>"$root/usr/lib/tmpfiles.d/rpm-ostree.conf"
	install -m 0644 "$guest"/ostree/* "$units"
	mkdir -p "$units"/{local-fs.target.requires,network-online.target.wants}
	ln -s ../var.mount "$units/local-fs.target.requires/"
	ln -s ../NetworkManager.service "$units/multi-user.target.wants/"
	ln -s ../NetworkManager-wait-online.service "$units/network-online.target.wants/"
	printf 'HOME=/var/home\nSHELL=/bin/bash\n' >"$root/etc/default/useradd"
	# The shadow files are not split: they name the vendor's accounts too.
	install_accounts altfiles /usr/lib etc vendor
	cp -a "$root/etc" "$root/usr/etc"
}

shape_flatcar() {
	install -d -o 500 -g 500 "$root/home/core"
	mkdir -p "$root/var/empty" "$root/opt/bin"
	printf 'HOME=/home\nSHELL=/bin/bash\n' >"$root/etc/default/useradd"
	# Flatcar's util-linux is built without the new mount API.
	install -D -m 0644 <(printf '[Manager]\nDefaultEnvironment=LIBMOUNT_FORCE_MOUNT2=always\n') \
		"$root/usr/lib/systemd/system.conf.d/classic-mount.conf"
	# Its network manager pulls this in.
	ln -s ../network.target "$units/multi-user.target.wants/"
	install -m 0644 "$guest/flatcar/nvidia.service" "$units"
	install -D "$guest/flatcar/setup-nvidia" "$root/usr/lib/nvidia/bin/setup-nvidia"
	install_accounts usrfiles /usr/share/baselayout etc
	mkdir "$root/usr/share/flatcar"
	cp -a "$root/etc" "$root/usr/share/flatcar/etc"
}

# install_accounts NSS_MODULE VENDOR_DIR SHADOWED...
install_accounts() {
	local module=$1 directory=$2 database part
	shift 2
	for database in passwd group; do
		install -D -m 0644 "$identity/vendor.$database" "$root$directory/$database"
		install -m 0644 "$identity/etc.$database" "$root/etc/$database"
	done
	rm -f "$root"/etc/{passwd,group,shadow,gshadow}- "$root"/etc/{shadow,gshadow}
	for part; do
		sed 's/:.*/:*:19000:0:99999:7:::/' "$identity/$part.passwd" >>"$root/etc/shadow"
		sed 's/:x:[0-9]*:/:*::/' "$identity/$part.group" >>"$root/etc/gshadow"
	done
	chmod 0600 "$root"/etc/{shadow,gshadow}
	# Debian's sysusers entries would add accounts that the targets do not have.
	rm "$root"/usr/lib/sysusers.d/*

	gcc -shared -fPIC -O2 -DMODULE="$module" -DDIRECTORY="\"$directory\"" \
		-o "$root/usr/lib/x86_64-linux-gnu/libnss_$module.so.2" "$guest/nss_vendor.c"
	printf '%s\n' "passwd: files $module systemd" "group: files $module systemd" \
		'shadow: files' 'gshadow: files' 'hosts: files' >"$root/etc/nsswitch.conf"
	ldconfig -r "$root"
}

# With no machine id, systemd applies presets, which is how Ignition enables units.
prepare_first_boot() {
	local unit file
	rm -rf "$root"/etc/{machine-id,fstab} "$root"/etc/systemd/system/* \
		"$root"/var/{cache/apt,lib/apt,lib/dbus/machine-id,log/journal} "$root"/usr/lib/systemd/system-preset/*
	printf '%s\n' 'enable '{remote-fs.target,systemd-resolved.service,ostree-remount.service} 'disable *' \
		>"$root/usr/lib/systemd/system-preset/99-default.preset"
	ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
	echo stand-in >"$root/etc/hostname"
	while read -r file; do
		[[ -e $root$file || -L $root$file ]] || install -D -m 0644 /dev/null "$root$file"
	done <"$identity/present"
	install -D -m 0644 -t "$root/etc/ssh/sshd_config.d" "$identity"/sshd_config.d/*
	sed "s|^|$root|" "$identity/absent" | xargs --delimiter '\n' rm -f
	# These only slow an emulated boot down, or need hardware.
	for unit in systemd-{firstboot,journal-catalog-update,hwdb-update,binfmt,random-seed,pstore,logind}.service \
		{serial-getty@,getty-static,ldconfig,modprobe@}.service sys-kernel-{debug,tracing}.mount \
		rpcbind.{socket,service} rpc-statd{,-notify}.service selinux-autorelabel-mark.service; do
		ln -s /dev/null "$root/etc/systemd/system/$unit"
	done
	# It starts the units of users who linger.
	[[ ! -e $root/usr/bin/podman ]] || rm "$root/etc/systemd/system/systemd-logind.service"
	find "$root/lib/systemd/system-generators" ! -type d ! -name systemd-fstab-generator ! -name 'ostree-*' ! -name 'podman-*' -delete
	rm -f "$root/usr/lib/tmpfiles.d/rpcbind.conf"
	mkdir -p "$units/systemd-udev-trigger.service.d"
	printf '%s\n' '[Service]' ExecStart= 'ExecStart=udevadm trigger --action=add -s pci -s virtio -s drm' \
		>"$units/systemd-udev-trigger.service.d/harness.conf"
	[[ -e $root/usr/sbin/nologin ]] || cp "$root/usr/bin/false" "$root/usr/sbin/nologin"
}

# Where Debian departs from upstream systemd, the targets do not.
undo_debianisms() {
	[[ -e $units/tmp.mount ]] || cp "$root/usr/share/systemd/tmp.mount" "$units"
	mkdir -p "$units/local-fs.target.wants"
	ln -sf ../tmp.mount "$units/local-fs.target.wants/"

	sed -i '/GROUP="render"/s/MODE="0660"/MODE="0666"/' "$root/lib/udev/rules.d/50-udev-default.rules"
}

install_harness() {
	install -D "$ignition" "$root/usr/lib/harness/ignition"
	install -m 0644 "$guest/harness-check.service" "$units"
	ln -s ../harness-check.service "$units/multi-user.target.wants/"
	# Nobody is at the console: emergency mode just waits, and the check reports it.
	mkdir -p "$units/emergency.service.d"
	printf '%s\n' '[Service]' ExecStartPre= ExecStart= 'ExecStart=/bin/sleep infinity' StandardInput=null \
		>"$units/emergency.service.d/harness.conf"
	cp "$identity/os-release" "$root/usr/lib/os-release"
}

mkdir -p "$out/disk"
cp -a "$base/root" "$root"
prepare_first_boot
undo_debianisms
install_harness
"shape_$layout"

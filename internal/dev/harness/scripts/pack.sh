#!/bin/bash
# Usage: pack.sh BASE OUT [EXTRA]
#
# Makes the tree from shape.sh bootable: OUT/initramfs for both tiers, and
# OUT/{vmlinuz,cmdline,initramfs.img,disk.img} for the VM. EXTRA names a script
# beside this one, which has the last word on the tree.
set -euo pipefail
base=$1 out=$2 extra=${3:-}
guest=$(dirname "$0")/../guest
root=$out/disk/root initramfs=$out/initramfs
kernel=$(ls "$base/kernel/lib/modules")

# copy_modules DIRECTORY MODULE... unpacks modules and what they need, and
# prints their file names in the order of loading.
copy_modules() {
	local directory=$1 module file
	shift
	mkdir -p "$directory"
	for module; do
		modprobe --dirname "$base/kernel" --set-version "$kernel" --show-depends "$module"
	done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r file; do
		module=$(basename "${file%.xz}")
		xz --decompress --stdout --force "$file" >"$directory/$module"
		echo "$module"
	done
}

install_drivers() {
	local modules=$root/usr/lib/modules/$kernel
	# amdgpu creates a real /dev/kfd even when it finds no card.
	copy_modules "$modules/kernel" virtio-gpu amdgpu autofs4 ${extra:+nfsd nfsv4} >/dev/null
	[[ ! -e $root/usr/sbin/mdadm ]] || copy_modules "$modules/kernel" loop raid{0,1,10,456} dm-crypt xts ecb aes_generic >/dev/null
	[[ ! -e $root/usr/bin/podman ]] || copy_modules "$modules/kernel" overlay >/dev/null
	cp "$base/kernel/lib/modules/$kernel"/modules.{order,builtin*} "$modules"
	depmod --basedir "$root" "$kernel"
}

build_initramfs() {
	local name
	mkdir -p "$initramfs"/{busybox,dev,disk,etc,proc,run,sys,sysroot,tmp,usr}
	cp "$root/bin/busybox" "$initramfs/busybox/"
	for name in $("$initramfs/busybox/busybox" --list); do
		[[ $name == busybox ]] || ln -s busybox "$initramfs/busybox/$name"
	done
	for name in bin sbin lib lib64; do
		ln -s "usr/$name" "$initramfs/$name"
	done
	echo 'root:x:0:0::/root:/bin/sh' >"$initramfs/etc/passwd"
	echo 'root:x:0:' >"$initramfs/etc/group"
	printf 'passwd: files\ngroup: files\n' >"$initramfs/etc/nsswitch.conf"
	mkdir "$initramfs/modules"
	copy_modules "$initramfs/modules" virtio_pci virtio_blk crc32c_generic ext4 >"$initramfs/modules/order"
	install "$guest/init" "$guest/provision" "$initramfs"
	(cd "$initramfs" && find . | cpio --create --format=newc --quiet) >"$out/initramfs.img"
}

install_drivers
build_initramfs
: >"$out/cmdline"
[[ -z $extra ]] || unshare --mount "$(dirname "$0")/$extra.sh" "$out"
cp "$base/kernel/boot/vmlinuz-$kernel" "$out/vmlinuz"
mke2fs -q -t ext4 -E lazy_itable_init=0,lazy_journal_init=0 -d "$out/disk" "$out/disk.img" 1G

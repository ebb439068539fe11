#!/bin/bash
# Usage: deployment.sh OUT
#
# Commits the tree in OUT/disk with the real ostree, and puts a deployment of it
# in its place. It needs a mount namespace of its own.
set -euo pipefail
out=$1
tree=$out/tree
units=$tree/usr/lib/systemd/system

mv "$out/disk/root" "$tree"
rm -r "${tree:?}/var"
mv "$out/disk/var" "$tree/var"
rm -r "${tree:?}/etc"
find "$tree/dev" -mindepth 1 -delete
ln -s sysroot/ostree "$tree/ostree"
mkdir -p "$tree/boot"
# ostree's generator writes this unit.
rm "$units"/{,local-fs.target.requires/}var.mount
printf '[composefs]\nenabled = no\n[sysroot]\nreadonly = true\n' >"$tree/usr/lib/ostree/prepare-root.conf"
# The VM gets its kernel from outside, but ostree deploys no tree without one.
echo kernel >"$(echo "$tree"/usr/lib/modules/*)/vmlinuz"

# The tree's own ostree runs in a root that holds only its /usr.
tools=$out/tools
mkdir -p "$tools"/{usr,out,proc,dev,etc,run,tmp,var/tmp}
ln -s usr/{bin,sbin,lib,lib64} "$tools"
mount --bind "$tree/usr" "$tools/usr"
mount --bind "$out" "$tools/out"
mount -t proc proc "$tools/proc"
mknod -m 666 "$tools/dev/null" c 1 3
# An immutable deployment could not be removed from the cache.
ostree() { OSTREE_SYSROOT_DEBUG=mutable-deployments chroot "$tools" ostree "$@"; }
ostree admin init-fs --modern /out/disk
ostree admin stateroot-init --sysroot /out/disk stand-in
ostree config --repo /out/disk/ostree/repo set core.fsync false
ostree config --repo /out/disk/ostree/repo set sysroot.bootloader none
ostree commit --repo /out/disk/ostree/repo --branch stand-in --tree dir=/out/tree
ostree admin deploy --sysroot /out/disk --stateroot stand-in stand-in
umount "$tools"/{usr,out,proc}
rm -r --one-file-system "$tools" "$tree"
sed -n 's/^options /rw /p' "$out"/disk/boot/loader/entries/*.conf >"$out/cmdline"

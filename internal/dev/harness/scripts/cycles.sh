#!/bin/bash
# Usage: cycles.sh IMAGE PROGRAMS WORK
#
# For each WORK/NAME.ign, installs its files and units in IMAGE and writes what
# systemd-analyze says about the boot to WORK/NAME.out. Nothing is started.
set -euo pipefail
image=$1 programs=$2 work=$3
root=$work/root

[[ $$ == 1 ]] || exec unshare --mount --pid --net --fork --kill-child "$0" "$@"

mkdir "$root" "$work/scratch"
mount -t tmpfs none "$work/scratch"
mkdir "$work"/scratch/{upper,work}
mount -t overlay none -o "lowerdir=$image/disk/root,upperdir=$work/scratch/upper,workdir=$work/scratch/work" "$root"
mount -t proc -o ro proc "$root/proc"
mount -t tmpfs none "$root/dev"
mknod -m 666 "$root/dev/null" c 1 3
# Without this name, systemd takes automounts for unsupported.
touch "$root/dev/autofs"
cp "$programs/probe" "$root/probe"

# As PID 1 and with container empty, systemd's programs do not take this for a container, where they ignore swap.
inside() {
	unshare --pid --fork env -i PATH=/usr/sbin:/usr/bin SYSTEMD_OFFLINE=1 container= "$(command -v chroot)" "$root" "$@"
}

# The boot tests mask some units for speed. Here each one counts.
rm -r "$root"/etc/systemd/system/*
inside systemctl --quiet preset-all
cp -a "$root/etc/systemd/system" "$work/scratch/pristine"

for config in "$work"/*.ign; do
	rm -rf "$root"/{etc/systemd/system,etc/fstab,generated}
	mkdir "$root/generated"
	cp -a "$work/scratch/pristine" "$root/etc/systemd/system"
	cp "$config" "$root/config.ign"
	inside /probe deliver /config.ign
	# Under systemd-analyze, a generator cannot write.
	inside /usr/lib/systemd/system-generators/systemd-fstab-generator /generated
	inside env SYSTEMD_UNIT_PATH=/etc/systemd/system:/generated: \
		systemd-analyze verify --man=no --generators=no multi-user.target >"${config%.ign}.out" 2>&1 || true
done

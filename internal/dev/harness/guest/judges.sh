# shellcheck shell=bash
# The real programs' side of package oracle. judge_all NAME puts each sample's
# files in place and calls judge_NAME, which prints something only if the program objects.

judge_all() {
	local sample file
	! declare -F "prepare_$1" >/dev/null || "prepare_$1"
	for sample in samples/*; do
		echo "@@ sample ${sample#samples/}"
		mapfile -t files < <(cd "$sample" && find . -type f | cut -c 2- | sort)
		for file in "${files[@]}"; do install -D -m 0600 "$sample$file" "$file"; done
		"judge_$1" "${files[@]}" 2>&1 | sed 's/^/> /'
		rm -f "${files[@]}"
	done
}

# on_failure COMMAND... prints what a command said only if it fails.
on_failure() {
	local said
	said=$("$@" 2>&1) || echo "status $?: $said"
}

# Notices about what works all the same, and faults that other codes are for, are no objection.
judge_unit() {
	chmod 0644 "$@"
	systemd-analyze verify --man=no --generators=no "$1" 2>&1 |
		grep -vE 'is not executable|not found\.$|not loaded|obsolete|deprecated|has been removed|unknown escape|not safe|has no effect|strict user/group'
}

# systemd's own list of the keys of units, as SECTION.KEY.
list_unit_keys() {
	/usr/lib/systemd/systemd --dump-configuration-items |
		awk -F '=' '/^\[/ { section = substr($0, 2, length($0) - 2) } NF > 1 { print "@@ key " section "." $1 }'
}

judge_quadlet() { on_failure /usr/libexec/podman/quadlet -dryrun -no-kmsg-log | grep -E 'status|convert|load'; }

prepare_sshd() { mkdir -p /run/sshd; }
judge_sshd() { on_failure sshd -t; }

judge_key() { on_failure ssh-keygen -l -f "$1"; }

judge_sudoers() { on_failure visudo --check --strict -f "$1"; }

judge_bash() { on_failure bash -n "$1"; }

judge_tmpfiles() { systemd-tmpfiles --create --boot --dry-run "$1" 2>&1 | grep -F "$1:"; }

judge_sysusers() { on_failure systemd-sysusers --dry-run "$1"; }

judge_modprobe() { modprobe --config "$1" --showconfig 2>&1 | grep 'bad line'; }

judge_fstab() {
	findmnt --tab-file "$1" 2>&1 | grep 'parse error'
	local units
	units=$(mktemp --directory)
	/usr/lib/systemd/system-generators/systemd-fstab-generator "$units" 2>/dev/null
	compgen -G "$units/*.mount" >/dev/null || echo 'no unit is made'
}

judge_keyfile() { on_failure nmcli --offline connection modify connection.id judged <"$1"; }

# The daemons never exit, but they have read their files by the time that systemd counts them as started.
judge_daemon() {
	local unit=systemd-networkd
	[[ $1 == /etc/systemd/network/* ]] || unit=systemd-resolved
	chmod 0644 "$1"
	systemctl reset-failed "$unit" 2>/dev/null
	systemctl restart "$unit" || echo "$unit does not start"
	journalctl --sync
	journalctl --output cat "_SYSTEMD_INVOCATION_ID=$(systemctl show --value --property InvocationID "$unit")" |
		grep -F -e "$1" -e 'Failed to add DNS' | grep -vE 'Configuring with|deprecated|without prefix length'
}

# The first of five loop devices is the boot disk, laid out as the image is.
prepare_disks() {
	mkdir -p /run/systemd/system.conf.d /run/udev/rules.d /var/disks /run/sysroot/var/mnt
	ln -s var/mnt /run/sysroot/mnt
	printf '[Manager]\nDefaultDeviceTimeoutSec=12\n' >/run/systemd/system.conf.d/quick.conf
	echo 'KERNEL=="loop0", SYMLINK+="disk/by-id/coreos-boot-disk"' >/run/udev/rules.d/61-boot-disk.rules
	# As in Ignition's initramfs: systemd would wait until an empty LUKS volume has a filesystem.
	echo 'ENV{DM_UUID}=="CRYPT-*", ENV{SYSTEMD_READY}="1"' >/run/udev/rules.d/99-z-empty-luks.rules
	systemctl daemon-reload
	udevadm control --reload
	modprobe -a loop dm-crypt xts
	truncate --size 1G /var/disks/image
	sgdisk -n 1::+1M -c 1:BIOS-BOOT -n 2::+1M -c 2:EFI-SYSTEM -n 3::+8M -c 3:boot -n 4::+300M -c 4:root /var/disks/image >/dev/null
	losetup --partscan /dev/loop0 /var/disks/image
	mkfs.ext4 -q -L boot /dev/loop0p3
	mkfs.xfs -q -L root /dev/loop0p4
	losetup --detach-all
}

judge_disks() {
	local disk stage name
	cp --sparse=always /var/disks/image /var/disks/0
	for disk in 0 1 2 3 4; do
		((disk == 0)) || truncate --size 100M "/var/disks/$disk"
		losetup --partscan "/dev/loop$disk" "/var/disks/$disk"
	done
	udevadm settle
	for stage in fetch-offline disks mount; do
		IGNITION_CONFIG_FILE=$1 IGNITION_SYSTEM_CONFIG_DIR=/run/none /usr/lib/harness/ignition -platform file -root /run/sysroot \
			-config-cache /run/judged.json -state-file /run/judged.state -stage $stage -log-to-stdout >/run/judged.log 2>&1 ||
			{ grep CRITICAL /run/judged.log | tail -n 1 | cut -c -300; break; }
	done
	# What is left of a disk is so small that nothing fits into it.
	lsblk --noheadings --bytes --output PARTLABEL,SIZE /dev/loop[1-4] 2>/dev/null | awk 'NF == 2 && $2 < 2^21 { print "no room for " $1 }'
	{
		findmnt --noheadings --raw --output TARGET | grep ^/run/sysroot/ | xargs -r umount
		for name in $(dmsetup ls | awk '/\(/ { print $1 }'); do cryptsetup close "$name"; done
		mdadm --stop --scan
		udevadm settle
		mdadm --stop --scan
		losetup --detach-all
		udevadm settle
		rm -f /var/disks/[0-4] /run/judged.*
	} >/dev/null 2>&1
}

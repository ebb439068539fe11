#!/bin/bash
# Usage: selinux.sh OUT
#
# Has the tree in OUT/disk enforce Debian's policy, and labels it. It needs a mount namespace of its own.
set -euo pipefail
out=$1
root=$out/disk/root
contexts=/etc/selinux/default/contexts/files/file_contexts

mount --bind "$out/disk/var" "$root/var"
sed -i 's/^SELINUX=.*/SELINUX=enforcing/' "$root/etc/selinux/config"
# As ostree's policies do, label what its symlinks lead to like the links.
printf '/var/%s\n' 'home /home' 'roothome /root' 'srv /srv' 'mnt /mnt' 'opt /opt' 'usrlocal /usr/local' \
	>>"$root$contexts.subs_dist"

cat >"$root/tmp/like-fedora.cil" <<'END'
; Fedora's policy lets PID 1 make directories in only some places, and lets mount cover any file or directory,
; also one that it inherits open.
(allow init_t file_type (dir (add_name create getattr mounton open read search setattr write)))
(deny init_t cert_t (dir (add_name create)))
(allow mount_t file_type (dir (getattr mounton search)))
(allow mount_t file_type (file (getattr mounton read)))
(allow mount_t file_type (lnk_file (getattr read)))
END
chroot "$root" semodule --noreload --install /tmp/like-fedora.cil
rm "$root/tmp/like-fedora.cil"
mkdir -p "$root/etc/pki"

chroot "$root" setfiles -F -m $contexts /
# The checks read the journal from a service, which journalctl's own domain does not allow.
chroot "$root" chcon system_u:object_r:bin_t:s0 /usr/bin/journalctl
umount "$root/var"
chroot "$root" setfiles -F -m $contexts /var
echo security=selinux >"$out/cmdline"

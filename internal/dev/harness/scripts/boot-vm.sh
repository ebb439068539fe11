#!/bin/bash
# Usage: boot-vm.sh IMAGE WORK
#
# Boots IMAGE in QEMU, without a network card, until the check says that it is
# done. WORK/payload is the guest's /run/harness. guest/init says what the four
# display devices stand for.
set -euo pipefail
image=$1 work=$2

# With fixed addresses, the emulator translates each library once rather than for each process.
for_speed=(norandmaps nokaslr mitigations=off init_on_alloc=0 cryptomgr.notests drm_kms_helper.fbdev_emulation=0)

tar --create --file "$work/payload.tar" --directory "$work/payload" --exclude ./report .
timeout "$BOOT_TIMEOUT" qemu-system-x86_64 \
	-accel "${FCOS_PREP_ACCEL:-tcg}" -cpu qemu64 -smp 1 -m 1024 \
	-nodefaults -nic none -display none \
	-device virtio-gpu-pci,addr=02.0 \
	-device virtio-gpu-pci,addr=03.0 \
	-device virtio-gpu-pci,addr=04.0 \
	-device i82801b11-bridge,id=intel-bridge,addr=05.0 \
	-device virtio-gpu-pci,bus=intel-bridge,addr=01.0 \
	-kernel "$image/vmlinuz" -initrd "$image/initramfs.img" \
	-append "console=ttyS0 quiet ${for_speed[*]} $(<"$image/cmdline")" \
	-drive "file=$image/disk.img,format=raw,if=virtio,snapshot=on" \
	-drive "file=$work/payload.tar,format=raw,if=virtio,readonly=on" \
	-serial stdio -serial "file:$work/payload/report"

#!/bin/bash
# Usage: disk.sh OUT OWNER PROGRAM...
# Runs on the host, as root. Turns OUT/root into a virtual machine's disk.img, vmlinuz and initrd.img.
set -euo pipefail
out=$1 owner=$2
root=$out/root
trap 'rm -rf --one-file-system "$root"' EXIT

cp "${@:3}" "$root/opt/lab/bin"
echo '/dev/vda / ext4 defaults 0 1' >"$root/etc/fstab"
cat >"$root/etc/systemd/network/10-uplink.network" <<END
[Match]
Driver=virtio_net

[Network]
Address=10.0.2.15/24
Gateway=10.0.2.2
END
chroot "$root" systemctl --quiet enable systemd-networkd.service

cp "$root"/boot/vmlinuz-* "$out/vmlinuz"
cp "$root"/boot/initrd.img-* "$out/initrd.img"
mkfs.ext4 -q -E lazy_itable_init=0 -d "$root" "$out/disk.img" 20G
chown "$owner" "$out"/{vmlinuz,initrd.img,disk.img}

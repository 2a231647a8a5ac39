#!/bin/bash
# Usage: native.sh OUT
# Runs on the host, as root. Fits OUT/root to be booted in namespaces.
set -euo pipefail
out=$1
root=$out/root

: >"$root/etc/fstab"
rm -f "$root/var/lib/dbus/machine-id"

# These would work on the host's kernel or consoles, and systemd would take the host's audit log.
chroot "$root" systemctl --quiet mask systemd-{modules-load,binfmt,networkd,remount-fs,pstore}.service \
	{console-getty,getty@,getty-static}.service proc-sys-fs-binfmt_misc.automount systemd-journald-audit.socket \
	sys-kernel-{config,debug,tracing}.mount sys-fs-fuse-connections.mount dev-hugepages.mount
chroot "$root" systemctl --quiet disable keepalived haproxy

# Every node of a cluster is stopped on the same two cores, and a container that ignores SIGTERM would hold a reboot for 90 s.
mkdir -p "$root/etc/systemd/system.conf.d"
printf '[Manager]\nDefaultTimeoutStopSec=10s\n' >"$root/etc/systemd/system.conf.d/lab.conf"

ln -s /opt/lab/base/runc-amd64 "$root/usr/local/sbin/runc"

# The nodes of a LAN log in to each other.
install -m 600 "$out/client" "$root/root/.ssh/id_ed25519"
echo "* $(<"$out/server.pub")" >"$root/root/.ssh/known_hosts"
printf 'KexAlgorithms curve25519-sha256\nUpdateHostKeys no\n' >"$root/root/.ssh/config"

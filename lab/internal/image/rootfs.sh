#!/bin/bash
# Usage: rootfs.sh OUT [PACKAGE...]
# Runs on the host, as root, and writes only OUT/root: the Debian system that every node starts from.
# OUT already holds the ssh key pairs "client" and "server".
set -euo pipefail
out=$1
root=$out/root

packages=(
	systemd systemd-sysv dbus kmod procps
	openssh-server iproute2 iptables conntrack socat ethtool dnsmasq-base
	docker.io containerd runc containernetworking-plugins
	etcd-server etcd-client nginx libnginx-mod-stream
	busybox-static openssl curl jq zip unzip
	"${@:2}"
)

# Use the host's mirror when it serves the guest's release, else mmdebstrap's default.
mirror=()
for sources in /etc/apt/sources.list.d/debian.sources /etc/apt/sources.list; do
	if grep -qs '^[^#]*bookworm' "$sources"; then
		mirror=("$sources")
		break
	fi
done
# In its own mount namespace, an interrupted mmdebstrap leaves nothing mounted.
unshare --mount mmdebstrap --quiet --variant=minbase --include="${packages[*]}" bookworm "$root" "${mirror[@]}"

# Programs wait in /opt/lab, off PATH, so that a node shows only what its kind installs.
lab=$root/opt/lab
mkdir -p "$lab/bin" "$lab/modules"
cp "$root"/usr/bin/{etcd,etcdctl} "$root/usr/sbin/nginx" "$lab/bin"
cp "$root/usr/lib/nginx/modules/ngx_stream_module.so" "$lab/modules"
rm -f "$root"/etc/systemd/system/{multi-user.target.wants/{etcd,nginx}.service,etcd2.service}
rm -f "$root"/lib/systemd/system/{etcd,nginx}.service "$root"/etc/init.d/{etcd,nginx} "$root"/etc/rc?.d/*{etcd,nginx}
rm -rf "$root"/usr/bin/{etcd,etcdctl} "$root"/usr/sbin/nginx "$root"/etc/{nginx,default/etcd} "$root"/var/lib/etcd

# A node that starts long after it was saved would fire every timer at once.
rm -f "$root"/etc/systemd/system/timers.target.wants/*

echo debian >"$root/etc/hostname"
printf '127.0.0.1\tlocalhost\n' >"$root/etc/hosts"
echo 10.0.2.15 >"$lab/address"
echo 'nameserver 10.0.2.15' >"$root/etc/resolv.conf"

mkdir -p "$root/etc/docker"
cat >"$root/etc/docker/daemon.json" <<END
{
  "exec-opts": ["native.cgroupdriver=cgroupfs"],
  "log-driver": "json-file"
}
END

rm -f "$root"/etc/ssh/ssh_host_*
install -m 600 "$out/server" "$root/etc/ssh/ssh_host_ed25519_key"
install -D -m 600 "$out/client.pub" "$root/root/.ssh/authorized_keys"
printf 'HostKey /etc/ssh/ssh_host_ed25519_key\nUsePAM no\n' >"$root/etc/ssh/sshd_config.d/lab.conf"

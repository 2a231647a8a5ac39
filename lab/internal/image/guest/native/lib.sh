# What native nodes have beyond base/lib.sh.
. /opt/lab/base/lib.sh

address_of() { awk -v name="$1" '$1 == name {print $2}' /opt/lab/hosts; }
other_hosts() { awk -v name="$(hostname)" '$1 != name {print $1}' /opt/lab/hosts; }

# on HOST SCRIPT runs a script on another node, in the same directory and with the functions of $library.
library=/opt/lab/native/lib.sh
on() { ssh "$(address_of "$1")" "bash -c $(printf %q ". $library; cd $PWD; $2")"; }

# on_others SCRIPT runs it on all of them at once, and fails if it does on any.
on_others() {
	local host pid pids=() status=0
	for host in $(other_hosts); do
		on "$host" "$1" </dev/null &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || status=$?
	done
	return "$status"
}

copy_to() { tar --create --absolute-names "${@:2}" | on "$1" 'tar --extract --absolute-names'; }

# shelve PATH... moves files out of a volume, which is copied at every start, into the root, which is shared.
shelve() {
	local path
	for path; do
		[[ ! -L $path ]] || continue
		mkdir -p "/opt/lab/shelf${path%/*}"
		mv "$path" "/opt/lab/shelf$path"
		ln -s "/opt/lab/shelf$path" "$path"
	done
}

# shelve_containerd ROOT is for a containerd that has images and no container yet.
shelve_containerd() { shelve "$1"/*.overlayfs/snapshots/*/fs $(find "$1"/*.content.*/blobs -type f -size +1M); }

add_iptables() {
	local name
	add_program "$1" /usr/sbin/conntrack /usr/sbin/conntrack
	add_program "$1" /usr/sbin/xtables-nft-multi /usr/sbin/xtables-nft-multi
	cp -r --parents /usr/lib/x86_64-linux-gnu/xtables "$1"
	# kube-proxy spreads connections with this one, which has a library of its own.
	add_program "$1" /usr/lib/x86_64-linux-gnu/xtables/libxt_statistic.so{,}
	for name in {iptables,ip6tables}{,-save,-restore}; do
		ln -s xtables-nft-multi "$1/usr/sbin/$name"
	done
}

# pods_ready succeeds if every pod is ready, and none is on its way out.
pods_ready() {
	kubectl get pods --all-namespaces -o json |
		jq --exit-status '[.items[] | select(.metadata.deletionTimestamp or (any(.status.conditions[]?; .type == "Ready" and .status == "True") | not)) | .metadata.name] | debug | length == 0'
}

# show_pods explains a cluster that did not come up.
show_pods() {
	kubectl --request-timeout 5s get pods --all-namespaces -o wide || true
	journalctl --unit kubelet --lines 20 --output cat
	tail --lines 8 /var/log/pods/*/*/*.log
	return 1
}

# Ways to stage and see etcd's state without the wizard.

# ctl [HOST] ARGUMENTS... is etcdctl with this kind of node's certificates.
ctl() {
	local host=127.0.0.1 ca pair
	[[ $1 != 10.* ]] || { host=$1; shift; }
	if [[ -d /etc/ssl/etcd ]]; then
		ca=/etc/ssl/etcd/ca.pem pair=(/etc/ssl/etcd/member{,-key}.pem)
	elif [[ -d /etc/kubernetes/ssl ]]; then
		ca=/etc/kubernetes/ssl/kube-ca.pem pair=(/etc/kubernetes/ssl/kube-node{,-key}.pem)
	else
		ca=/etc/kubernetes/pki/etcd/ca.crt pair=(/etc/kubernetes/pki/etcd/server.{crt,key})
	fi
	etcdctl --endpoints "https://$host:2379" --cacert "$ca" --cert "${pair[0]}" --key "${pair[1]}" --dial-timeout 10s --command-timeout 30s "$@"
}

# start_members COUNT [SETTING...] founds a cluster of this host and its peers, and writes the known keys.
start_members() {
	local n file cluster=
	for n in $(seq "$1"); do cluster+=,etcd$n=https://10.0.3.$n:2380; done
	for n in $(seq "$1"); do
		file=/opt/lab/etcd$n.env
		((n > 1)) || file=/etc/etcd.env
		printf '%s\n' "ETCD_NAME=etcd$n" "ETCD_DATA_DIR=$( ((n > 1)) && echo "/opt/lab/data$n" || echo /var/lib/etcd)" \
			"ETCD_LISTEN_CLIENT_URLS=https://10.0.3.$n:2379,https://127.0.0.1:2379" "ETCD_ADVERTISE_CLIENT_URLS=https://10.0.3.$n:2379" \
			"ETCD_LISTEN_PEER_URLS=https://10.0.3.$n:2380" "ETCD_INITIAL_ADVERTISE_PEER_URLS=https://10.0.3.$n:2380" \
			"ETCD_INITIAL_CLUSTER=${cluster#,}" ETCD_INITIAL_CLUSTER_STATE=new ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd \
			ETCD_ELECTION_TIMEOUT=3000 ETCD_HEARTBEAT_INTERVAL=250 ETCD_{,PEER_}CLIENT_CERT_AUTH=true \
			ETCD_{,PEER_}{TRUSTED_CA_FILE=/etc/ssl/etcd/ca.pem,CERT_FILE=/etc/ssl/etcd/member.pem,KEY_FILE=/etc/ssl/etcd/member-key.pem} "${@:2}" >"$file"
		((n > 1)) && systemctl start "peer@$n" || systemctl start etcd
	done
	await 120 ctl endpoint health
	write_known first
}

# write_known NAME and has_known NAME go through the API server where there is one.
write_known() {
	if [[ -e $KUBECONFIG ]]; then
		kubectl create configmap "$1" --from-literal "written=known-$1"
	else
		ctl put "/registry/$1" "known-$1"
	fi
}

read_known() {
	if [[ -e $KUBECONFIG ]]; then
		kubectl get configmap "$1" --ignore-not-found -o 'jsonpath={.data.written}'
	else
		ctl get "/registry/$1" --print-value-only
	fi
}

has_known() { prints "known-$1" read_known "$1"; }
lacks_known() { prints '' read_known "$1"; }
holds_own_copy() { prints "known-$1" ctl get "/registry/$1" --consistency s --print-value-only; }
voters_are() { prints "$1" eval "ctl member list -w json | jq '[.members[] | select(.name and (.isLearner | not))] | length'"; }
members_are() { voters_are "$1" && prints "$1" eval "ctl member list | wc -l"; }

pause_etcd() {
	mv /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes
	await 120 refused 127.0.0.1:2381
	await 60 flock --nonblock /var/lib/etcd/member/snap/db true
}

resume_etcd() { mv /etc/kubernetes/etcd.yaml /etc/kubernetes/manifests; }

# damage_database overwrites every page that holds a known value.
damage_database() {
	local db=/var/lib/etcd/member/snap/db offset
	for offset in $(grep --only-matching --byte-offset --text known- "$db" | cut -d: -f1); do
		head -c 64 /dev/zero | tr '\0' X | dd of="$db" bs=4096 seek=$((offset / 4096)) conv=notrunc status=none
	done
}

# damage_wal changes a byte of the first known value, which later records follow.
damage_wal() {
	local wal=(/var/lib/etcd/member/wal/*.wal) offset
	offset=$(head -c 30M "${wal[0]}" | grep --only-matching --byte-offset --text known- | cut -d: -f1 | sed -n 1p)
	printf X | dd of="${wal[0]}" bs=1 seek="$offset" conv=notrunc status=none
}

# member_files prints all that makes the member's directory what it is. CRC-32 is quick enough under emulation.
member_files() (
	cd "${1:-/var/lib/etcd/member}"
	find . -printf '%y %m %U:%G %p\n' | sort
	find . -type f -exec cksum {} + | sort -k 3
)

# fill_quota writes one key over and over, until etcd refuses.
fill_quota() {
	head -c 700000 /dev/zero | tr '\0' x >/tmp/value
	while ctl put /filler </tmp/value >/dev/null 2>&1; do :; done
	ctl alarm list | grep NOSPACE
}

# cut_off PORT... has the peers drop what this host sends to those ports, and all that they would send it.
cut_off() {
	local n port
	for n in 2 3; do
		ip netns exec "host$n" iptables --flush
		for port; do
			ip netns exec "host$n" iptables --append INPUT --source 10.0.3.1 --protocol tcp --match multiport --ports "$port" --jump DROP
		done
	done
}

# during_step NUMBER ACTION ARGUMENTS... runs the wizard, and that action with its process as soon as the step begins.
during_step() {
	local pid earlier
	earlier=$(ls /var/lib/wizard/fixes 2>/dev/null | wc -l) || true
	wizard "${@:3}" >/tmp/wizard.out 2>&1 &
	pid=$!
	local journal=/var/lib/wizard/fixes/$((earlier + 1))/journal.json
	while [[ -d /proc/$pid ]]; do
		if (($(grep --count --extended-regexp '"state": "(started|finished)"' "$journal" 2>/dev/null || true) + 0 >= $1)); then
			"$2" "$pid"
			break
		fi
	done
	wait "$pid"
}

kill_outright() { kill -KILL "$1"; }
fill_data_disk() { fallocate --length 2G /var/lib/etcd/filler 2>/dev/null || cat /dev/zero >>/var/lib/etcd/filler || true; }
fill_root_disk() { fallocate --length 30G /filler 2>/dev/null || cat /dev/zero >>/filler || true; }

# add_peers gives kubeadm's member two more, as plain processes on other ports.
add_peers() {
	local n pki=/etc/kubernetes/pki/etcd cluster
	for n in 1 2; do
		await 60 ctl member add "peer$n" --peer-urls "https://$node_ip:${n}2380"
		cluster=$(hostname)=https://$node_ip:2380$(for i in $(seq "$n"); do printf ',peer%s=https://%s:%s2380' "$i" "$node_ip" "$i"; done)
		systemd-run --unit "peer$n" /opt/lab/bin/etcd --name "peer$n" --data-dir "/opt/lab/data$n" --initial-cluster "$cluster" --initial-cluster-state existing \
			--{listen,advertise}-client-urls="https://$node_ip:${n}2379" --{listen,initial-advertise}-peer-urls="https://$node_ip:${n}2380" \
			--{,peer-}trusted-ca-file="$pki/ca.crt" --{,peer-}cert-file="$pki/peer.crt" --{,peer-}key-file="$pki/peer.key" --{,peer-}client-cert-auth \
			--election-timeout 5000 --heartbeat-interval 500
		await 120 voters_are $((n + 1))
	done
}
cut_power() { echo b >/proc/sysrq-trigger; }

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
	etcdctl --endpoints "https://$host:2379" --cacert "$ca" --cert "${pair[0]}" --key "${pair[1]}" --dial-timeout $((2 * slowness))s --command-timeout $((3 * slowness))s "$@"
}

# start_member COUNT [SETTING...] starts this host's member of a cluster on the first COUNT hosts.
start_member() {
	local n cluster=
	for n in $(seq "$1"); do cluster+=,etcd-0$n=https://10.0.2.$((14 + n)):2380; done
	printf '%s\n' "ETCD_NAME=$(hostname)" ETCD_DATA_DIR=/var/lib/etcd \
		"ETCD_LISTEN_CLIENT_URLS=https://$node_ip:2379,https://127.0.0.1:2379" "ETCD_ADVERTISE_CLIENT_URLS=https://$node_ip:2379" \
		"ETCD_LISTEN_PEER_URLS=https://$node_ip:2380" "ETCD_INITIAL_ADVERTISE_PEER_URLS=https://$node_ip:2380" \
		"ETCD_INITIAL_CLUSTER=${cluster#,}" ETCD_INITIAL_CLUSTER_STATE=new ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd \
		"ETCD_ELECTION_TIMEOUT=$((slowness > 1 ? 3000 : 1000))" ETCD_{,PEER_}CLIENT_CERT_AUTH=true \
		ETCD_{,PEER_}{TRUSTED_CA_FILE=/etc/ssl/etcd/ca.pem,CERT_FILE=/etc/ssl/etcd/member.pem,KEY_FILE=/etc/ssl/etcd/member-key.pem} "${@:2}" >/etc/etcd.env
	systemctl enable --now etcd
}

# start_members COUNT [SETTING...] founds a cluster of one member or three, and writes the first known key.
start_members() {
	start_member "$@"
	(($1 == 1)) || on_others "start_member $*"
	await 120 ctl endpoint health
	write_known first
}

# write_known NAME and has_known NAME go through the API server where there is one.
write_known() {
	if has_cluster; then
		kubectl create configmap "$1" --from-literal "written=known-$1"
	else
		ctl put "/registry/$1" "known-$1"
	fi
}

read_known() {
	if has_cluster; then
		api get configmap "$1" --ignore-not-found -o 'jsonpath={.data.written}'
	else
		ctl get "/registry/$1" --print-value-only
	fi
}

has_known() { prints "known-$1" read_known "$1"; }
data_serves() { has_known first && if has_cluster; then api annotate configmap first --overwrite "tried=$RANDOM"; else ctl put /tried "$RANDOM"; fi; }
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

# member_files prints all that makes the member's directory what it is. CRC-32 is quick, even under emulation.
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
	local port script='iptables --flush'
	for port; do
		script+="; iptables --append INPUT --source $node_ip --protocol tcp --match multiport --ports $port --jump DROP"
	done
	on_others "$script"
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
fill_data_disk() { fill /var/lib/etcd/filler "$@"; }
fill_root_disk() { fill /filler "$@"; }

# fill FILE [PROCESS] takes all of a disk. That process and its children wait, or they would finish first.
fill() {
	local waiting=
	[[ -z ${2:-} ]] || { kill -STOP "$2"; waiting="$2 $(pgrep --parent "$2" || true)"; kill -STOP $waiting || true; }
	cat /dev/zero >>"$1" || true
	[[ -z $waiting ]] || kill -CONT $waiting || true
}

cut_power() { echo b >/proc/sysrq-trigger; }

# Lays out a server of $distribution, whose programs are in $bin. The layer sets both first.
. /opt/lab/native/lib.sh
shared=/opt/lab/supervised
data=/var/lib/rancher/$distribution
tls=$data/server/tls
cred=$data/server/cred
agent=$data/agent
export CONTAINERD_ADDRESS=/run/k3s/containerd/containerd.sock
containerd=("$bin/containerd" -c "$agent/etc/containerd/config.toml" -a "$CONTAINERD_ADDRESS" --state /run/k3s/containerd --root "$agent/containerd")

# lay_out leaves a containerd running, for the layer to import its images into.
lay_out() {
	mkdir -p "$bin" "$tls/etcd" "$cred" "$data/server/db" "$agent"/{logs,pod-manifests} "/etc/rancher/$distribution"
	rmdir /var/lib/{docker,containerd}
	mv /opt/lab/bin/containerd{,-shim-runc-v2} "$bin"
	$shared/certificates "$distribution"
	install -D -m 644 $shared/containerd.toml "$agent/etc/containerd/config.toml"
	printf 'token: %s\ntls-san:\n  - %s\n' "$(openssl rand -hex 16)" "$node_ip" | install -m 600 /dev/stdin "/etc/rancher/$distribution/config.yaml"
	systemd-run --unit import "${containerd[@]}"
	await 60 ctr version
	containerd_image "$(pause_root)" "$(<$shared/images)" /pause
}

kubelet_flags=(
	--anonymous-auth=false --authentication-token-webhook=true --authorization-mode=Webhook
	--cgroup-driver=systemd "--client-ca-file=$agent/client-ca.crt" --cluster-dns=10.43.0.10 --cluster-domain=cluster.local
	"--container-runtime-endpoint=unix://$CONTAINERD_ADDRESS" --fail-swap-on=false "--kubeconfig=$agent/kubelet.kubeconfig" "--node-ip=$node_ip"
	"--pod-manifest-path=$agent/pod-manifests" --read-only-port=0
	"--tls-cert-file=$agent/serving-kubelet.crt" "--tls-private-key-file=$agent/serving-kubelet.key"
)
api_server_flags=(
	"--advertise-address=$node_ip" --secure-port=6443 --allow-privileged=true --anonymous-auth=false --authorization-mode=Node,RBAC
	--enable-admission-plugins=NodeRestriction --enable-aggregator-routing=true "--client-ca-file=$tls/client-ca.crt"
	"--tls-cert-file=$tls/serving-kube-apiserver.crt" "--tls-private-key-file=$tls/serving-kube-apiserver.key"
	"--kubelet-client-certificate=$tls/client-kube-apiserver.crt" "--kubelet-client-key=$tls/client-kube-apiserver.key"
	"--requestheader-client-ca-file=$tls/request-header-ca.crt" --service-account-issuer=https://kubernetes.default.svc.cluster.local
	"--service-account-key-file=$tls/service.key" "--service-account-signing-key-file=$tls/service.key" --service-cluster-ip-range=10.43.0.0/16
)
controller_manager_flags=(
	"--kubeconfig=$cred/controller.kubeconfig" --leader-elect=false "--root-ca-file=$tls/server-ca.crt"
	"--service-account-private-key-file=$tls/service.key" --use-service-account-credentials=true
)
scheduler_flags=("--kubeconfig=$cred/scheduler.kubeconfig" --leader-elect=false)

# child NAME LOG COMMAND... prints one of the supervisor's children.
child() { printf '%s\n' "${@:3}" | jq --null-input --raw-input --arg name "$1" --arg log "$2" '{name: $name, log: $log, command: [inputs]}'; }

# start_server UNIT VERSION ROLE... reads the children from its input, and returns once the node is Ready.
start_server() {
	local role
	jq --slurp --arg version "$distribution version $2" '{version: $version, children: .}' >$shared/supervisor.json
	systemctl stop import
	shelve_containerd "$agent/containerd"
	install $shared/supervisor-amd64 "/usr/local/bin/$distribution"
	sed "s|@NAME@|$distribution|; s|@BIN@|$bin|" $shared/server.service | install -D -m 644 /dev/stdin "$1"
	systemctl daemon-reload
	systemctl enable --now "${1##*/}"
	await 120 node_ready || { journalctl --unit "${1##*/}" --lines 40 --output cat; tail --lines 20 "$agent"/logs/*; return 1; }
	for role in "${@:3}"; do
		kubectl label node "$(hostname)" "node-role.kubernetes.io/$role=true"
	done
	await 120 kubectl get serviceaccount default
}

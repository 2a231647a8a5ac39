# Founds a kubeadm cluster on the hosts of a layer.
. /opt/lab/native/lib.sh
library=/opt/lab/addons/kubeadm.sh
addons=/opt/lab/addons
version=$(kubeadm version -o short)

# Before 1.31 the preflight checks want crictl. The kernel's configuration is the host's affair.
if [[ $version == v1.23.* ]]; then
	preflight=(--skip-phases preflight) api=v1beta3
else
	preflight=(--ignore-preflight-errors SystemVerification) api=v1beta4
fi

# Scenarios wait for the control plane to start and stop, so it does both sooner than kubeadm has it.
write_patches() {
	local pod
	mkdir -p /opt/lab/patches
	for pod in etcd kube-{apiserver,controller-manager,scheduler}; do
		jq -n --arg name $pod '{spec: {
			terminationGracePeriodSeconds: 3,
			containers: [{name: $name, startupProbe: {initialDelaySeconds: 0, periodSeconds: 1, failureThreshold: 240}}]
		}}' >"/opt/lab/patches/$pod.json"
	done
	# Most faults are staged on the old release. There, no election ends these two at each outage of the API server.
	local election=--leader-elect-retry-period=500ms
	[[ $version != v1.23.* ]] || election=--leader-elect=false
	add_flags kube-controller-manager $election --kube-api-qps=200 --kube-api-burst=400
	add_flags kube-scheduler $election
}

add_flags() {
	printf '%s\n' "${@:2}" | jq -Rn '[inputs | {op: "add", path: "/spec/containers/0/command/-", value: .}]' >"/opt/lab/patches/${1}1+json.json"
}

# init_cluster [CONTROL_PLANE_ENDPOINT]
init_cluster() {
	await 60 ctr version
	write_patches
	cat >/opt/lab/kubeadm.yaml <<-END
		apiVersion: kubeadm.k8s.io/$api
		kind: InitConfiguration
		nodeRegistration: {criSocket: "unix:///run/containerd/containerd.sock", taints: []}
		patches: {directory: /opt/lab/patches}
		---
		apiVersion: kubeadm.k8s.io/$api
		kind: ClusterConfiguration
		kubernetesVersion: $version
		controlPlaneEndpoint: "${1:-}"
		networking: {podSubnet: 10.42.0.0/16}
		etcd: {local: {imageTag: $(</opt/lab/kubeadm-images/etcd-tag)}}
		dns: {imageTag: v1.8.4}
		---
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		cgroupDriver: systemd
		---
		apiVersion: kubeproxy.config.k8s.io/v1alpha1
		kind: KubeProxyConfiguration
		conntrack: {maxPerCore: 0}
	END
	kubeadm init --config /opt/lab/kubeadm.yaml "${preflight[@]}" || show_pods
	cp /etc/kubernetes/admin.conf "$KUBECONFIG"
	local host
	for host in $(other_hosts); do
		copy_to "$host" "$KUBECONFIG"
	done
	kubectl -n kube-system scale deployment coredns --replicas 0
	kubectl apply -f $addons/flannel.yaml
	join=$(kubeadm token create --print-join-command)
	join+=" --cri-socket unix:///run/containerd/containerd.sock ${preflight[*]}"
}

start_dns_and_web() {
	# CoreDNS 1.8.4 does not know the options that a newer kubeadm gives its cache.
	kubectl -n kube-system get configmap coredns -o json | jq '.data.Corefile |= sub("cache 30 \\{[^}]*\\}"; "cache 30")' | kubectl replace -f -
	kubectl -n kube-system patch deployment coredns --patch "$(sed "s/@FIRST_HOST@/$(hostname)/" $addons/coredns.yaml)"
	await 60 kubectl -n kube-system wait --for delete pod --selector k8s-app=kube-dns
	kubectl -n kube-system scale deployment coredns --replicas 2
	sed "s/@LAST_HOST@/$(other_hosts | tail -1)/" $addons/web.yaml | kubectl apply -f -
	kubectl -n kube-system rollout status deployment/coredns --timeout 2m || show_pods
	kubectl rollout status deployment/web --timeout 2m || show_pods
}

# Whoever held a leader's lease will be gone at the next start, and its successor would wait it out.
release_leases() {
	local stop='systemctl stop kubelet; pkill -KILL --exact "kube-controller|kube-scheduler" || true'
	await 120 pods_ready || show_pods
	eval "$stop"
	on_others "$stop"
	kubectl -n kube-system delete --ignore-not-found lease kube-controller-manager kube-scheduler
}

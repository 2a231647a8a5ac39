# Ways to see, and to break, the webhooks of a cluster.
webhook_files=/opt/lab/kubeadm

admission_works() {
	kubectl create namespace probe --dry-run=server &&
		kubectl annotate clusters.management.cattle.io local probe=true --dry-run=server
}

# admission_fails PATTERN succeeds if the API server blames a webhook in those words.
admission_fails() { fails_with "failed calling webhook.*\($1\)" kubectl create namespace probe --dry-run=server; }

webhook_refused_a_pod() { kubectl -n cattle-system get events --field-selector reason=FailedCreate | grep 'failed calling webhook'; }
webhook_pod_gone() { prints '' kubectl -n cattle-system get pods -o name; }
webhook_pod_shows() { kubectl -n cattle-system get pods -o json | jq -c '.items[].status' | grep -e "$1"; }
webhook_backs_off_long() {
	kubectl -n cattle-system get pods -o json | jq -e '.items[0].status.containerStatuses[0] | .restartCount >= 3 and .state.running == null and (.state.terminated // .lastState.terminated).reason == "OOMKilled"'
}
webhook_has_endpoint() { kubectl -n cattle-system get endpoints rancher-webhook -o json | jq -e '.subsets[0].addresses[0].ip'; }
webhook_spec() { kubectl -n cattle-system get deployment rancher-webhook -o json | jq .spec; }
webhook_configurations() { kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o yaml; }
webhook_certificate() { kubectl -n cattle-system get secret cattle-webhook-tls -o 'jsonpath={.data.tls\.crt}' | base64 -d; }

# webhook_entries leaves out what any write changes.
webhook_entries() {
	kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o json | jq '.items[] | .metadata.uid, .metadata.annotations, .webhooks'
}

webhook_objects() {
	kubectl -n cattle-system get deployments,pods,validatingwebhookconfigurations,mutatingwebhookconfigurations \
		-o custom-columns=:.kind,:.metadata.uid,:.metadata.generation,:.metadata.deletionTimestamp
}

# rebuild_webhook CHANGE... runs each kubectl command while the Deployment has no pod, so that no old one stays to serve.
rebuild_webhook() {
	local change
	kubectl -n cattle-system scale deployment rancher-webhook --replicas 0
	await 300 webhook_pod_gone
	for change; do
		kubectl -n cattle-system $change
	done
	kubectl -n cattle-system scale deployment rancher-webhook --replicas 1
}

# add_service NAME... gives the webhook's pod more Services.
add_service() {
	printf '%s\n' "$@" | jq -Rn '{apiVersion: "v1", kind: "List", items: [inputs | {
		apiVersion: "v1", kind: "Service", metadata: {name: ., namespace: "cattle-system"},
		spec: {selector: {app: "rancher-webhook"}, ports: [{name: "https", port: 443, targetPort: 9443}]}
	}]}' | kubectl create -f -
}

# add_webhooks CONFIGURATION RESOURCE SERVICE... has each Service check the creation of that resource.
add_webhooks() {
	printf '%s\n' "${@:3}" | jq -Rn --arg name "$1" --arg resource "$2" --arg path "${webhook_path:-/admit}" --arg ca "$(base64 -w0 $webhook_files/ca.pem)" '{
		apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingWebhookConfiguration", metadata: {name: $name},
		webhooks: [inputs | {
			name: "\(.).lab.test", admissionReviewVersions: ["v1"], sideEffects: "None", failurePolicy: "Fail",
			clientConfig: {caBundle: $ca, service: {name: ., namespace: "cattle-system", path: $path}},
			rules: [{apiGroups: [""], apiVersions: ["v1"], resources: [$resource], operations: ["CREATE"]}]
		}]
	}' | kubectl create -f -
}

add_extensions() {
	sed "s|@CA_BUNDLE@|$(base64 -w0 $webhook_files/ca.pem)|" extensions.yaml | kubectl create -f -
	kubectl wait apiservice/v1.metrics.lab.test --for condition=Available --timeout 5m
	echo '{"apiVersion": "shop.lab.test/v1", "kind": "Hat", "metadata": {"name": "top"}}' >/tmp/hat.json
	await 120 kubectl create -f /tmp/hat.json
}

add_readers() {
	local user
	kubectl create -f reader.yaml
	for user in reader nobody; do
		kubeadm kubeconfig user --client-name $user --config <(kubectl -n kube-system get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}') >/tmp/$user.conf
		kubectl --kubeconfig /tmp/$user.conf config set-cluster kubernetes --server "$(kubectl config view -o 'jsonpath={.clusters[0].cluster.server}')"
	done
}

# edit_api_server SED_SCRIPT returns once a new API server is ready.
edit_api_server() {
	local old
	old=$(pgrep --exact kube-apiserver)
	sed "$1" /etc/kubernetes/manifests/kube-apiserver.yaml >/tmp/manifest
	cat /tmp/manifest >/etc/kubernetes/manifests/kube-apiserver.yaml
	await 300 test ! -e "/proc/$old"
	await 600 kubectl get --raw /readyz
}

# add_egress_selector also has the API server dial pods and not Services, as RKE2's does.
add_egress_selector() {
	local pki=/etc/kubernetes/pki/egress
	mkdir $pki
	certificate_authority $pki/ca egress-ca
	certificate $pki/ca $pki/server /CN=supervisor IP:127.0.0.1
	certificate $pki/ca $pki/client /CN=system:apiserver
	cp egress.yaml $pki
	systemd-run --unit tunnel /opt/lab/addons/tunnel-amd64 $pki/ca.pem $pki/server.pem $pki/server-key.pem
	edit_api_server "/^    - kube-apiserver/a\\    - --egress-selector-config-file=$pki/egress.yaml\n    - --enable-aggregator-routing=true"
}

# add_idle_pods COUNT creates pods that no scheduler takes, in one namespace, over one connection.
add_idle_pods() {
	local pki=/etc/kubernetes/pki
	kubectl config view --raw -o 'jsonpath={.users[0].user.client-certificate-data}' | base64 -d >/tmp/admin.pem
	kubectl config view --raw -o 'jsonpath={.users[0].user.client-key-data}' | base64 -d >>/tmp/admin.pem
	curl --silent --show-error --fail --parallel --parallel-max 16 --cacert $pki/ca.crt --cert /tmp/admin.pem --json '{
		"metadata": {"generateName": "idle-"},
		"spec": {"schedulerName": "none", "automountServiceAccountToken": false, "containers": [{"name": "none", "image": "none"}]}
	}' "$(kubectl config view -o 'jsonpath={.clusters[0].cluster.server}')/api/v1/namespaces/cattle-system/pods?n=[1-$1]" >/dev/null
	prints "$1" jq .metadata.remainingItemCount <(kubectl get --raw '/api/v1/namespaces/cattle-system/pods?limit=1')
}

stop_kube_proxy() {
	kubectl -n kube-system delete daemonset kube-proxy
	await 60 eval '! pgrep --exact kube-proxy'
}

# A call by the API server that comes too early takes ten seconds to fail.
webhook_answers() {
	curl --silent --show-error --fail --insecure --max-time 1 "https://$(api -n cattle-system get service rancher-webhook -o 'jsonpath={.spec.clusterIP}')/healthz"
}

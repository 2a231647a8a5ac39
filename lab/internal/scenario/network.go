package scenario

import (
	"strings"

	"k8s-wizard/lab/internal/image"
)

var portInUse = Scenario{
	Name:    "port-in-use",
	Summary: "a leftover kubelet.service holds the port of RKE1's kubelet",
	Node:    image.RKE1,
	On:      rkeWorker,
	Fixes:   []string{"stop-leftover-unit"},
	stage: func(r *run) {
		r.do("start a unit that listens on 10250", "./break-kubelet-port")
		r.await("the kubelet says: address already in use", "container_logged kubelet '10250: bind: address already in use'")
	},
	exercise: func(r *run) {
		in := incident{symptom: "kubelet", cause: "port-in-use", state: "files; units"}
		broken := r.observe("files")
		in.diagnose(r)
		in.fix(r)
		r.check("the leftover is stopped and disabled", "unit_is kubelet inactive && ! systemctl is-enabled kubelet")
		r.await("the kubelet has its port", `bash -c "ss -ltnp sport = :10250 | grep kubelet"`)
		in.settle(r)
		in.undo(r, "the leftover is enabled as it was", broken)
	},
}

var httpProxy = Scenario{
	Name:    "http-proxy",
	Summary: "the kubelet's requests go to a dead proxy, and the operator suspects etcd",
	Node:    image.Kubeadm,
	Fixes:   []string{"extend-no-proxy"},
	stage: func(r *run) {
		r.do("give the kubelet a proxy", `printf '[Service]\nEnvironment="HTTPS_PROXY=http://ops:labonly42@127.0.0.1:3128" "NO_PROXY=localhost"\n' `+
			">/etc/systemd/system/kubelet.service.d/30-proxy.conf; systemctl daemon-reload; systemctl restart kubelet")
		r.await("the kubelet says: proxyconnect", "kubelet_logged 'proxyconnect tcp'")
	},
	exercise: func(r *run) {
		in := incident{symptom: "etcd", cause: "http-proxy-intercepts", state: "files; units"}
		broken := r.observe("files")
		in.diagnose(r)
		preview := r.wizard(in.fixArgs("--dry-run"), exitOK).Stdout
		r.expect("the preview hides the proxy's password", strings.Contains(preview, "127.0.0.1:3128") && !strings.Contains(preview, "labonly42"))
		in.fix(r)
		r.check("the kubelet keeps its proxy and exempts the server",
			`environ=/proc/$(pgrep --exact kubelet)/environ; grep -z labonly42 $environ && grep -zx NO_PROXY=localhost,10.0.2.15 $environ`)
		in.settle(r)
		in.undo(r, "the files are byte for byte the broken ones", broken)
	},
}

var firewallBlocks = Scenario{
	Name:    "firewall-blocks",
	Summary: "iptables rejects the worker's calls to its API server, and calls to its kubelet",
	Node:    image.RKE1,
	On:      rkeWorker,
	Fixes:   []string{"allow-ports"},
	stage: func(r *run) {
		r.do("add and save two rules", "./break-firewall")
		r.check("the API server cannot be reached", "refused 10.0.2.15:6443")
		r.check("nor can the kubelet, from the control plane", "! "+kubeletFromOtherHost)
	},
	exercise: func(r *run) {
		in := incident{symptom: "join", cause: "firewall-blocks-port", state: "files; iptables -S INPUT; iptables -S OUTPUT"}
		broken := r.observe(in.state)
		in.diagnose(r, "server-unreachable")
		in.fix(r)
		r.check("the API server answers on 127.0.0.1:6443", throughProxy)
		r.check("the control plane reaches the kubelet", kubeletFromOtherHost)
		r.check("other sources still do not", "refused 10.0.2.16:10250")
		r.check("the saved file holds both rules, and loads", "prints 2 grep -c node-wizard /etc/iptables/rules.v4 && iptables-restore --test /etc/iptables/rules.v4")
		in.settle(r)
		in.undo(r, "the rules and files are the broken ones", broken)
	},
}

const throughProxy = "api --server https://127.0.0.1:6443 get --raw /readyz"

const kubeletFromOtherHost = "on " + rkeNode + " 'socat -u /dev/null TCP:10.0.2.16:10250'"

var staleUpstream = Scenario{
	Name:    "stale-upstream",
	Summary: "nginx-proxy forwards to a control-plane address that is gone",
	Node:    image.RKE1,
	On:      rkeWorker,
	Fixes:   []string{"rewrite-upstreams"},
	stage: func(r *run) {
		r.do("change the upstream and reload nginx", `docker exec nginx-proxy sh -c 'sed -i s/10.0.2.15/10.0.2.99/ /etc/nginx/nginx.conf && kill -HUP 1'`)
		r.await("127.0.0.1:6443 leads nowhere", "fails_with 'EOF\\|reset by peer\\|imeout\\|deadline' "+throughProxy)
		r.await("nginx says where", "container_logged nginx-proxy 'upstream.*10.0.2.99:6443'")
	},
	exercise: func(r *run) {
		in := incident{symptom: "join", cause: "proxy-upstream-wrong", state: "files; docker exec nginx-proxy sha256sum /etc/nginx/nginx.conf; containers"}
		// The kubelet keeps the connection that it had, so pods would start.
		in.job = job{what: "the API server answers on 127.0.0.1:6443", script: throughProxy, atOnce: true}
		in.diagnose(r, "server-unreachable")
		in.fix(r)
		r.await(newPod.what, newPod.script)
		in.settle(r)
	},
}

var agentStopped = Scenario{
	Name:    "agent-stopped",
	Summary: "the container of Rancher's agent was stopped",
	Node:    image.RKE1,
	On:      rkeWorker,
	Fixes:   []string{"start-agent"},
	stage:   func(r *run) { r.do("start and stop a stand-in agent", "./start-agent; docker stop calm_wren") },
	exercise: func(r *run) {
		const status = "docker inspect --format '{{.State.Status}}' calm_wren"
		in := incident{symptom: "join", cause: "rancher-agent-disconnected", state: "files; containers"}
		in.job = job{what: "the agent runs", script: "prints running " + status, atOnce: true}
		broken := r.observe(status)
		in.diagnose(r)
		in.fix(r)
		in.settle(r)
		in.undo(r, "the agent is stopped again", broken)
	},
}

var agentAliased = Scenario{
	Name:    "agent-aliased",
	Summary: "Rancher's cluster agent cannot resolve a name that only the node's hosts file has",
	Node:    image.Kubeadm,
	Fixes:   []string{"alias-rancher"},
	stage: func(r *run) {
		r.do("start stand-ins for Rancher and its agent", "./start-cluster-agent")
		r.await("the agent says: Could not resolve host", "grep -rs 'Could not resolve host' /var/log/pods")
	},
	exercise: func(r *run) {
		const agent = "kubectl -n cattle-system get deployment cattle-cluster-agent -o json | jq .spec"
		in, broken := incident{symptom: "join", cause: "rancher-agent-disconnected", state: "files; " + agent}, r.observe(agent)
		in.job = job{what: "a pod of the agent reaches Rancher", script: "grep -rs '/ping is accessible' /var/log/pods"}
		in.diagnose(r)
		r.wizard(append(in.fixArgs("--yes", "--answer", "server-address=127.0.0.2"), confirmNode...), exitFault)
		r.unchanged("an address that is not Rancher's changed nothing", broken)
		in.apply(r, append(confirmNode, "--answer", "server-address=10.0.2.15")...)
		in.settle(r)
		in.undo(r, "the Deployment is as it was", broken, confirmNode...)
	},
}

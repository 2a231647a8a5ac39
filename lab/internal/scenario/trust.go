package scenario

import (
	"slices"
	"strings"

	"k8s-wizard/lab/internal/image"
)

const withTrust = ". ./trust.sh; "

var pastedJoin = Scenario{
	Name:    "join-command",
	Summary: "a pasted kubeadm join is tested against the real API server",
	Node:    image.Kubeadm,
	stage: func(r *run) {
		r.do("make a live token, and one that lasts a second", "kubeadm token create --print-join-command >/tmp/live; "+
			"kubeadm token create --ttl 1s --print-join-command >/tmp/expired")
		r.do("give the live one a wrong hash", `sed -E "s/sha256:[0-9a-f]+/sha256:$(sha256sum </etc/hostname | cut -c1-64)/" /tmp/live >/tmp/wrong-hash`)
		r.check("the live token has signed cluster-info", withTrust+"await 60 token_signed /tmp/live")
		r.check("the API server refuses the expired one", withTrust+"await 60 token_refused /tmp/expired")
	},
	exercise: func(r *run) {
		pasted := func(file string) []string {
			return []string{"diagnose", "--symptom", "join", "--answer", "join=@" + file}
		}
		before := r.observe("files; units")
		live := decode[report](r, pasted("/tmp/live"), exitOK)
		r.expect("the server and the token pass", slices.Contains(live.Checks, check{"join-command", "ok"}) && slices.Contains(live.Checks, check{"join-accepted", "ok"}))
		token := strings.TrimSpace(r.observe(withTrust + "token_in /tmp/live").output)
		r.expect("the output holds no token", !strings.Contains(r.lastCall, token))

		r.expect("token-invalid is the first finding", decode[report](r, pasted("/tmp/expired"), exitFault).rank("token-invalid") == 0)
		r.expect("ca-mismatch is the first finding", decode[report](r, pasted("/tmp/wrong-hash"), exitFault).rank("ca-mismatch") == 0)
		r.check("no session holds a token", withTrust+"token_unsaved /tmp/live && token_unsaved /tmp/expired")
		r.unchanged("the diagnoses changed nothing", before)
	},
}

var certExpired = Scenario{
	Name:    "cert-expired",
	Summary: "the API server's and the kubelet's certificates have expired",
	Node:    image.Kubeadm,
	Fixes:   []string{"renew-with-kubeadm"},
	stage: func(r *run) {
		r.do("let both certificates end", withTrust+"expire $pki/apiserver.{crt,key}; expire /var/lib/kubelet/pki/kubelet-client-current.pem{,}; sleep 2; systemctl restart kubelet")
		r.await("the kubelet refuses its own", "kubelet_logged 'client certificate.* is expired'")
		r.await("kubectl refuses the API server's", "fails_with 'certificate has expired' kubectl get nodes")
	},
	exercise: func(r *run) {
		const files = "tree /etc/kubernetes; sha256sum /var/lib/kubelet/pki/kubelet-client-current.pem"
		in := incident{symptom: "join", cause: "cert-expired", state: files}
		confirm := []string{"--confirm", strings.TrimSpace(r.observe("hostname").output)}
		broken := r.observe(files)

		in.diagnose(r)
		r.wizard(in.fixArgs("--yes"), exitFault)
		r.unchanged("without the node's name, nothing changed", broken)
		in.apply(r, confirm...)
		r.check("the API server's certificate lasts 300 days more", "openssl x509 -in /etc/kubernetes/pki/apiserver.crt -checkend 25920000")
		in.settle(r)

		in.undo(r, "the files are byte for byte the expired ones", broken, confirm...)
	},
}

var dnsFailure = Scenario{
	Name:    "dns-failure",
	Summary: "the kubelet dials the API server by a name that does not resolve",
	Node:    image.Kubeadm,
	Fixes:   []string{"add-server-to-hosts"},
	stage: func(r *run) {
		// kubeadm puts this name into every API server's certificate.
		r.do("name the server in kubelet.conf", `sed -i "s|https://$node_ip:|https://kubernetes.default.svc:|" /etc/kubernetes/kubelet.conf; systemctl restart kubelet`)
		r.await("the kubelet cannot look it up", "kubelet_logged 'lookup kubernetes.default.svc'")
	},
	exercise: func(r *run) {
		in := incident{symptom: "join", cause: "dns-failure", state: "files; units"}
		broken := r.observe("files")

		in.diagnose(r)
		r.wizard(in.fixArgs("--yes", "--answer", "server-address=127.0.0.1.1"), exitFault)
		r.unchanged("a malformed address changed nothing", broken)
		in.apply(r, "--answer", "server-address=10.0.2.15")
		r.check("the name resolves", "getent hosts kubernetes.default.svc")
		in.settle(r)

		in.undo(r, "/etc is byte for byte as it was", broken)
	},
}

var clockSkew = Scenario{
	Name:    "clock-skew",
	Summary: "the clock is set to before the cluster's certificates",
	Node:    image.VMKubeadm,
	stage: func(r *run) {
		r.do("set the clock back", `date --set "$(openssl x509 -in /etc/kubernetes/pki/ca.crt -noout -startdate | cut -d= -f2) 1 day ago"`)
		r.await("kubectl refuses the API server's certificate", "fails_with 'not yet valid' kubectl get nodes")
	},
	exercise: func(r *run) {
		rep := incident{symptom: "join", cause: "clock-skew", state: "files"}.diagnose(r)
		r.expect("no certificate is called expired", rep.rank("cert-expired") < 0)
	},
}

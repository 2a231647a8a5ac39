package scenario

import (
	"slices"

	"k8s-wizard/lab/internal/image"
)

var webhookDeadlock = Scenario{
	Name:    "webhook-deadlock",
	Summary: "the webhook checks every new pod, and its own is deleted",
	Node:    image.Kubeadm,
	Fixes:   []string{"break-deadlock", "restore-policy"},
	stage: func(r *run) {
		r.do("have it check pods, and delete its own", "add_webhooks pods pods rancher-webhook; kubectl -n cattle-system delete pod --all")
		r.await("no new one can be created", "prints ReplicaFailure kubectl -n cattle-system get replicaset -o 'jsonpath={.items[0].status.conditions[0].type}'")
		r.await("the webhook is what refuses it", "webhook_refused_a_pod")
	},
	exercise: func(r *run) {
		in, enforced := webhookIncident("webhook-deadlock"), r.observe("webhook_entries")
		in.diagnose(r, "webhook-no-endpoints").failsAt(r, "endpoints")
		in.fix(r)
		r.check("a pod is admitted", "kubectl run probe --image none --dry-run=server")
		r.unchanged("every policy is as it was", enforced)

		r.do("delete its pod again", "kubectl -n cattle-system delete pod --all")
		r.do("kill the wizard once it has relaxed the webhook", "systemctl stop kubelet; "+r.command(in.fixArgs("--yes")...)+
			" &>/dev/null & await 120 prints Ignore kubectl get validatingwebhookconfiguration pods -o 'jsonpath={.webhooks[0].failurePolicy}'; kill -KILL $!; systemctl start kubelet")
		r.await("the pod comes up", "admission_works")
		putPolicyBack(r, enforced)
	},
}

var webhookPending = Scenario{
	Name:    "webhook-last-resort",
	Summary: "the webhook's pod cannot be scheduled, and the operator relaxes the policy",
	Node:    image.Kubeadm134,
	Fixes:   []string{"relax-policy", "restore-policy"},
	stage: func(r *run) {
		r.do("cordon the node, and delete the pod", `kubectl cordon "$(hostname)"; kubectl -n cattle-system delete pod --all`)
		r.await("the new one is pending", "webhook_pod_shows Unschedulable")
	},
	exercise: func(r *run) {
		in, enforced := webhookIncident("webhook-no-endpoints"), r.observe("webhook_entries")
		in.diagnose(r).failsAt(r, "endpoints")
		in.job.partly = true
		in.apply(r, "--remedy", "relax-policy")
		r.do("uncordon the node", `kubectl uncordon "$(hostname)"`)
		r.await("the pod is ready", "webhook_has_endpoint")
		putPolicyBack(r, enforced)
	},
}

func putPolicyBack(r *run, enforced observation) {
	const left = "webhook-left-relaxed"
	rep := decode[report](r, []string{"diagnose", "--symptom", "etcd"}, exitOK)
	r.expect("another flow reports the relaxation", slices.ContainsFunc(rep.Warnings, func(f finding) bool { return f.Cause == left }))
	r.repairWith(job{what: "every webhook is enforced", script: "! webhook_entries | grep Ignore", atOnce: true}, "fix", left, "--yes")
	r.unchanged("every policy is back", enforced)
	r.check(admission.what, admission.script)
}

var webhookCertExpired = Scenario{
	Name:    "webhook-cert-expired",
	Summary: "rancher-webhook serves an expired certificate, and checks Secrets",
	Node:    image.Kubeadm134,
	Fixes:   []string{"renew-webhook-certificate"},
	stage: func(r *run) {
		r.do("store a certificate that ends at once", "cd $webhook_files; openssl x509 -in server.pem -x509toreq -key server-key.pem -copy_extensions copy | "+
			"openssl x509 -req -copy_extensions copy -CA ca.pem -CAkey ca-key.pem -days 0 -out /tmp/ended.pem; "+
			`rebuild_webhook "patch secret cattle-webhook-tls -p {\"data\":{\"tls.crt\":\"$(base64 -w0 /tmp/ended.pem)\"}}"`)
		r.do("have it check Secrets", "add_webhooks secrets secrets rancher-webhook")
		r.await("admission fails", "admission_fails 'certificate has expired'")
	},
	exercise: func(r *run) {
		in, enforced, expired := webhookIncident("webhook-cert-expired"), r.observe("webhook_entries"), r.observe("webhook_certificate")
		in.diagnose(r).failsAt(r, "tls")
		in.fix(r)
		r.check("the Secret holds one that lasts", "webhook_certificate | openssl x509 -checkend 86400")
		r.unchanged("no configuration was deleted, and every policy is back", enforced)
		in.undo(r, "the Secret holds the old one", expired)
	},
}

var webhookCAMismatch = Scenario{
	Name:    "webhook-ca-mismatch",
	Summary: "one configuration has another CA's caBundle",
	Node:    image.Kubeadm,
	Fixes:   []string{"correct-ca-bundle"},
	stage: func(r *run) {
		r.do("give it the cluster's CA", `kubectl patch validatingwebhookconfiguration rancher.cattle.io --type json -p `+
			`"[{\"op\": \"replace\", \"path\": \"/webhooks/0/clientConfig/caBundle\", \"value\": \"$(base64 -w0 /etc/kubernetes/pki/ca.crt)\"}]"`)
		r.await("admission fails", "admission_fails 'unknown authority'")
	},
	exercise: func(r *run) {
		in, broken := webhookIncident("webhook-ca-mismatch"), r.observe("webhook_entries")
		in.diagnose(r).failsAt(r, "tls")
		in.fix(r)
		in.undo(r, "the caBundle is the wrong one again", broken)
	},
}

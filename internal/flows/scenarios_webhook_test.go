package flows_test

import (
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

func webhookScenarios(all map[flows.CauseID]coverage) {
	pasted := nodetest.WebhookError(proxyFailure)
	all[flows.WebhookServiceMissing] = coverage{fires: []scenario{
		{"deleted", withWebhook(func(n *nodetest.Node, _ *nodetest.Webhook) { n.API.Delete(nodetest.WebhookServicePath) }), "", "fault; confirmed webhook-service-missing"},
		{"wrong port", hooked(func(w *nodetest.Webhook) {
			w.Configure(func(h *admissionv1.ValidatingWebhook) { h.ClientConfig.Service.Port = new(int32(8443)) })
		}), "", "fault; confirmed webhook-service-missing"},
	}, nearMisses: []scenario{
		{"fails open", withWebhook(func(n *nodetest.Node, w *nodetest.Webhook) { failOpen(w); n.API.Delete(nodetest.WebhookServicePath) }), "",
			"healthy; warning webhook-service-missing"},
		{"called by URL", hooked(byURL), "", "healthy"},
	}}
	all[flows.WebhookNoEndpoints] = coverage{fires: []scenario{
		{"scaled to zero", hooked(func(w *nodetest.Webhook) { w.Scale(0) }), "", "fault; confirmed webhook-no-endpoints"},
		{"a conversion webhook's", withWebhook(func(n *nodetest.Node, w *nodetest.Webhook) { converting(n); w.Scale(0) }), "", "fault; confirmed webhook-no-endpoints"},
		{"image cannot be pulled", hooked(func(w *nodetest.Webhook) { w.Wait("ImagePullBackOff") }), "", "fault; confirmed webhook-no-endpoints"},
	}, nearMisses: []scenario{
		{"fails open", hooked(func(w *nodetest.Webhook) { failOpen(w); w.Scale(0) }), "", "healthy; warning webhook-no-endpoints"},
		{"Endpoints, and no slices", hooked((*nodetest.Webhook).OnlyEndpoints), "", "healthy"},
		{"a denial is pasted", hooked(func(*nodetest.Webhook) {}), `admission webhook "check.gate.example" denied the request: no owner label`, "healthy"},
		{"an ExternalName", withWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
			w.Scale(0)
			w.FailCalls("")
			n.API.Put(nodetest.WebhookServicePath, &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName}})
		}), "", "healthy"},
	}}
	pruned := func(count int32, ago time.Duration, ready corev1.ConditionStatus) builder {
		return hooked(func(w *nodetest.Webhook) { w.RestartedUnrecorded(count, ago, ready, nil) })
	}
	all[flows.WebhookBackendDown] = coverage{fires: []scenario{
		{"ready, and refusing", hooked((*nodetest.Webhook).Refuse), pasted,
			"fault; confirmed webhook-backend-down; likely webhook-proxy-dial-failed from webhook-backend-down"},
		{"crashing", hooked(func(w *nodetest.Webhook) { w.Wait("CrashLoopBackOff") }), "",
			"fault; confirmed webhook-backend-down; confirmed webhook-no-endpoints from webhook-backend-down"},
		{"between two crashes, with its dead container pruned", pruned(4, time.Second, corev1.ConditionFalse), "",
			"fault; confirmed webhook-backend-down; confirmed webhook-no-endpoints from webhook-backend-down"},
		{"frozen", muted(false), "", "fault; confirmed webhook-backend-down"},
		{"shakes hands, and hangs", hooked(func(w *nodetest.Webhook) { w.FailCalls("context deadline exceeded") }), "", "fault; likely webhook-backend-down"},
		{"behind an egress selector", tunnelled(itself, (*nodetest.Webhook).Refuse), "",
			"fault; confirmed webhook-backend-down; likely webhook-proxy-dial-failed from webhook-backend-down"},
		{"called by URL", hooked(func(w *nodetest.Webhook) { byURL(w); w.Pod.Stop(); w.FailCalls("connection refused") }), "", "fault; confirmed webhook-backend-down"},
	}, nearMisses: []scenario{
		{"starting for the first time", pruned(0, time.Second, corev1.ConditionFalse), "", "fault; confirmed webhook-no-endpoints"},
		{"the API server reaches it", hooked(func(w *nodetest.Webhook) { w.Pod.Stop() }), "", "healthy"},
	}}
	all[flows.WebhookUnreachable] = coverage{fires: []scenario{
		{"packets dropped", blackholed("context deadline exceeded"), "", "fault; confirmed webhook-unreachable"},
		{"large packets dropped", muted(true), "", "fault; confirmed webhook-unreachable"},
		{"only the Service's address", serviceStalls("off"), "", "fault; confirmed webhook-unreachable"},
		{"this node's firewall refuses", withWebhook(podPortRejected), "", "fault; confirmed firewall-blocks-port; confirmed webhook-unreachable from firewall-blocks-port"},
	}, nearMisses: []scenario{
		{"the API server has a tunnel", blackholed(""), "", "healthy"},
		{"the egress selector has one", withWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
			w.SetEndpoint("203.0.113.9:9443")
			useEgress(n, func(string) string { return w.Pod.Addr })
		}), "", "healthy"},
	}}
	restarted := func(reason string, ago time.Duration) builder {
		return hooked(func(w *nodetest.Webhook) { w.Restarted(6, reason, ago) })
	}
	all[flows.WebhookFlapping] = coverage{fires: []scenario{
		{"restarts, and a failed call", restarted("OOMKilled", time.Minute), pasted,
			"fault; likely webhook-flapping; likely webhook-proxy-dial-failed from webhook-flapping"},
		{"its dead container is pruned", pruned(6, time.Minute, corev1.ConditionTrue), pasted,
			"fault; likely webhook-flapping; likely webhook-proxy-dial-failed from webhook-flapping"},
		{"its container vanished", hooked(func(w *nodetest.Webhook) {
			w.RestartedUnrecorded(6, time.Minute, corev1.ConditionTrue, &corev1.ContainerStateTerminated{Reason: "ContainerStatusUnknown", ExitCode: 137})
		}), pasted, "fault; likely webhook-flapping; likely webhook-proxy-dial-failed from webhook-flapping"},
	}, nearMisses: []scenario{
		{"restarts last week, and pruned since", pruned(6, 170*time.Hour, corev1.ConditionTrue), "", "healthy"},
		{"restarts alone", restarted("OOMKilled", time.Minute), "", "healthy; warning webhook-flapping"},
		{"restarts, and another Service's failed call", restarted("OOMKilled", time.Minute),
			strings.ReplaceAll(pasted, "gate.policy.svc", "gatekeeper.other.svc"), "other-host; likely webhook-proxy-dial-failed elsewhere; warning webhook-flapping"},
		{"restarts last week", restarted("OOMKilled", 170*time.Hour), "", "healthy"},
		{"a reboot", restarted("Unknown", time.Minute), "", "healthy"},
	}}
	all[flows.WebhookProxyDialFailed] = coverage{fires: []scenario{
		{"only the supervisor cannot dial", hooked(func(w *nodetest.Webhook) { w.FailCalls(proxyFailure) }), pasted, "fault; likely webhook-proxy-dial-failed"},
		{"its tunnel is down", tunnelled(nowhere, func(w *nodetest.Webhook) { w.FailCalls(proxyFailure) }), "", "fault; confirmed webhook-proxy-dial-failed"},
		{"k3s's tunnel is down", with(nodetest.K3sServer, func(n *nodetest.Node) {
			n.AddEgress(nowhere)
			n.AddWebhook().FailCalls(proxyFailure)
		}), "", "fault; confirmed webhook-proxy-dial-failed"},
		{"pasted on a worker", nodetest.RKE2Agent, pasted, "other-host; likely webhook-proxy-dial-failed elsewhere"},
	}, nearMisses: []scenario{
		{"once, while Rancher started", with(nodetest.RancherServer, func(n *nodetest.Node) { n.Docker.Log("rancher", time.Minute, pasted) }), "",
			"no-kubernetes; warning webhook-proxy-dial-failed"},
		{"it has recovered", hooked(func(*nodetest.Webhook) {}), pasted, "healthy; resolved webhook-proxy-dial-failed"},
		{"a working selector", tunnelled(itself, func(*nodetest.Webhook) {}), "", "healthy"},
	}}
	all[flows.VXLANChecksumOffload] = coverage{fires: []scenario{
		{"the Service stalls", serviceStalls("on"), "", "fault; likely vxlan-checksum-offload; confirmed webhook-unreachable from vxlan-checksum-offload"},
	}, nearMisses: []scenario{
		{"offload is off", serviceStalls("off"), "", "fault; confirmed webhook-unreachable"},
		{"the API server dials pods", with(serviceStalls("on"), func(n *nodetest.Node) { n.RunAPIServer("--enable-aggregator-routing=true") }), "", "fault; likely webhook-backend-down"},
	}}
	ownRefusal, overQuota := nodetest.WebhookError("no endpoints available"), "exceeded quota: pods"
	refused := func(condition, event string, eventAge time.Duration) builder {
		return hooked(func(w *nodetest.Webhook) { deadlocked(w); w.RefusedTwice(condition, event, eventAge) })
	}
	all[flows.WebhookDeadlock] = coverage{fires: []scenario{
		{"another refusal came first", refused(overQuota, ownRefusal, time.Minute), "",
			"fault; confirmed webhook-deadlock; confirmed webhook-no-endpoints from webhook-deadlock"},
		{"an event is left from an earlier failure", refused(ownRefusal, overQuota, 15*time.Minute), "",
			"fault; confirmed webhook-deadlock; confirmed webhook-no-endpoints from webhook-deadlock"},
		{"its pod is refused", hooked(deadlocked), "", "fault; confirmed webhook-deadlock; confirmed webhook-no-endpoints from webhook-deadlock"},
		{"its pod cannot write its Secret", hooked(func(w *nodetest.Webhook) { w.Crash("Error", ownRefusal) }), "",
			"fault; confirmed webhook-deadlock; confirmed webhook-backend-down from webhook-deadlock; confirmed webhook-no-endpoints from webhook-backend-down"},
	}, nearMisses: []scenario{
		{"another refusal has taken over", refused(ownRefusal, overQuota, time.Minute), "", "fault; confirmed webhook-no-endpoints"},
		{"no pod is wanted", hooked(func(w *nodetest.Webhook) { gatesPods(w); w.Scale(0) }), "", "fault; confirmed webhook-no-endpoints"},
		{"its pod exists", hooked(func(w *nodetest.Webhook) { gatesPods(w); w.Wait("ImagePullBackOff") }), "", "fault; confirmed webhook-no-endpoints"},
	}}
	all[flows.WebhookCertExpired] = coverage{fires: []scenario{
		{"expired", hooked((*nodetest.Webhook).Expire), "", "fault; confirmed webhook-cert-expired"},
	}, nearMisses: []scenario{
		{"an hour is left", hooked(func(w *nodetest.Webhook) { w.StoreCertificate(time.Hour); w.Scale(1) }), "", "healthy"},
		{"fails open", hooked(func(w *nodetest.Webhook) { failOpen(w); w.Expire() }), "", "healthy; warning webhook-cert-expired"},
	}}
	all[flows.WebhookCAMismatch] = coverage{fires: []scenario{
		{"another CA", hooked((*nodetest.Webhook).Distrust), "", "fault; confirmed webhook-ca-mismatch"},
		{"another name", hooked(func(w *nodetest.Webhook) {
			w.StoreCertificate(year, "other.policy.svc")
			w.Scale(1)
			w.FailCalls("x509: certificate is valid for other.policy.svc")
		}), "", "fault; confirmed webhook-ca-mismatch"},
	}, nearMisses: []scenario{
		{"the API server takes it all the same", hooked(func(w *nodetest.Webhook) { w.Distrust(); w.FailCalls("") }), "", "healthy"},
	}}
	all[flows.WebhookLeftRelaxed] = coverage{onlyWarns: true, fires: []scenario{
		{"by a fix", withWebhook(func(n *nodetest.Node, w *nodetest.Webhook) { failOpen(w); markRelaxed(n, w) }), "", "healthy; warning webhook-left-relaxed"},
	}, nearMisses: []scenario{
		{"by its owner", hooked(failOpen), "", "healthy"},
		{"its pod has put it back", withWebhook(markRelaxed), "", "healthy"},
	}}
	all[flows.APIServiceUnavailable] = coverage{fires: []scenario{
		{"scaled to zero", withWebhook(func(n *nodetest.Node, w *nodetest.Webhook) { aggregating(n); w.Scale(0) }), "", "fault; confirmed apiservice-unavailable"},
	}, nearMisses: []scenario{
		{"it answers", withWebhook(func(n *nodetest.Node, _ *nodetest.Webhook) { aggregating(n) }), "", "healthy"},
	}}
}

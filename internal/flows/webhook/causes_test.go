package webhook_test

import (
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/webhook"
	"k8s-wizard/internal/nodetest"
)

var _ = suite.Add(func(all flowtest.Scenarios) {
	pasted := nodetest.WebhookError(flowtest.ProxyFailure)
	all[webhook.WebhookServiceMissing] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"deleted", flowtest.WithWebhook(func(n *nodetest.Node, _ *nodetest.Webhook) {
				n.API.Delete(nodetest.WebhookServicePath)
			}), "", "fault; confirmed webhook-service-missing",
		},
		{"wrong port", flowtest.Hooked(func(w *nodetest.Webhook) {
			w.Configure(func(h *admissionv1.ValidatingWebhook) { h.ClientConfig.Service.Port = new(int32(8443)) })
		}), "", "fault; confirmed webhook-service-missing"},
	}, NearMisses: []flowtest.Scenario{
		{"fails open", flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
			failOpen(w)
			n.API.Delete(nodetest.WebhookServicePath)
		}), "",
			"healthy; warning webhook-service-missing"},
		{"called by URL", flowtest.Hooked(byURL), "", "healthy"},
	}}
	all[ids.WebhookNoEndpoints] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"scaled to zero", flowtest.Hooked(func(w *nodetest.Webhook) { w.Scale(0) }),
			"", "fault; confirmed webhook-no-endpoints",
		},
		{
			"a conversion webhook's",
			flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) { converting(n); w.Scale(0) }),
			"", "fault; confirmed webhook-no-endpoints",
		},
		{
			"image cannot be pulled", flowtest.Hooked(func(w *nodetest.Webhook) { w.Wait("ImagePullBackOff") }),
			"", "fault; confirmed webhook-no-endpoints",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"fails open", flowtest.Hooked(func(w *nodetest.Webhook) { failOpen(w); w.Scale(0) }),
			"", "healthy; warning webhook-no-endpoints",
		},
		{"Endpoints, and no slices", flowtest.Hooked((*nodetest.Webhook).OnlyEndpoints), "", "healthy"},
		{
			"a denial is pasted", flowtest.Hooked(func(*nodetest.Webhook) {}),
			`admission webhook "check.gate.example" denied the request: no owner label`, "healthy",
		},
		{"an ExternalName", flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
			w.Scale(0)
			w.FailCalls("")
			n.API.Put(nodetest.WebhookServicePath, &corev1.Service{
				Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName},
			})
		}), "", "healthy"},
	}}
	pruned := func(count int32, ago time.Duration, ready corev1.ConditionStatus) flowtest.Builder {
		return flowtest.Hooked(func(w *nodetest.Webhook) { w.RestartedUnrecorded(count, ago, ready, nil) })
	}
	all[ids.WebhookBackendDown] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"ready, and refusing", flowtest.Hooked((*nodetest.Webhook).Refuse), pasted,
			"fault; confirmed webhook-backend-down; likely webhook-proxy-dial-failed from webhook-backend-down"},
		{"crashing", flowtest.Hooked(func(w *nodetest.Webhook) { w.Wait("CrashLoopBackOff") }), "",
			"fault; confirmed webhook-backend-down; confirmed webhook-no-endpoints from webhook-backend-down"},
		{"between two crashes, with its dead container pruned", pruned(4, time.Second, corev1.ConditionFalse), "",
			"fault; confirmed webhook-backend-down; confirmed webhook-no-endpoints from webhook-backend-down"},
		{"frozen", muted(false), "", "fault; confirmed webhook-backend-down"},
		{
			"shakes hands, and hangs",
			flowtest.Hooked(func(w *nodetest.Webhook) { w.FailCalls("context deadline exceeded") }),
			"", "fault; likely webhook-backend-down",
		},
		{"behind an egress selector", tunnelled(itself, (*nodetest.Webhook).Refuse), "",
			"fault; confirmed webhook-backend-down; likely webhook-proxy-dial-failed from webhook-backend-down"},
		{
			"called by URL", flowtest.Hooked(func(w *nodetest.Webhook) {
				byURL(w)
				w.Pod.Stop()
				w.FailCalls("connection refused")
			}), "", "fault; confirmed webhook-backend-down",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"starting for the first time", pruned(0, time.Second, corev1.ConditionFalse),
			"", "fault; confirmed webhook-no-endpoints",
		},
		{"the API server reaches it", flowtest.Hooked(func(w *nodetest.Webhook) { w.Pod.Stop() }), "", "healthy"},
	}}
	all[ids.WebhookUnreachable] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"packets dropped", blackholed("context deadline exceeded"), "", "fault; confirmed webhook-unreachable"},
		{"large packets dropped", muted(true), "", "fault; confirmed webhook-unreachable"},
		{"only the Service's address", serviceStalls("off"), "", "fault; confirmed webhook-unreachable"},
		{
			"this node's firewall refuses", flowtest.WithWebhook(podPortRejected),
			"", "fault; confirmed firewall-blocks-port; confirmed webhook-unreachable from firewall-blocks-port",
		},
	}, NearMisses: []flowtest.Scenario{
		{"the API server has a tunnel", blackholed(""), "", "healthy"},
		{"the egress selector has one", flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
			w.SetEndpoint("203.0.113.9:9443")
			useEgress(n, func(string) string { return w.Pod.Addr })
		}), "", "healthy"},
	}}
	restarted := func(reason string, ago time.Duration) flowtest.Builder {
		return flowtest.Hooked(func(w *nodetest.Webhook) { w.Restarted(6, reason, ago) })
	}
	all[webhook.WebhookFlapping] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"restarts, and a failed call", restarted("OOMKilled", time.Minute), pasted,
			"fault; likely webhook-flapping; likely webhook-proxy-dial-failed from webhook-flapping"},
		{"its dead container is pruned", pruned(6, time.Minute, corev1.ConditionTrue), pasted,
			"fault; likely webhook-flapping; likely webhook-proxy-dial-failed from webhook-flapping"},
		{"its container vanished", flowtest.Hooked(func(w *nodetest.Webhook) {
			w.RestartedUnrecorded(6, time.Minute, corev1.ConditionTrue, &corev1.ContainerStateTerminated{
				Reason: "ContainerStatusUnknown", ExitCode: 137,
			})
		}), pasted, "fault; likely webhook-flapping; likely webhook-proxy-dial-failed from webhook-flapping"},
	}, NearMisses: []flowtest.Scenario{
		{"restarts last week, and pruned since", pruned(6, 170*time.Hour, corev1.ConditionTrue), "", "healthy"},
		{"restarts alone", restarted("OOMKilled", time.Minute), "", "healthy; warning webhook-flapping"},
		{"restarts, and another Service's failed call", restarted("OOMKilled", time.Minute),
			strings.ReplaceAll(pasted, "gate.policy.svc", "gatekeeper.other.svc"),
			"other-host; likely webhook-proxy-dial-failed elsewhere; warning webhook-flapping"},
		{"restarts last week", restarted("OOMKilled", 170*time.Hour), "", "healthy"},
		{"a reboot", restarted("Unknown", time.Minute), "", "healthy"},
	}}
	all[ids.WebhookProxyDialFailed] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"only the supervisor cannot dial",
			flowtest.Hooked(func(w *nodetest.Webhook) { w.FailCalls(flowtest.ProxyFailure) }),
			pasted, "fault; likely webhook-proxy-dial-failed",
		},
		{
			"its tunnel is down", tunnelled(nowhere, func(w *nodetest.Webhook) { w.FailCalls(flowtest.ProxyFailure) }),
			"", "fault; confirmed webhook-proxy-dial-failed",
		},
		{"k3s's tunnel is down", flowtest.With(nodetest.K3sServer, func(n *nodetest.Node) {
			n.AddEgress(nowhere)
			n.AddWebhook().FailCalls(flowtest.ProxyFailure)
		}), "", "fault; confirmed webhook-proxy-dial-failed"},
		{"pasted on a worker", nodetest.RKE2Agent, pasted, "other-host; likely webhook-proxy-dial-failed elsewhere"},
	}, NearMisses: []flowtest.Scenario{
		{"once, while Rancher started", flowtest.With(nodetest.RancherServer, func(n *nodetest.Node) {
			n.Docker.Log("rancher", time.Minute, pasted)
		}), "",
			"no-kubernetes; warning webhook-proxy-dial-failed"},
		{
			"it has recovered", flowtest.Hooked(func(*nodetest.Webhook) {}),
			pasted, "healthy; resolved webhook-proxy-dial-failed",
		},
		{"a working selector", tunnelled(itself, func(*nodetest.Webhook) {}), "", "healthy"},
	}}
	all[webhook.VXLANChecksumOffload] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"the Service stalls", serviceStalls("on"), "",
			"fault; likely vxlan-checksum-offload; confirmed webhook-unreachable from vxlan-checksum-offload",
		},
	}, NearMisses: []flowtest.Scenario{
		{"offload is off", serviceStalls("off"), "", "fault; confirmed webhook-unreachable"},
		{
			"the API server dials pods",
			flowtest.With(serviceStalls("on"), func(n *nodetest.Node) {
				n.RunAPIServer("--enable-aggregator-routing=true")
			}), "", "fault; likely webhook-backend-down",
		},
	}}
	ownRefusal, overQuota := nodetest.WebhookError("no endpoints available"), "exceeded quota: pods"
	refused := func(condition, event string, eventAge time.Duration) flowtest.Builder {
		return flowtest.Hooked(func(w *nodetest.Webhook) { deadlocked(w); w.RefusedTwice(condition, event, eventAge) })
	}
	all[webhook.WebhookDeadlock] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"another refusal came first", refused(overQuota, ownRefusal, time.Minute), "",
			"fault; confirmed webhook-deadlock; confirmed webhook-no-endpoints from webhook-deadlock"},
		{"an event is left from an earlier failure", refused(ownRefusal, overQuota, 15*time.Minute), "",
			"fault; confirmed webhook-deadlock; confirmed webhook-no-endpoints from webhook-deadlock"},
		{
			"its pod is refused", flowtest.Hooked(deadlocked),
			"", "fault; confirmed webhook-deadlock; confirmed webhook-no-endpoints from webhook-deadlock",
		},
		{"its pod cannot write its Secret", flowtest.Hooked(func(w *nodetest.Webhook) {
			w.Crash("Error", ownRefusal)
		}), "",
			"fault; confirmed webhook-deadlock; confirmed webhook-backend-down from webhook-deadlock; confirmed webhook-no-endpoints from webhook-backend-down"},
	}, NearMisses: []flowtest.Scenario{
		{
			"another refusal has taken over", refused(ownRefusal, overQuota, time.Minute),
			"", "fault; confirmed webhook-no-endpoints",
		},
		{
			"no pod is wanted", flowtest.Hooked(func(w *nodetest.Webhook) { flowtest.GatesPods(w); w.Scale(0) }),
			"", "fault; confirmed webhook-no-endpoints",
		},
		{
			"its pod exists", flowtest.Hooked(func(w *nodetest.Webhook) {
				flowtest.GatesPods(w)
				w.Wait("ImagePullBackOff")
			}), "", "fault; confirmed webhook-no-endpoints",
		},
	}}
	all[ids.WebhookCertExpired] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"expired", flowtest.Hooked((*nodetest.Webhook).Expire), "", "fault; confirmed webhook-cert-expired"},
	}, NearMisses: []flowtest.Scenario{
		{
			"an hour is left", flowtest.Hooked(func(w *nodetest.Webhook) { w.StoreCertificate(time.Hour); w.Scale(1) }),
			"", "healthy",
		},
		{
			"fails open", flowtest.Hooked(func(w *nodetest.Webhook) { failOpen(w); w.Expire() }),
			"", "healthy; warning webhook-cert-expired",
		},
	}}
	all[webhook.WebhookCAMismatch] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"another CA", flowtest.Hooked((*nodetest.Webhook).Distrust), "", "fault; confirmed webhook-ca-mismatch"},
		{"another name", flowtest.Hooked(func(w *nodetest.Webhook) {
			w.StoreCertificate(flowtest.Year, "other.policy.svc")
			w.Scale(1)
			w.FailCalls("x509: certificate is valid for other.policy.svc")
		}), "", "fault; confirmed webhook-ca-mismatch"},
	}, NearMisses: []flowtest.Scenario{
		{
			"the API server takes it all the same",
			flowtest.Hooked(func(w *nodetest.Webhook) { w.Distrust(); w.FailCalls("") }), "", "healthy",
		},
	}}
	all[ids.WebhookLeftRelaxed] = flowtest.Coverage{OnlyWarns: true, Fires: []flowtest.Scenario{
		{
			"by a fix", flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
				failOpen(w)
				markRelaxed(n, w)
			}), "", "healthy; warning webhook-left-relaxed",
		},
	}, NearMisses: []flowtest.Scenario{
		{"by its owner", flowtest.Hooked(failOpen), "", "healthy"},
		{"its pod has put it back", flowtest.WithWebhook(markRelaxed), "", "healthy"},
	}}
	all[ids.APIServiceUnavailable] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"scaled to zero", flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
				aggregating(n)
				w.Scale(0)
			}), "", "fault; confirmed apiservice-unavailable",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"it answers", flowtest.WithWebhook(func(n *nodetest.Node, _ *nodetest.Webhook) { aggregating(n) }),
			"", "healthy",
		},
	}}
})

var _ = suite.AddStages(map[string]flowtest.Stage{
	"raise-limit": {
		Build: flowtest.Hooked(func(w *nodetest.Webhook) { w.Crash("OOMKilled", "loading") }),
	},
	"reload-certificate": {
		Build: flowtest.Hooked(func(w *nodetest.Webhook) { w.Expire(); w.StoreCertificate(flowtest.Year) }),
	},
	"renew-webhook-certificate": {Build: flowtest.Hooked(func(w *nodetest.Webhook) { w.PlayRancher(); w.Expire() })},
	"reschedule-pod":            {Build: stranded(corev1.ConditionUnknown, "", time.Hour)},
})

package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

var (
	listWebhooks = []string{"kubectl", "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"}
	listPods     = []string{"kubectl", "get", "pods", "-A", "-o", "wide"}

	scalingUp         = onBackend("scale-up", scaleUp)
	rescheduling      = onBackend("reschedule-pod", reschedulePod)
	replacingPod      = onBackend("replace-pod", replacePod)
	raisingLimit      = onBackend("raise-limit", raiseLimit)
	reloading         = onBackend("reload-certificate", reloadCertificate)
	correctingBundle  = onBackend("correct-ca-bundle", correctBundle)
	removingLeftEntry = onBackend("remove-entry", removeEntry)
)

const WebhookServiceMissing CauseID = "webhook-service-missing"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookServiceMissing,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       serviceCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Remedies:    []Remedy{removingLeftEntry},
	Signatures:  webhookServiceMissingLines,
	Inspect:     listWebhooks,
	Guide: func(_ Env, f Finding) []Instruction {
		steps := []Instruction{advise(msg.New("guide.webhook-reinstall"), inNamespace(f, "get", "service,deployment")...)}
		if backendOf(f) != nil && slices.ContainsFunc(backendOf(f).all, func(h facts.Webhook) bool { return h.Conversion }) {
			steps = append(steps, advise(msg.New("guide.keep-crd")))
		} else if f.Target == "cattle-system/rancher-webhook" {
			steps = append(steps, advise(msg.New("guide.rancher-reinstalls"), "kubectl", "-n", "cattle-system", "get", "apps.catalog.cattle.io", "rancher-webhook"))
		}
		return append(steps, advise(msg.New("guide.webhook-keep")))
	},
})

var webhookServiceMissingLines = lines{
	webhookCall(proves("webhook-no-service", `: service "`).with(`" not found`)),
	webhookCall(proves("webhook-no-port", "no service port")),
}

const WebhookDeadlock CauseID = "webhook-deadlock"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookDeadlock,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       endpointsCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Explains:    []CauseID{WebhookBackendDown, WebhookNoEndpoints},
	Remedies:    []Remedy{onBackend("break-deadlock", breakDeadlock)},
	Signatures:  webhookDeadlockLines,
	Inspect:     listWebhooks,
})

var webhookDeadlockLines = lines{
	// Whether the pod that cannot be created is the webhook's own, only the cluster can tell.
	webhookCall(hints("webhook-blocks-pods", "FailedCreate", "Error creating:").with("no endpoints available", "connection refused")),
}

const WebhookBackendDown CauseID = "webhook-backend-down"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookBackendDown,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       backendCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Explains:    []CauseID{WebhookNoEndpoints, WebhookProxyDialFailed},
	Remedies:    []Remedy{replacingPod, raisingLimit, lastResort(backendCheck)},
	Signatures:  webhookBackendDownLines,
	Inspect:     listPods,
	Guide:       guideToPod,
})

var webhookBackendDownLines = lines{
	webhookCall(suggests("webhook-refused", "connection refused").unless("proxyconnect", "lookup ", "proxy error from")),
	webhookCall(hints("webhook-hung-up", ": EOF", "unexpected EOF", "connection reset by peer", "client connection lost")),
}

const WebhookNoEndpoints CauseID = "webhook-no-endpoints"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookNoEndpoints,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       endpointsCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Explains:    []CauseID{WebhookUnreachable, WebhookProxyDialFailed},
	Remedies:    []Remedy{scalingUp, rescheduling, lastResort(endpointsCheck)},
	Signatures:  webhookNoEndpointsLines,
	Inspect:     listPods,
	Guide:       guideToPod,
})

var webhookNoEndpointsLines = lines{
	webhookCall(proves("webhook-no-endpoints", "no endpoints available for service")),
}

const WebhookUnreachable CauseID = "webhook-unreachable"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookUnreachable,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       podRouteCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Explains:    []CauseID{WebhookProxyDialFailed},
	Remedies:    []Remedy{lastResort(podRouteCheck)},
	Signatures:  webhookUnreachableLines,
	Inspect:     listPods,
	Guide:       guideToNetwork,
})

var webhookUnreachableLines = lines{
	webhookCall(suggests("webhook-timed-out", slices.Concat(timeouts, []string{"network is unreachable", "Address is not allowed", "connect: operation not permitted"})...).unless("proxyconnect")),
}

const VXLANChecksumOffload CauseID = "vxlan-checksum-offload"

var _ = webhookSubject.AddCause(Cause{
	ID:          VXLANChecksumOffload,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       podRouteCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Explains:    []CauseID{WebhookUnreachable, APIServiceUnavailable},
	Remedies:    []Remedy{onBackend("stop-offload", stopOffload)},
	Signatures:  vxlanChecksumOffloadLines,
	Inspect:     []string{"ethtool", "-k", "flannel.1"},
})

var vxlanChecksumOffloadLines = lines{
	hints("vxlan-bad-checksum", "bad udp cksum").with(".8472:", ".4789:", ".otv:"),
}

const WebhookFlapping CauseID = "webhook-flapping"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookFlapping,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       stableCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Explains:    []CauseID{WebhookProxyDialFailed},
	Inspect:     listPods,
	Guide: func(env Env, f Finding) []Instruction {
		return append([]Instruction{advise(msg.New("guide.webhook-node"), "wizard", "--symptom", string(Kubelet))}, guideToPod(env, f)...)
	},
})

const WebhookProxyDialFailed CauseID = "webhook-proxy-dial-failed"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookProxyDialFailed,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       admissionCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Signatures:  webhookProxyDialFailedLines,
	Inspect:     listPods,
	Guide: func(env Env, f Finding) []Instruction {
		if backendOf(f) == nil || !env.Node.Layout.KubeletIsChild {
			return guideToPod(env, f)
		}
		return []Instruction{
			advise(msg.New("guide.supervisor-log"), logCommand(supervisorLog(env))...),
			advise(msg.New("guide.agent-tunnel"), inNamespace(f, "get", "pod", "-o", "wide")...),
			advise(msg.New("guide.webhook-keep")),
		}
	},
})

var webhookProxyDialFailedLines = lines{
	webhookCall(suggests("webhook-proxy-dial", "while dialing").with("code 502", "code 503", "code 500")),
	webhookCall(suggests("webhook-no-tunnel", "No agent available", "No backend available", "failed to find Session for client", "No SSH tunnels currently open")),
}

const WebhookCertExpired CauseID = "webhook-cert-expired"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookCertExpired,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       tlsCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Remedies:    []Remedy{reloading, onBackend("renew-webhook-certificate", renewRancherCertificate), lastResort(tlsCheck)},
	Signatures:  webhookCertExpiredLines,
	Inspect:     listWebhooks,
})

var webhookCertExpiredLines = lines{
	webhookCall(proves("webhook-cert-out-of-date", outOfDate).unless(" is before ")),
}

const WebhookCAMismatch CauseID = "webhook-ca-mismatch"

var _ = webhookSubject.AddCause(Cause{
	ID:          WebhookCAMismatch,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       tlsCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Remedies:    []Remedy{reloading, correctingBundle, lastResort(tlsCheck)},
	Signatures:  webhookCAMismatchLines,
	Inspect:     listWebhooks,
})

var webhookCAMismatchLines = lines{
	webhookCall(proves("webhook-unknown-authority", "unknown authority", "unable to load root certificates")),
	webhookCall(proves("webhook-cert-lacks-name", "x509: certificate is valid for", "certificate is not valid for any names", "certificate relies on legacy Common Name field", "doesn't contain any IP SANs")),
}

const WebhookLeftRelaxed CauseID = "webhook-left-relaxed"

var _ = webhookSubject.AddCause(Cause{
	ID:       WebhookLeftRelaxed,
	Symptom:  Webhook,
	Layer:    AddOnLayer,
	Check:    relaxedCheck,
	Remedies: []Remedy{onBackend("restore-policy", restorePolicy)},
	Inspect:  listWebhooks,
})

const APIServiceUnavailable CauseID = "apiservice-unavailable"

var _ = webhookSubject.AddCause(Cause{
	ID:          APIServiceUnavailable,
	Symptom:     Webhook,
	Layer:       AddOnLayer,
	Check:       aggregatedCheck,
	AlsoFoundBy: hopChecks,
	Path:        pathOf,
	Explains:    []CauseID{WebhookProxyDialFailed},
	Remedies:    []Remedy{scalingUp, rescheduling, replacingPod, raisingLimit, reloading, correctingBundle, removingLeftEntry},
	Signatures:  apiServiceUnavailableLines,
	Inspect:     []string{"kubectl", "get", "apiservices"},
	Guide: func(_ Env, f Finding) []Instruction {
		if backendOf(f) == nil {
			return nil
		}
		return append([]Instruction{advise(msg.New("guide.api-condition"), "kubectl", "describe", "apiservice", backendOf(f).all[0].Name)}, podReading(f)...)
	},
})

var apiServiceUnavailableLines = lines{
	suggests("apiservice-no-response", "failing or missing response from", "FailedDiscoveryCheck", "(MissingEndpoints)", "(ServiceNotFound)").alsoAtStart(),
	suggests("apiservice-dial-failed", " failed with: ").with("available_controller.go").with(slices.Concat(timeouts, refusals, []string{"bad status", "x509"})...).alsoAtStart(),
	suggests("apiservice-503", "the server is currently unable to handle the request", "stale GroupVersion discovery").
		with("metrics.k8s.io", "discovery", "server APIs", "resource list for", "/v1beta1:", "/v1alpha1:", "calling admission webhook", "calling webhook").unless("current server API group list").alsoAtStart(),
	suggests("apiservice-no-spec", "loading OpenAPI spec for", "OpenAPI AggregationController: action for item").with("ResponseCode: 503", "service unavailable").alsoAtStart(),
}

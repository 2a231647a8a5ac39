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

var webhookServiceMissing = &Cause{
	ID: WebhookServiceMissing, Symptom: Webhook, Check: serviceCheck,
	Remedies:   []Remedy{removingLeftEntry},
	signatures: webhookServiceMissingLines,
	inspect:    listWebhooks,
	guide: func(_ Env, f Finding) []Instruction {
		steps := []Instruction{advise(msg.New("guide.webhook-reinstall"), inNamespace(f, "get", "service,deployment")...)}
		if f.backend != nil && slices.ContainsFunc(f.backend.all, func(h facts.Webhook) bool { return h.Conversion }) {
			steps = append(steps, advise(msg.New("guide.keep-crd")))
		} else if f.Target == "cattle-system/rancher-webhook" {
			steps = append(steps, advise(msg.New("guide.rancher-reinstalls"), "kubectl", "-n", "cattle-system", "get", "apps.catalog.cattle.io", "rancher-webhook"))
		}
		return append(steps, advise(msg.New("guide.webhook-keep")))
	},
}

var webhookDeadlock = &Cause{
	ID: WebhookDeadlock, Symptom: Webhook, Check: endpointsCheck,
	Explains:   []CauseID{WebhookBackendDown, WebhookNoEndpoints},
	Remedies:   []Remedy{onBackend("break-deadlock", breakDeadlock)},
	signatures: webhookDeadlockLines,
	inspect:    listWebhooks,
}

var webhookBackendDown = &Cause{
	ID: WebhookBackendDown, Symptom: Webhook, Check: backendCheck,
	Explains:   []CauseID{WebhookNoEndpoints, WebhookProxyDialFailed},
	Remedies:   []Remedy{replacingPod, raisingLimit, lastResort(backendCheck)},
	signatures: webhookBackendDownLines,
	inspect:    listPods,
	guide:      guideToPod,
}

var webhookNoEndpoints = &Cause{
	ID: WebhookNoEndpoints, Symptom: Webhook, Check: endpointsCheck,
	Explains:   []CauseID{WebhookUnreachable, WebhookProxyDialFailed},
	Remedies:   []Remedy{scalingUp, rescheduling, lastResort(endpointsCheck)},
	signatures: webhookNoEndpointsLines,
	inspect:    listPods,
	guide:      guideToPod,
}

var webhookUnreachable = &Cause{
	ID: WebhookUnreachable, Symptom: Webhook, Check: podRouteCheck,
	Explains:   []CauseID{WebhookProxyDialFailed},
	Remedies:   []Remedy{lastResort(podRouteCheck)},
	signatures: webhookUnreachableLines,
	inspect:    listPods,
	guide:      guideToNetwork,
}

var vxlanChecksumOffload = &Cause{
	ID: VXLANChecksumOffload, Symptom: Webhook, Check: podRouteCheck,
	Explains:   []CauseID{WebhookUnreachable, APIServiceUnavailable},
	Remedies:   []Remedy{onBackend("stop-offload", stopOffload)},
	signatures: vxlanChecksumOffloadLines,
	inspect:    []string{"ethtool", "-k", "flannel.1"},
}

var webhookFlapping = &Cause{
	ID: WebhookFlapping, Symptom: Webhook, Check: stableCheck,
	Explains: []CauseID{WebhookProxyDialFailed},
	inspect:  listPods,
	guide: func(env Env, f Finding) []Instruction {
		return append([]Instruction{advise(msg.New("guide.webhook-node"), "wizard", "--symptom", string(Kubelet))}, guideToPod(env, f)...)
	},
}

var webhookProxyDialFailed = &Cause{
	ID: WebhookProxyDialFailed, Symptom: Webhook, Check: admissionCheck,
	signatures: webhookProxyDialFailedLines,
	inspect:    listPods,
	guide: func(env Env, f Finding) []Instruction {
		if f.backend == nil || !env.Node.Layout.KubeletIsChild {
			return guideToPod(env, f)
		}
		return []Instruction{
			advise(msg.New("guide.supervisor-log"), logCommand(supervisorLog(env))...),
			advise(msg.New("guide.agent-tunnel"), inNamespace(f, "get", "pod", "-o", "wide")...),
			advise(msg.New("guide.webhook-keep")),
		}
	},
}

var webhookCertExpired = &Cause{
	ID: WebhookCertExpired, Symptom: Webhook, Check: tlsCheck,
	Remedies:   []Remedy{reloading, onBackend("renew-webhook-certificate", renewRancherCertificate), lastResort(tlsCheck)},
	signatures: webhookCertExpiredLines,
	inspect:    listWebhooks,
}

var webhookCAMismatch = &Cause{
	ID: WebhookCAMismatch, Symptom: Webhook, Check: tlsCheck,
	Remedies:   []Remedy{reloading, correctingBundle, lastResort(tlsCheck)},
	signatures: webhookCAMismatchLines,
	inspect:    listWebhooks,
}

var webhookLeftRelaxed = &Cause{
	ID: WebhookLeftRelaxed, Symptom: Webhook, Check: relaxedCheck,
	Remedies: []Remedy{onBackend("restore-policy", restorePolicy)},
	inspect:  listWebhooks,
}

var apiServiceUnavailable = &Cause{
	ID: APIServiceUnavailable, Symptom: Webhook, Check: aggregatedCheck,
	Explains:   []CauseID{WebhookProxyDialFailed},
	Remedies:   []Remedy{scalingUp, rescheduling, replacingPod, raisingLimit, reloading, correctingBundle, removingLeftEntry},
	signatures: apiServiceUnavailableLines,
	inspect:    []string{"kubectl", "get", "apiservices"},
	guide: func(_ Env, f Finding) []Instruction {
		if f.backend == nil {
			return nil
		}
		return append([]Instruction{advise(msg.New("guide.api-condition"), "kubectl", "describe", "apiservice", f.backend.all[0].Name)}, podReading(f)...)
	},
}

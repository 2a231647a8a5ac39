package webhook_test

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/webhook"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
)

const gate = nodetest.WebhookTarget

func brokenWebhook(t *testing.T, change func(*nodetest.Webhook)) (*nodetest.Node, *nodetest.Webhook) {
	t.Helper()
	n := nodetest.KubeadmControlPlane(t)
	w := n.AddWebhook()
	change(w)
	return n, w
}

func wantWebhooks(t *testing.T, w *nodetest.Webhook, want []admissionv1.ValidatingWebhook) {
	t.Helper()
	if got := w.Configuration(); !reflect.DeepEqual(got.Webhooks, want) || len(got.Annotations) > 0 {
		t.Errorf("the configuration is\n%+v\nwant %+v", got, want)
	}
}

func TestAWebhookThatGatesItsOwnPodComesBackAndFailsClosedAgain(t *testing.T) {
	t.Parallel()
	for remedy, c := range map[string]struct {
		cause  diagnosis.CauseID
		change func(*nodetest.Webhook)
	}{
		"break-deadlock": {webhook.WebhookDeadlock, deadlocked},
		"scale-up":       {ids.WebhookNoEndpoints, func(w *nodetest.Webhook) { w.Scale(0) }},
		"replace-pod":    {ids.WebhookBackendDown, (*nodetest.Webhook).Refuse},
		"raise-limit":    {ids.WebhookBackendDown, func(w *nodetest.Webhook) { w.Crash("OOMKilled", "loading") }},
		"reload-certificate": {
			ids.WebhookCertExpired, func(w *nodetest.Webhook) { w.Expire(); w.StoreCertificate(flowtest.Year) },
		},
	} {
		t.Run(remedy, func(t *testing.T) {
			t.Parallel()
			n, w := brokenWebhook(t, func(w *nodetest.Webhook) { flowtest.GatesPods(w); c.change(w) })
			before := w.Configuration().Webhooks
			record := n.Repairs(nil).Fix(c.cause, gate, remedy)
			wantWebhooks(t, w, before)
			flowtest.WantSummary(t, n.Diagnose(ids.Webhook, ""), "healthy")
			saved := n.Read("/var/lib/wizard/fixes/" + record.Steps[0].Backup)
			if !strings.Contains(saved, `"failurePolicy":"Fail"`) {
				t.Errorf("the configuration was saved as %q", saved)
			}
			if changed := remedy == "scale-up" || remedy == "raise-limit"; record.Undoable() != changed {
				t.Errorf("undoable is %v", record.Undoable())
			}
		})
	}
}

func TestThePolicyIsPutBackWhenTheWaitIsCancelled(t *testing.T) {
	t.Parallel()
	n, w := brokenWebhook(t, deadlocked)
	before, repairs := w.Configuration().Webhooks, n.Repairs(nil)
	p, err := repairs.Plan(t.Context(),
		diagnosis.Finding{Cause: webhook.WebhookDeadlock, Target: gate}, "break-deadlock")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	repair, err := repairs.Apply(ctx, p, func(r session.Repair) {
		if r.Record.Steps[1].State == fixes.Started {
			cancel()
		}
	})
	if err != nil || repair.Record.State != fixes.Failed || repair.Record.Steps[0].State != fixes.Finished {
		t.Errorf("it ended as %+v: %v", repair.Record, err)
	}
	wantWebhooks(t, w, before)
}

func TestTheLastResortIsReportedUntilThePolicyIsBack(t *testing.T) {
	t.Parallel()
	for name, putBack := range map[string]func(nodetest.Repairs, *nodetest.Webhook){
		"by its undo": func(r nodetest.Repairs, _ *nodetest.Webhook) { r.Undo() },
		"by the cure": func(r nodetest.Repairs, _ *nodetest.Webhook) {
			r.Fix(ids.WebhookNoEndpoints, gate, "scale-up")
		},
		"once it has recovered by itself": func(r nodetest.Repairs, w *nodetest.Webhook) {
			w.Scale(1)
			r.Fix(ids.WebhookLeftRelaxed, gate, "restore-policy")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, w := brokenWebhook(t, func(w *nodetest.Webhook) { w.Scale(0) })
			before, repairs := w.Configuration().Webhooks, n.Repairs(nil)
			repairs.Fix(ids.WebhookNoEndpoints, gate, "relax-policy")
			for _, symptom := range flows.Catalog().Symptoms() {
				flowtest.FindingOf(t, n.Diagnose(symptom, ""), ids.WebhookLeftRelaxed)
			}
			putBack(repairs, w)
			wantWebhooks(t, w, before)
		})
	}
}

func TestTheCABundleIsCorrectedAndRestored(t *testing.T) {
	t.Parallel()
	n, w := brokenWebhook(t, (*nodetest.Webhook).Distrust)
	before, repairs := w.Configuration().Webhooks, n.Repairs(nil)
	repairs.Fix(webhook.WebhookCAMismatch, gate, "correct-ca-bundle")
	own := nodetest.Stored[corev1.Secret](n.API, nodetest.WebhookSecretPath).Data["ca.crt"]
	if !slices.Equal(w.Configuration().Webhooks[0].ClientConfig.CABundle, own) {
		t.Error("the caBundle is not the Secret's")
	}
	repairs.Undo()
	wantWebhooks(t, w, before)
}

func TestRanchersCertificateIsRenewedWithoutDeletingAConfiguration(t *testing.T) {
	t.Parallel()
	n, w := brokenWebhook(t, func(w *nodetest.Webhook) { w.PlayRancher(); w.Expire() })
	certificate := func() string {
		return string(nodetest.Stored[corev1.Secret](n.API, nodetest.RancherSecretPath).Data["tls.crt"])
	}
	before, expired, repairs := w.Configuration().Webhooks, certificate(), n.Repairs(nil)
	record := repairs.Fix(ids.WebhookCertExpired, "policy/rancher-webhook", "renew-webhook-certificate")
	wantWebhooks(t, w, before)
	if certificate() == expired || !plan.Is[*plan.Policy](record.Plan.Steps[0]) {
		t.Errorf("it was not renewed under a relaxed policy: %+v", record.Plan.Steps)
	}
	if repairs.Undo(); certificate() != expired {
		t.Error("the undo did not restore the Secret")
	}
	wantWebhooks(t, w, before)
}

func TestOnlyTheOrphanedEntryIsRemovedAndItReturnsToItsPlace(t *testing.T) {
	t.Parallel()
	n, w := brokenWebhook(t, func(*nodetest.Webhook) {})
	configuration := w.Configuration()
	orphan := *configuration.Webhooks[0].DeepCopy()
	orphan.Name, orphan.ClientConfig.Service.Name = "orphan.gate.example", "gone"
	configuration.Webhooks = slices.Insert(configuration.Webhooks, 0, orphan)
	n.API.Put(nodetest.WebhookConfiguration, &configuration)
	options := flowtest.FindingOf(t, n.Diagnose(ids.Webhook, ""), webhook.WebhookServiceMissing).Options
	if len(options) != 1 || options[0].Err == nil {
		t.Errorf("it was planned without the operator's word: %+v", options)
	}
	repairs := n.Repairs(map[string]string{ids.AnswerUninstalled: "policy/gone"})
	repairs.Fix(webhook.WebhookServiceMissing, "policy/gone", "remove-entry")
	wantWebhooks(t, w, configuration.Webhooks[1:])
	repairs.Undo()
	wantWebhooks(t, w, configuration.Webhooks)
}

func TestWhatIsRanchersOrACRDsIsNeverRemoved(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*nodetest.Node, *nodetest.Webhook){
		"a CRD's": func(n *nodetest.Node, _ *nodetest.Webhook) { converting(n) },
		"Rancher's": func(n *nodetest.Node, w *nodetest.Webhook) {
			n.API.Put(strings.TrimSuffix(nodetest.WebhookConfiguration, "gate")+"rancher.cattle.io",
				new(w.Configuration()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := flowtest.WithWebhook(change)(t)
			n.API.Delete(nodetest.WebhookServicePath)
			options := flowtest.FindingOf(t, n.Diagnose(ids.Webhook, ""), webhook.WebhookServiceMissing).Options
			if len(options) > 0 {
				t.Errorf("it offers %s", options[0].Remedy)
			}
		})
	}
}

func TestAnAggregatedAPIGetsTheSameRemedies(t *testing.T) {
	t.Parallel()
	n, w := brokenWebhook(t, func(w *nodetest.Webhook) { w.Scale(0) })
	aggregating(n)
	repairs := n.Repairs(map[string]string{ids.AnswerUninstalled: gate})
	repairs.Fix(ids.APIServiceUnavailable, gate, "scale-up")

	w.Scale(0)
	n.API.Delete(nodetest.WebhookServicePath)
	repairs.Fix(ids.APIServiceUnavailable, gate, "remove-entry")
	flowtest.WantSummary(t, n.Diagnose(ids.Webhook, ""), "healthy")
	repairs.Undo()
	flowtest.WantSummary(t, n.Diagnose(ids.Webhook, ""), "fault; confirmed apiservice-unavailable")
}

func TestTheLimitIsDoubledAndPutBack(t *testing.T) {
	t.Parallel()
	n, _ := brokenWebhook(t, func(w *nodetest.Webhook) { w.Crash("OOMKilled", "loading") })
	limit := func() string {
		return nodetest.Stored[appsv1.Deployment](n.API,
			nodetest.WebhookDeploymentPath).Spec.Template.Spec.Containers[0].Resources.Limits.Memory().String()
	}
	repairs := n.Repairs(nil)
	if repairs.Fix(ids.WebhookBackendDown, gate, "raise-limit"); limit() != "128Mi" {
		t.Errorf("the limit is %s", limit())
	}
	if repairs.Undo(); limit() != "64Mi" {
		t.Errorf("after the undo it is %s", limit())
	}
}

func TestOffloadIsTurnedOffLastingly(t *testing.T) {
	t.Parallel()
	const rule = "/etc/udev/rules.d/90-node-wizard-flannel.1.rules"
	n, w := brokenWebhook(t, func(*nodetest.Webhook) {})
	stallService(n, w, "on")
	n.OnceWritten(rule, func() {
		w.SetClusterIP("", *w.Configuration().Webhooks[0].ClientConfig.Service.Port)
		w.FailCalls("")
	})
	repairs := n.Repairs(nil)
	repairs.Fix(webhook.VXLANChecksumOffload, gate, "stop-offload")
	if n.Read("/offload") != "off" || !strings.Contains(n.Read(rule),
		`KERNEL=="flannel.1", RUN+="/usr/sbin/ethtool -K flannel.1 tx-checksum-ip-generic off"`) {
		t.Errorf("it is %s, with the rule %q", n.Read("/offload"), n.Read(rule))
	}
	if repairs.Undo(); n.Read("/offload") != "on" || n.Host.Exists(rule) {
		t.Error("the undo left something")
	}
}

func TestAConfigurationChangedMeanwhileIsNotOverwritten(t *testing.T) {
	t.Parallel()
	n, w := brokenWebhook(t, (*nodetest.Webhook).Distrust)
	repairs := n.Repairs(nil)
	repairs.Fix(webhook.WebhookCAMismatch, gate, "correct-ca-bundle")
	w.Distrust()
	writes := func() int {
		return len(slices.DeleteFunc(n.API.Requests(), func(r string) bool {
			return !strings.HasPrefix(r, http.MethodPut)
		}))
	}
	before := writes()
	if _, err := repairs.PlanUndo(t.Context(), ""); err == nil || writes() != before {
		t.Errorf("the undo was planned over a third caBundle: %v", err)
	}
}

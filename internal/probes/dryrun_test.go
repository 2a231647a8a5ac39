package probes_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

const configMaps = "/api/v1/namespaces/default/configmaps"

func dryRun(t *testing.T, n *nodetest.Node) facts.Admission {
	t.Helper()
	admin := facts.Credentials{Kubeconfig: nodetest.AdminConf}
	return ask(t, n, facts.DryRun, facts.DryRunQuery{Credentials: admin, Webhook: ask(t, n, facts.Webhooks, admin)[0]})
}

func TestADryRunIsSentOnlyWhereItProvesSomething(t *testing.T) {
	t.Parallel()
	type hook = admissionv1.ValidatingWebhook
	update := []admissionv1.OperationType{admissionv1.Update}
	selecting := &metav1.LabelSelector{MatchLabels: map[string]string{"gated": "yes"}}
	for name, c := range map[string]struct {
		change func(*hook)
		want   string
	}{
		"a new object":          {func(*hook) {}, "POST " + configMaps},
		"any resource":          {func(h *hook) { h.Rules[0].APIGroups, h.Rules[0].Resources = []string{"*"}, []string{"*"} }, "POST " + configMaps},
		"an object, unchanged":  {func(h *hook) { h.Rules[0].Operations = update }, "PUT " + configMaps + "/settings"},
		"a watched namespace":   {func(h *hook) { h.NamespaceSelector = selecting }, "POST /api/v1/namespaces/shop/configmaps"},
		"no object is selected": {func(h *hook) { h.ObjectSelector = selecting }, ""},
		"side effects":          {func(h *hook) { h.SideEffects = new(admissionv1.SideEffectClassSome) }, ""},
		"fails open":            {func(h *hook) { h.FailurePolicy = new(admissionv1.Ignore) }, ""},
		"match conditions":      {func(h *hook) { h.MatchConditions = []admissionv1.MatchCondition{{Name: "c", Expression: "false"}} }, ""},
		"a subresource":         {func(h *hook) { h.Rules[0].Resources = []string{"pods/exec"} }, ""},
		"secrets are not read":  {func(h *hook) { h.Rules[0].Operations, h.Rules[0].Resources = update, []string{"secrets"} }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.KubeadmControlPlane(t)
			n.AddWebhook().Configure(c.change)
			n.API.Put(configMaps+"/settings", &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default"}})
			n.API.Put("/api/v1/namespaces/shop", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: selecting.MatchLabels}})
			var want []string
			if c.want != "" {
				want = []string{c.want + "?dryRun=All"}
			}
			admission := dryRun(t, n)
			sent := slices.DeleteFunc(n.API.Requests(), func(r string) bool { return strings.HasPrefix(r, "GET ") && !strings.Contains(r, "secrets") })
			if !slices.Equal(sent, want) || admission.Request != strings.Join(want, "") {
				t.Errorf("sent %q and reported %q, want %q", sent, admission.Request, want)
			}
		})
	}
}

func TestADryRunIsJudgedByThisWebhookAlone(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmControlPlane(t)
	n.AddWebhook()
	for message, want := range map[string]struct{ answered, failed bool }{
		`admission webhook "` + nodetest.WebhookName + `" denied the request: no`: {answered: true},
		nodetest.WebhookError("EOF"):                    {failed: true},
		`failed calling webhook "another.example": EOF`: {},
		"exceeded quota":                                {},
	} {
		n.API.Handle(http.MethodPost, configMaps, func(w http.ResponseWriter, _ *http.Request) { nodetest.Refuse(w, http.StatusBadRequest, message) })
		if got := dryRun(t, n); got.Answered != want.answered || got.CallFailed != want.failed || got.Error != message {
			t.Errorf("%s: got %+v", message, got)
		}
	}
}

func TestWebhooksThatMatchTheSameWriteShareOneDryRun(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmControlPlane(t)
	configuration := n.AddWebhook().Configuration()
	configuration.Webhooks = slices.Repeat(configuration.Webhooks, 2)
	configuration.Webhooks[1].Name = "second.example"
	n.API.Put(nodetest.WebhookConfiguration, &configuration)
	n.API.Handle(http.MethodPost, configMaps, func(w http.ResponseWriter, _ *http.Request) {
		nodetest.Refuse(w, http.StatusInternalServerError, nodetest.WebhookError("EOF"))
	})
	admin, look := facts.Credentials{Kubeconfig: nodetest.AdminConf}, n.NewRun(t.Context())
	hooks := ask(t, n, facts.Webhooks, admin)
	for _, hook := range hooks {
		got, err := facts.DryRun.Ask(look, facts.DryRunQuery{Credentials: admin, Webhook: hook})
		if err != nil || got.CallFailed != (hook.Name == nodetest.WebhookName) {
			t.Errorf("%s: got %+v, %v", hook.Name, got, err)
		}
	}
	if sent := slices.DeleteFunc(n.API.Requests(), func(r string) bool { return strings.HasPrefix(r, "GET ") }); len(hooks) != 2 || len(sent) != 1 {
		t.Errorf("sent %q for %d webhooks", sent, len(hooks))
	}
}

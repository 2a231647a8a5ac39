package probes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() { register(facts.DryRun, (*Run).dryRun) }

// maxResourcesTried bounds the search through a webhook that matches dozens of kinds.
const maxResourcesTried = 6

// trial is a write that a webhook's rules and selectors match.
type trial struct {
	method, path string
	body         []byte
}

// resource is one kind of object that a rule covers.
type resource struct {
	group, version, name string
	create, update       bool
}

func (r resource) path(namespace string) string {
	base := path.Join("/apis", r.group, r.version)
	if r.group == "" {
		base = path.Join("/api", r.version)
	}
	if namespace == "" {
		return path.Join(base, r.name)
	}
	return path.Join(base, "namespaces", namespace, r.name)
}

// dryRun has the API server call the webhook itself, the one test that covers every hop.
func (run *Run) dryRun(ctx context.Context, query facts.DryRunQuery) (unclear facts.Admission, err error) {
	// By default this outlasts a webhook's own 10 seconds, so that the API server names the one that hangs.
	ctx, cancel := run.part(ctx, 1.3)
	defer cancel()
	api, err := run.api(ctx, query.Credentials)
	switch {
	case err != nil:
		return unclear, err
	case query.Webhook.Conversion:
		return run.convert(ctx, api, query)
	case query.Webhook.Aggregated:
		return run.discover(ctx, api, query.Webhook)
	}
	hook, err := objectAs[admissionv1.ValidatingWebhook](ctx, run,
		query.Credentials, query.Webhook.Object(), query.Webhook.Entry()...)
	if err != nil || !provable(hook) {
		return unclear, err
	}
	m := matcher{api: api, hook: hook}
	if m.watched, err = run.watchedNamespaces(ctx, query.Credentials, hook); err != nil {
		return unclear, err
	}
	for _, r := range coveredResources(hook) {
		t, found, err := m.trial(ctx, r)
		if _, refused := errors.AsType[*node.Refusal](err); err != nil && (!refused || facts.Is(err, facts.Throttled)) {
			return unclear, err
		} else if !found {
			continue
		}
		admission, err := judge(hook.Name, t, run.try(ctx, api, query.Credentials, t))
		if err != nil || admission.Answered || admission.CallFailed || admission.Stalled {
			return admission, err
		}
		unclear = cmp.Or(unclear, admission)
	}
	return unclear, nil
}

// try sends each write once. The server calls every webhook that matches it, so a write
// for each of n such webhooks would cost an ailing cluster n² calls.
func (run *Run) try(ctx context.Context, api *node.API, credentials facts.Credentials, t trial) error {
	_, err := run.shared.trials.get(trialKey{objectKey{credentials, t.path}, t.method, string(t.body)},
		func() (facts.None, error) {
			return facts.None{}, api.DryRun(ctx, t.method, t.path, t.body)
		})
	return err
}

// watchedNamespaces lists some that the webhook selects; one page of them is plenty.
func (run *Run) watchedNamespaces(
	ctx context.Context, credentials facts.Credentials, hook admissionv1.ValidatingWebhook,
) ([]string, error) {
	selector := selectorOf(hook.NamespaceSelector).String()
	return run.shared.namespaces.get(objectKey{credentials, selector}, func() (watched []string, err error) {
		api, err := run.api(ctx, credentials)
		if err != nil {
			return nil, err
		}
		namespaces, err := node.Fetch[metav1.PartialObjectMetadataList](ctx, api,
			"/api/v1/namespaces", url.Values{"limit": {"200"}, "labelSelector": {selector}})
		for _, namespace := range namespaces.Items {
			switch {
			case namespace.DeletionTimestamp != nil:
			case namespace.Name == metav1.NamespaceDefault: // the least likely to have a quota
				watched = slices.Insert(watched, 0, namespace.Name)
			default:
				watched = append(watched, namespace.Name)
			}
		}
		return watched, err
	})
}

// provable rules out webhooks that a dry run might skip, or whose failure it would not show.
func provable(hook admissionv1.ValidatingWebhook) bool {
	effects := valueOr(hook.SideEffects, admissionv1.SideEffectClassUnknown)
	return len(hook.MatchConditions) == 0 && valueOr(hook.FailurePolicy, admissionv1.Fail) == admissionv1.Fail &&
		(effects == admissionv1.SideEffectClassNone || effects == admissionv1.SideEffectClassNoneOnDryRun)
}

func judge(webhook string, t trial, err error) (facts.Admission, error) {
	admission, err := outcome(t.method+" "+t.path+"?dryRun=All", err, func(r *node.Refusal) bool {
		return strings.Contains(r.Message, fmt.Sprintf("failed calling webhook %q", webhook))
	})
	admission.Answered = admission.Answered ||
		strings.Contains(admission.Error, fmt.Sprintf("admission webhook %q denied", webhook))
	return admission, err
}

func coveredResources(hook admissionv1.ValidatingWebhook) []resource {
	var covered []resource
	for _, rule := range hook.Rules {
		for _, group := range rule.APIGroups {
			for _, name := range rule.Resources {
				r := resource{
					group: group, version: "v1", name: name, create: performs(rule, admissionv1.Create),
					update: performs(rule, admissionv1.Update),
				}
				if len(rule.APIVersions) > 0 && rule.APIVersions[0] != "*" {
					r.version = rule.APIVersions[0]
				}
				if r.group == "*" {
					r.group = ""
				}
				if r.group == "" && strings.HasPrefix(name, "*") {
					r.name = "configmaps"
				}
				clusterOnly := valueOr(rule.Scope, admissionv1.AllScopes) == admissionv1.ClusterScope
				if !strings.ContainsAny(r.name, "*/") && (!clusterOnly || r.name == name) {
					covered = append(covered, r)
				}
			}
		}
	}
	return covered[:min(len(covered), maxResourcesTried)]
}

// matcher finds a write that one webhook's selectors accept.
type matcher struct {
	api     *node.API
	hook    admissionv1.ValidatingWebhook
	watched []string
}

type listed struct {
	Kind       string
	APIVersion string
	Items      []map[string]json.RawMessage
}

// trial makes up an object of the few kinds it knows, and otherwise rewrites one unchanged, which needs no schema.
func (m matcher) trial(ctx context.Context, r resource) (trial, bool, error) {
	if t, found := m.create(r); found {
		return t, true, nil
	}
	if !r.update || r.name == "secrets" { // their content is none of the wizard's business
		return trial{}, false, nil
	}
	return m.rewrite(ctx, r)
}

func (m matcher) create(r resource) (trial, bool) {
	const name = "node-wizard-dry-run"
	const metadata = `"apiVersion":"v1","metadata":{"name":"` + name + `"}`
	// Pod security comes before any webhook, so the pod meets its strictest level.
	const pod = `"spec":{"containers":[{"name":"none","image":"none","securityContext":{"runAsNonRoot":true,` +
		`"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},` +
		`"seccompProfile":{"type":"RuntimeDefault"}}}]}`
	if !r.create || r.group != "" || !selectorOf(m.hook.ObjectSelector).Matches(labels.Set{}) {
		return trial{}, false
	}
	if r.name == "namespaces" {
		selected := selectorOf(m.hook.NamespaceSelector).Matches(labels.Set{"kubernetes.io/metadata.name": name})
		return trial{http.MethodPost, r.path(""), []byte(`{"kind":"Namespace",` + metadata + `}`)}, selected
	}
	body, known := map[string]string{
		"configmaps": `{"kind":"ConfigMap",` + metadata + `}`,
		"secrets":    `{"kind":"Secret",` + metadata + `}`,
		"pods":       `{"kind":"Pod",` + metadata + `,` + pod + `}`,
	}[r.name]
	if !known || len(m.watched) == 0 {
		return trial{}, false
	}
	return trial{http.MethodPost, r.path(m.watched[0]), []byte(body)}, true
}

// rewrite applies the object selector itself: the server would search the whole cluster to fill the page.
func (m matcher) rewrite(ctx context.Context, r resource) (trial, bool, error) {
	list, err := node.Fetch[listed](ctx, m.api, r.path(""), url.Values{"limit": {"10"}})
	if err != nil {
		return trial{}, false, err
	}
	for _, object := range list.Items {
		var meta metav1.ObjectMeta
		if json.Unmarshal(object["metadata"], &meta) != nil ||
			!selectorOf(m.hook.ObjectSelector).Matches(labels.Set(meta.Labels)) {
			continue
		}
		namespace := meta.Namespace
		if r.group == "" && r.name == "namespaces" {
			namespace = meta.Name
		}
		if namespace != "" && !slices.Contains(m.watched, namespace) {
			continue
		}
		// The items of a built-in list do not name their own kind.
		object["kind"] = fmt.Appendf(nil, "%q", strings.TrimSuffix(list.Kind, "List"))
		object["apiVersion"] = fmt.Appendf(nil, "%q", list.APIVersion)
		body, err := json.Marshal(object)
		return trial{http.MethodPut, path.Join(r.path(meta.Namespace), meta.Name), body}, err == nil, err
	}
	return trial{}, false, nil
}

package probes

import (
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
func (l *Look) dryRun(ctx context.Context, query facts.DryRunQuery) (facts.Admission, error) {
	api, err := l.api(ctx, query.Credentials)
	if err != nil {
		return facts.Admission{}, err
	}
	configuration, err := node.Fetch[admissionv1.ValidatingWebhookConfiguration](ctx, api,
		path.Join(configurationsPath(query.Webhook.Mutating), query.Webhook.Configuration), nil)
	if err != nil {
		return facts.Admission{}, err
	}
	i := slices.IndexFunc(configuration.Webhooks, func(h admissionv1.ValidatingWebhook) bool { return h.Name == query.Webhook.Name })
	if i < 0 || !provable(configuration.Webhooks[i]) {
		return facts.Admission{}, nil
	}
	m := matcher{api: api, hook: configuration.Webhooks[i]}
	for _, r := range coveredResources(m.hook) {
		t, found, err := m.trial(ctx, r)
		if _, refused := errors.AsType[*node.Refusal](err); err != nil && !refused {
			return facts.Admission{}, err
		}
		if found {
			return judge(m.hook.Name, t, api.DryRun(ctx, t.method, t.path, t.body))
		}
	}
	return facts.Admission{}, nil
}

// provable rules out webhooks that a dry run might skip, or whose failure it would not show.
func provable(hook admissionv1.ValidatingWebhook) bool {
	effects := valueOr(hook.SideEffects, admissionv1.SideEffectClassUnknown)
	return len(hook.MatchConditions) == 0 && valueOr(hook.FailurePolicy, admissionv1.Fail) == admissionv1.Fail &&
		(effects == admissionv1.SideEffectClassNone || effects == admissionv1.SideEffectClassNoneOnDryRun)
}

func judge(webhook string, t trial, err error) (facts.Admission, error) {
	admission := facts.Admission{Request: t.method + " " + t.path + "?dryRun=All", Answered: err == nil}
	if err == nil {
		return admission, nil
	}
	refusal, refused := errors.AsType[*node.Refusal](err)
	if !refused {
		return facts.Admission{}, err
	}
	admission.Error = refusal.Message
	admission.Answered = strings.Contains(refusal.Message, fmt.Sprintf("admission webhook %q denied", webhook))
	admission.CallFailed = strings.Contains(refusal.Message, fmt.Sprintf("failed calling webhook %q", webhook))
	return admission, nil
}

func coveredResources(hook admissionv1.ValidatingWebhook) []resource {
	var covered []resource
	for _, rule := range hook.Rules {
		for _, group := range rule.APIGroups {
			for _, name := range rule.Resources {
				r := resource{group: group, version: "v1", name: name, create: performs(rule, admissionv1.Create), update: performs(rule, admissionv1.Update)}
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
	api  *node.API
	hook admissionv1.ValidatingWebhook
}

type listed struct {
	Kind       string
	APIVersion string
	Items      []map[string]json.RawMessage
}

func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	if selector == nil {
		return labels.Everything()
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// trial prefers rewriting an object unchanged, which needs no knowledge of its schema.
func (m matcher) trial(ctx context.Context, r resource) (trial, bool, error) {
	namespaces, err := node.Fetch[metav1.PartialObjectMetadataList](ctx, m.api, "/api/v1/namespaces",
		url.Values{"limit": {"200"}, "labelSelector": {selectorOf(m.hook.NamespaceSelector).String()}})
	if err != nil {
		return trial{}, false, err
	}
	var watched []string
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp == nil {
			watched = append(watched, namespace.Name)
		}
	}
	if r.update && r.name != "secrets" { // their content is none of the wizard's business
		if t, found, err := m.rewrite(ctx, r, watched); found || err != nil {
			return t, found, err
		}
	}
	if !r.create || r.group != "" || !selectorOf(m.hook.ObjectSelector).Matches(labels.Set{}) {
		return trial{}, false, nil
	}
	const name = "node-wizard-dry-run"
	const metadata = `"apiVersion":"v1","metadata":{"name":"` + name + `"}`
	if r.name == "namespaces" {
		selected := selectorOf(m.hook.NamespaceSelector).Matches(labels.Set{"kubernetes.io/metadata.name": name})
		return trial{http.MethodPost, r.path(""), []byte(`{"kind":"Namespace",` + metadata + `}`)}, selected, nil
	}
	body, known := map[string]string{
		"configmaps": `{"kind":"ConfigMap",` + metadata + `}`,
		"secrets":    `{"kind":"Secret",` + metadata + `}`,
		"pods":       `{"kind":"Pod",` + metadata + `,"spec":{"containers":[{"name":"none","image":"none"}]}}`,
	}[r.name]
	if !known || len(watched) == 0 {
		return trial{}, false, nil
	}
	return trial{http.MethodPost, r.path(watched[0]), []byte(body)}, true, nil
}

func (m matcher) rewrite(ctx context.Context, r resource, watched []string) (trial, bool, error) {
	list, err := node.Fetch[listed](ctx, m.api, r.path(""), url.Values{"limit": {"10"}, "labelSelector": {selectorOf(m.hook.ObjectSelector).String()}})
	if err != nil {
		return trial{}, false, err
	}
	for _, object := range list.Items {
		var meta metav1.ObjectMeta
		if json.Unmarshal(object["metadata"], &meta) != nil {
			continue
		}
		namespace := meta.Namespace
		if r.group == "" && r.name == "namespaces" {
			namespace = meta.Name
		}
		if namespace != "" && !slices.Contains(watched, namespace) {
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

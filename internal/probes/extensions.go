package probes

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.ConversionWebhooks, (*Run).conversionWebhooks)
	register(facts.AggregatedAPIs, (*Run).aggregatedAPIs)
}

// definition is what matters of a CustomResourceDefinition.
type definition struct {
	Spec struct {
		Group    string
		Names    struct{ Plural string }
		Versions []struct {
			Name            string
			Served, Storage bool
		}
		Conversion struct {
			Webhook *struct {
				ClientConfig admissionv1.WebhookClientConfig
			}
		}
	}
}

// conversionWebhooks reads only the definitions that may have one: with their schemas, a Rancher cluster's
// come to tens of megabytes.
func (run *Run) conversionWebhooks(
	ctx context.Context, credentials facts.Credentials,
) (found []facts.Webhook, err error) {
	api, err := run.api(ctx, credentials)
	if err != nil {
		return nil, err
	}
	collection := facts.Webhook{Conversion: true}.Collection()
	all, err := node.ListMetadata(ctx, api, collection)
	if err != nil {
		return nil, err
	}
	for _, meta := range all {
		// An object that records who set its fields records every one of them.
		if len(meta.ManagedFields) > 0 &&
			!slices.ContainsFunc(meta.ManagedFields, func(set metav1.ManagedFieldsEntry) bool {
				return set.FieldsV1 == nil || bytes.Contains(set.FieldsV1.GetRawBytes(), []byte(`"f:webhook`))
			}) {
			continue
		}
		crd, err := node.Fetch[definition](ctx, api, path.Join(collection, meta.Name), nil)
		if err != nil && !node.IsNotFound(err) {
			return nil, err
		}
		// With one version there is nothing to convert.
		if conversion := crd.Spec.Conversion.Webhook; conversion != nil && len(crd.Spec.Versions) > 1 {
			webhook := calledAt(conversion.ClientConfig)
			webhook.Name, webhook.Configuration, webhook.Conversion = meta.Name, meta.Name, true
			found = append(found, webhook)
		}
	}
	return found, nil
}

// convert reads one object in a version that it is not stored in. A list would not do: it may come from a cache.
func (run *Run) convert(ctx context.Context, api *node.API, query facts.DryRunQuery) (facts.Admission, error) {
	crd, err := objectAs[definition](ctx, run, query.Credentials, query.Webhook.Object())
	if err != nil {
		return facts.Admission{}, err
	}
	stored := resource{group: crd.Spec.Group, name: crd.Spec.Names.Plural}
	other := stored
	for _, version := range crd.Spec.Versions {
		if version.Served && version.Storage {
			stored.version = version.Name
		} else if version.Served {
			other.version = version.Name
		}
	}
	if stored.version == "" || other.version == "" {
		return facts.Admission{}, nil
	}
	failed := func(r *node.Refusal) bool { return strings.Contains(r.Message, "conversion webhook for") }
	list, err := node.Fetch[metav1.PartialObjectMetadataList](ctx, api, stored.path(""), url.Values{"limit": {"1"}})
	if err != nil {
		return outcome("GET "+stored.path(""), err, failed)
	} else if len(list.Items) == 0 {
		return facts.Admission{}, nil
	}
	return run.read(ctx, api, path.Join(other.path(list.Items[0].Namespace), list.Items[0].Name), failed)
}

func (run *Run) read(
	ctx context.Context, api *node.API, at string, failed func(*node.Refusal) bool,
) (facts.Admission, error) {
	_, err := node.Fetch[struct{}](ctx, api, at, nil)
	return outcome("GET "+at, err, failed)
}

// outcome judges a request that had to reach a webhook.
// failed tells the API server's complaint about that one from any other.
func outcome(request string, err error, failed func(*node.Refusal) bool) (facts.Admission, error) {
	admission := facts.Admission{Request: request, Answered: err == nil, Stalled: facts.Is(err, facts.TimedOut)}
	refusal, refused := errors.AsType[*node.Refusal](err)
	switch {
	case admission.Answered, admission.Stalled:
	case !refused, refusal.Code == http.StatusTooManyRequests && !failed(refusal):
		return facts.Admission{}, err
	default:
		admission.Error, admission.CallFailed = refusal.Message, failed(refusal)
	}
	return admission, nil
}

func (run *Run) aggregatedAPIs(ctx context.Context, credentials facts.Credentials) (found []facts.Webhook, err error) {
	api, err := run.api(ctx, credentials)
	if err != nil {
		return nil, err
	}
	// The API server labels the dozens that it serves itself.
	services, err := node.List[struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			admissionv1.WebhookClientConfig
			InsecureSkipTLSVerify bool
		}
		Status struct{ Conditions []metav1.Condition }
	}](ctx, api, facts.Webhook{Aggregated: true}.Collection(), url.Values{"labelSelector": {
		"!kube-aggregator.kubernetes.io/automanaged",
	}})
	for _, service := range services {
		if service.Spec.Service == nil {
			continue
		}
		webhook := calledAt(service.Spec.WebhookClientConfig)
		webhook.Name, webhook.Configuration = service.Metadata.Name, service.Metadata.Name
		webhook.Aggregated, webhook.SkipsTLS = true, service.Spec.InsecureSkipTLSVerify
		for _, condition := range service.Status.Conditions {
			if condition.Type == "Available" && condition.Status == metav1.ConditionFalse {
				webhook.Unavailable = condition.Reason + ": " + condition.Message
			}
		}
		found = append(found, webhook)
	}
	return found, err
}

// discover asks an aggregated API what it serves. Its APIService is named after its version and group.
func (run *Run) discover(ctx context.Context, api *node.API, webhook facts.Webhook) (facts.Admission, error) {
	version, group, _ := strings.Cut(webhook.Name, ".")
	return run.read(ctx, api, path.Join("/apis", group, version), func(r *node.Refusal) bool {
		return r.Code >= http.StatusInternalServerError
	})
}

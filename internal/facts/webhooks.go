package facts

import "path"

// Questions about what the API server calls out to.
var (
	Webhooks           = declare[Credentials, []Webhook]("webhooks")
	ConversionWebhooks = declare[Credentials, []Webhook]("conversion-webhooks")
	AggregatedAPIs     = declare[Credentials, []Webhook]("aggregated-apis")
	DryRun             = declare[DryRunQuery, Admission]("dry-run", timeouts(1.5), minor)
	// FieldValue is a field of an API object, as Brief gives it.
	FieldValue = declare[FieldQuery, string]("field-value")
)

// RelaxedMark is the annotation in which a configuration lists the webhooks that the wizard has made fail open.
const RelaxedMark = "node-wizard/relaxed"

// ServiceRef is a Service port that the API server calls.
type ServiceRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      int32  `json:"port" compare:"number"`
}

func (s ServiceRef) String() string { return s.Namespace + "/" + s.Name }

// Host is the name that the Service's certificate must cover.
func (s ServiceRef) Host() string { return s.Name + "." + s.Namespace + ".svc" }

// Webhook is one admission webhook, a CRD's conversion webhook or an aggregated API.
type Webhook struct {
	Name string `json:"name"`
	// Configuration names the object that declares it.
	Configuration string `json:"configuration"`
	Mutating      bool   `json:"mutating,omitempty"`
	Conversion    bool   `json:"conversion,omitempty"`
	Aggregated    bool   `json:"aggregated,omitempty"`
	FailsOpen     bool   `json:"fails_open,omitempty"`
	// Relaxed is set when it fails open because the wizard made it.
	Relaxed bool `json:"relaxed,omitempty"`
	// GatesOwnPods is set when it may be asked about creating pods in its Service's namespace.
	GatesOwnPods bool `json:"gates_own_pods,omitempty"`
	// GatesOwnSecrets is the same for any write of a Secret.
	GatesOwnSecrets bool `json:"gates_own_secrets,omitempty"`
	// GatesOwnEvictions is the same for evicting or deleting a pod.
	GatesOwnEvictions bool `json:"gates_own_evictions,omitempty"`
	// Service is nil for a webhook called by URL, whose host and port are in Address.
	Service *ServiceRef `json:"service,omitempty"`
	Address string      `json:"address,omitempty" redact:"host"`
	// Matches lists the requests that it is asked about, such as "CREATE,UPDATE pods".
	Matches []string `json:"matches,omitempty"`
	// Bundle is its caBundle as Brief gives it; empty when it has none.
	Bundle string `json:"bundle,omitempty"`
	// SkipsTLS is set on an aggregated API whose certificate is not checked.
	SkipsTLS bool `json:"skips_tls,omitempty"`
	// Unavailable is the API server's own complaint about an aggregated API.
	Unavailable string `json:"unavailable,omitempty"`
}

// Admits reports whether it is an admission webhook.
func (w Webhook) Admits() bool { return !w.Conversion && !w.Aggregated }

// Collection is where objects of its declaration's kind are in the API.
func (w Webhook) Collection() string {
	switch {
	case w.Conversion:
		return "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	case w.Aggregated:
		return "/apis/apiregistration.k8s.io/v1/apiservices"
	case w.Mutating:
		return "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
	}
	return "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
}

// Object is where its declaration is in the API.
func (w Webhook) Object() string { return path.Join(w.Collection(), w.Configuration) }

// Entry is an admission webhook's own place in that object.
func (w Webhook) Entry() Field { return Field{"webhooks", Named(w.Name)} }

// BundleField is where its caBundle is in that object.
func (w Webhook) BundleField() Field {
	switch {
	case w.Conversion:
		return Field{"spec", "conversion", "webhook", "clientConfig", "caBundle"}
	case w.Aggregated:
		return Field{"spec", "caBundle"}
	}
	return append(w.Entry(), "clientConfig", "caBundle")
}

// FieldQuery names a field of an API object.
type FieldQuery struct {
	Credentials Credentials `json:"credentials"`
	Object      string      `json:"object"`
	Field       Field       `json:"field"`
}

// DryRunQuery asks for a request that changes nothing, and that this webhook must see.
type DryRunQuery struct {
	Credentials Credentials `json:"credentials"`
	Webhook     Webhook     `json:"webhook"`
}

// Admission is the result of a dry run. Request is empty when no request could
// be built that is sure to reach the webhook.
type Admission struct {
	Request string `json:"request,omitempty"`
	// Answered is set when the webhook allowed or denied it: either way it works.
	Answered bool `json:"answered,omitempty"`
	// CallFailed is set when the API server could not call this webhook.
	CallFailed bool `json:"call_failed,omitempty"`
	// Stalled is set when the API server served reads, and gave no answer to this in time.
	Stalled bool   `json:"stalled,omitempty"`
	Error   string `json:"error,omitempty"`
}

package nodetest

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The stand-in webhook and its objects.
const (
	WebhookName           = "check.gate.example"
	WebhookTarget         = "policy/gate"
	WebhookConfiguration  = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/gate"
	WebhookServicePath    = "/api/v1/namespaces/policy/services/gate"
	WebhookPodPath        = "/api/v1/namespaces/policy/pods/gate-1"
	WebhookDeploymentPath = "/apis/apps/v1/namespaces/policy/deployments/gate"
	WebhookSlicePath      = "/apis/discovery.k8s.io/v1/namespaces/policy/endpointslices/gate-1"
	WebhookSecretPath     = "/api/v1/namespaces/policy/secrets/gate-tls"

	webhookReplicaSet = "/apis/apps/v1/namespaces/policy/replicasets/gate-7"
)

// Webhook is an admission webhook for new ConfigMaps, with one TLS pod behind its Service.
// It plays its controllers too: what should bring a pod back does, unless the webhook itself stands in the way.
type Webhook struct {
	// Pod is the port that the pod listens on.
	Pod *Server
	api *API
	ca  *identity

	mu sync.Mutex
	// service names the Service, which is gate unless it plays Rancher's.
	service        string
	served, stored *identity
	pods           int
	failure        string
}

func webhookLabels() metav1.ObjectMeta {
	return metav1.ObjectMeta{Labels: map[string]string{"app": "gate"}}
}

// AddWebhook installs a working webhook.
func (n *Node) AddWebhook() *Webhook {
	w := &Webhook{api: n.API, ca: n.issue("gate-ca", nil), service: "gate"}
	w.Pod = n.serve(n.listenTCP(), &tls.Config{GetConfigForClient: w.servedTLS}, http.NotFoundHandler())
	w.StoreCertificate(Year)
	w.Configure(func(*admissionv1.ValidatingWebhook) {})
	n.API.Put("/api/v1/namespaces/policy", &corev1.Namespace{})
	w.SetClusterIP("")
	w.Scale(1)
	for _, kind := range []string{"configmaps", "pods", "secrets"} {
		n.API.Handle(http.MethodPost, "/api/v1/namespaces/default/"+kind, w.admit)
	}
	n.API.Handle(http.MethodGet, WebhookDeploymentPath+"/scale", w.serveScale)
	n.API.Handle(http.MethodPut, WebhookDeploymentPath+"/scale", w.serveScale)
	n.API.OnWrite(w.reconcile)
	return w
}

func (w *Webhook) reconcile(_, at string) {
	switch at {
	case WebhookPodPath, WebhookDeploymentPath, webhookReplicaSet:
		w.startPod()
	case WebhookConfiguration:
		if w.trusted() {
			w.FailCalls("")
		}
	}
}

// SetClusterIP gives the Service that address, which may be empty.
func (w *Webhook) SetClusterIP(ip string, ports ...int32) {
	w.api.Put("/api/v1/namespaces/policy/services/"+w.name(), &corev1.Service{Spec: corev1.ServiceSpec{
		ClusterIP: ip, Selector: webhookLabels().Labels,
		Ports: []corev1.ServicePort{{Name: "https", Port: append(ports, 443)[0]}},
	}})
}

func (w *Webhook) name() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.service
}

// Configure stores the webhook's configuration, changed from the default.
func (w *Webhook) Configure(change func(*admissionv1.ValidatingWebhook)) {
	hook := admissionv1.ValidatingWebhook{
		Name: WebhookName, SideEffects: new(admissionv1.SideEffectClassNone), FailurePolicy: new(admissionv1.Fail),
		ClientConfig: admissionv1.WebhookClientConfig{
			Service:  &admissionv1.ServiceReference{Namespace: "policy", Name: w.name()},
			CABundle: []byte(w.ca.certPEM()),
		},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule: admissionv1.Rule{
				APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"},
			},
		}},
	}
	change(&hook)
	w.api.Put(WebhookConfiguration, &admissionv1.ValidatingWebhookConfiguration{
		Webhooks: []admissionv1.ValidatingWebhook{hook},
	})
}

// Configuration is what the API holds now.
func (w *Webhook) Configuration() admissionv1.ValidatingWebhookConfiguration {
	return Stored[admissionv1.ValidatingWebhookConfiguration](w.api, WebhookConfiguration)
}

func (w *Webhook) enforces(resource string) bool {
	return slices.ContainsFunc(w.Configuration().Webhooks, func(h admissionv1.ValidatingWebhook) bool {
		return h.Name == WebhookName && *h.FailurePolicy == admissionv1.Fail &&
			(resource == "" || slices.Contains(h.Rules[0].Resources, resource))
	})
}

func webhookPodSpec() corev1.PodSpec {
	limits := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}
	return corev1.PodSpec{
		NodeName: "birch", Containers: []corev1.Container{
			{Name: "main", Resources: corev1.ResourceRequirements{Limits: limits}},
		},
		Volumes: []corev1.Volume{
			{VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "gate-tls"}}},
		},
	}
}

// Scale leaves the Deployment with no pod, or has it start one.
func (w *Webhook) Scale(replicas int32) {
	w.api.Put(WebhookDeploymentPath, &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Template: corev1.PodTemplateSpec{ObjectMeta: webhookLabels(), Spec: webhookPodSpec()},
	}})
	if replicas > 0 {
		w.startPod()
		return
	}
	w.api.Delete(WebhookPodPath)
	w.dropEndpoint()
}

func (w *Webhook) startPod() {
	set := &appsv1.ReplicaSet{ObjectMeta: webhookLabels()}
	defer w.api.Put(webhookReplicaSet, set)
	if failure := w.failing(); failure != "" && w.enforces("pods") {
		set.Status.Conditions = []appsv1.ReplicaSetCondition{
			{Type: appsv1.ReplicaSetReplicaFailure, Message: WebhookError(failure)},
		}
		w.api.Delete(WebhookPodPath)
		w.dropEndpoint()
		return
	}
	w.loadCertificate()
	w.Pod.Start()
	w.SetEndpoint(w.Pod.Addr)
	w.putPod(corev1.ConditionTrue, corev1.ContainerStatus{})
	w.FailCalls("")
}

// RefusedTwice leaves the ReplicaSet failing for ten minutes with that condition, and gives it an event of that age.
func (w *Webhook) RefusedTwice(condition, event string, eventAge time.Duration) {
	set := &appsv1.ReplicaSet{ObjectMeta: webhookLabels()}
	set.Status.Conditions = []appsv1.ReplicaSetCondition{{
		Type: appsv1.ReplicaSetReplicaFailure, Message: condition,
		LastTransitionTime: metav1.NewTime(time.Now().Add(-10 * time.Minute)),
	}}
	w.api.Put(webhookReplicaSet, set)
	w.api.Put("/api/v1/namespaces/policy/events/refused", &corev1.Event{
		InvolvedObject: corev1.ObjectReference{Name: "gate-7"}, Type: corev1.EventTypeWarning, Reason: "FailedCreate",
		Message: "Error creating: " + event, LastTimestamp: metav1.NewTime(time.Now().Add(-eventAge)),
	})
}

// SetEndpoint lists the pod as ready at that address.
func (w *Webhook) SetEndpoint(address string) {
	at := netip.MustParseAddrPort(address)
	w.api.Put(WebhookSlicePath, &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: w.name()}},
		Endpoints: []discoveryv1.Endpoint{
			{Addresses: []string{at.Addr().String()}, TargetRef: &corev1.ObjectReference{Name: "gate-1"}},
		},
		Ports: []discoveryv1.EndpointPort{{Name: new("https"), Port: new(int32(at.Port()))}},
	})
}

// OnlyEndpoints serves the pod's address the way clusters did before EndpointSlices.
func (w *Webhook) OnlyEndpoints() {
	at := netip.MustParseAddrPort(w.Pod.Addr)
	w.api.Handle(http.MethodGet, "/apis/discovery.k8s.io/v1/namespaces/policy/endpointslices", http.NotFound)
	w.api.PutJSON("/api/v1/namespaces/policy/endpoints/gate", fmt.Sprintf(
		`{"subsets":[{"addresses":[{"ip":%q,"targetRef":{"name":"gate-1"}}],"ports":[{"name":"https","port":%d}]}]}`,
		at.Addr(), at.Port()))
}

func (w *Webhook) dropEndpoint() {
	w.api.Delete(WebhookSlicePath)
	w.FailCalls(`no endpoints available for service "gate"`)
}

func (w *Webhook) putPod(ready corev1.ConditionStatus, container corev1.ContainerStatus) {
	w.mu.Lock()
	meta := webhookLabels()
	meta.UID = types.UID("uid-" + strconv.Itoa(w.pods))
	meta.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "gate-7", Controller: new(true)}}
	w.mu.Unlock()
	container.Name = "main"
	w.api.Put(WebhookPodPath, &corev1.Pod{ObjectMeta: meta, Spec: webhookPodSpec(), Status: corev1.PodStatus{
		Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
		ContainerStatuses: []corev1.ContainerStatus{container},
	}})
}

func ended(reason string, ago time.Duration) corev1.ContainerState {
	return corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{
			Reason: reason, ExitCode: 137, FinishedAt: metav1.NewTime(time.Now().Add(-ago)),
		},
	}
}

// Restarted leaves the pod ready, after that many restarts.
func (w *Webhook) Restarted(count int32, reason string, ago time.Duration) {
	w.putPod(corev1.ConditionTrue,
		corev1.ContainerStatus{RestartCount: count, LastTerminationState: ended(reason, ago)})
}

// RestartedUnrecorded leaves the pod running after that many restarts, with last in place of a real exit.
func (w *Webhook) RestartedUnrecorded(
	count int32, ago time.Duration, ready corev1.ConditionStatus, last *corev1.ContainerStateTerminated,
) {
	running := corev1.ContainerState{
		Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now().Add(-ago))},
	}
	w.putPod(ready, corev1.ContainerStatus{
		RestartCount: count, State: running, LastTerminationState: corev1.ContainerState{Terminated: last},
	})
	if ready != corev1.ConditionTrue {
		w.dropEndpoint()
	}
}

// Wait leaves the pod unready for a reason such as ImagePullBackOff.
func (w *Webhook) Wait(reason string) {
	w.putPod(corev1.ConditionFalse, corev1.ContainerStatus{
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}},
	})
	w.dropEndpoint()
}

// Crash leaves the pod backing off, after it ended for that reason with that log.
func (w *Webhook) Crash(reason, log string) {
	backOff := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	w.putPod(corev1.ConditionFalse, corev1.ContainerStatus{
		RestartCount: 4, State: backOff, LastTerminationState: ended(reason, time.Minute),
	})
	w.api.Handle(http.MethodGet, WebhookPodPath+"/log", func(out http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("previous") {
			_, _ = fmt.Fprintln(out, log)
		}
	})
	w.dropEndpoint()
}

// Refuse leaves the pod listed as ready, with nothing listening.
func (w *Webhook) Refuse() {
	w.Pod.Stop()
	w.FailCalls("proxy error from 127.0.0.1:9345 while dialing " + w.Pod.Addr + ", code 503: 503 Service Unavailable")
}

// FailCalls makes the API server's calls end in that way; empty lets them through.
func (w *Webhook) FailCalls(ending string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = ending
}

func (w *Webhook) failing() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// WebhookError is the API server's message for a call that ended in that way.
func WebhookError(ending string) string {
	return `Internal error occurred: failed calling webhook "` + WebhookName +
		`": failed to call webhook: Post "https://gate.policy.svc:443/check?timeout=10s": ` + ending
}

func (w *Webhook) admit(out http.ResponseWriter, _ *http.Request) {
	if failure := w.failing(); failure != "" && w.enforces("") {
		Refuse(out, http.StatusInternalServerError, WebhookError(failure))
		return
	}
	reply(out, http.StatusCreated, corev1.ConfigMap{})
}

func (w *Webhook) serveScale(out http.ResponseWriter, r *http.Request) {
	var scale autoscalingv1.Scale
	if r.Method == http.MethodPut {
		w.api.n.check(json.NewDecoder(r.Body).Decode(&scale))
		w.Scale(scale.Spec.Replicas)
	}
	scale.Spec.Replicas = *Stored[appsv1.Deployment](w.api, WebhookDeploymentPath).Spec.Replicas
	reply(out, http.StatusOK, scale)
}

package fixes

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"sync"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/plan"
)

var admin = facts.Credentials{Kubeconfig: "/etc/admin.conf"}

// apiServer has one Deployment and one pod.
type apiServer struct {
	*testing.T
	mu                sync.Mutex
	replicas, version int32
	podUID            string
	// meddle runs once, between a read of the scale and its write.
	meddle func()
	// loseReply stores a write, and answers with a gateway's timeout.
	loseReply bool
}

func (f fixture) serveAPI() *apiServer {
	api := &apiServer{T: f.T}
	const scale = "/apis/apps/v1/namespaces/hooks/deployments/webhook/scale"
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+scale, api.getScale)
	mux.HandleFunc("GET "+path.Dir(scale), api.getScale)
	mux.HandleFunc("PUT "+scale, api.putScale)
	mux.HandleFunc("DELETE /api/v1/namespaces/hooks/pods/webhook-0", api.deletePod)
	f.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.mu.Lock()
		defer api.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	return api
}

// serve starts the server that the admin's kubeconfig names.
func (f fixture) serve(handler http.Handler) {
	server := httptest.NewTLSServer(handler)
	f.Cleanup(server.Close)
	f.write("/etc/ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	f.write(admin.Kubeconfig, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c",
		"contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority": "ca.crt"}}]}`, server.URL))
}

func (a *apiServer) getScale(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintf(w, `{"metadata": {"resourceVersion": "%d"}, "spec": {"replicas": %d}}`, a.version, a.replicas)
}

func (a *apiServer) putScale(w http.ResponseWriter, r *http.Request) {
	if a.meddle != nil {
		a.meddle()
		a.meddle, a.version = nil, a.version+1
	}
	var scale autoscalingv1.Scale
	if err := json.NewDecoder(r.Body).Decode(&scale); err != nil {
		a.Error(err)
	}
	if scale.ResourceVersion != "" && scale.ResourceVersion != strconv.Itoa(int(a.version)) {
		w.WriteHeader(http.StatusConflict)
		return
	}
	if a.replicas, a.version = scale.Spec.Replicas, a.version+1; a.loseReply {
		a.loseReply = false
		w.WriteHeader(http.StatusGatewayTimeout)
	}
}

func (a *apiServer) deletePod(w http.ResponseWriter, r *http.Request) {
	var options metav1.DeleteOptions
	if err := json.NewDecoder(r.Body).Decode(&options); err != nil || options.GracePeriodSeconds != nil {
		a.Errorf("the deletion is not graceful: %+v, %v", options, err)
	}
	switch {
	case a.podUID == "":
		w.WriteHeader(http.StatusNotFound)
	case options.Preconditions != nil && string(*options.Preconditions.UID) != a.podUID:
		w.WriteHeader(http.StatusConflict)
	default:
		a.podUID = ""
	}
}

func (a *apiServer) locked(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
}

func (a *apiServer) wantReplicas(want int32) {
	a.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.replicas != want {
		a.Errorf("there are %d replicas, want %d", a.replicas, want)
	}
}

func scaleUp() plan.Step {
	return plan.Step{Action: &plan.Scale{Credentials: admin, Namespace: "hooks", Deployment: "webhook", To: 1}}
}

func TestScalingOutlastsAStatusUpdateAndIsUndone(t *testing.T) {
	f := newFixture(t)
	api := f.serveAPI()
	api.locked(func() { api.meddle = func() {} })
	f.apply(planOf(scaleUp()), quiet(), Done)
	api.wantReplicas(1)
	f.undo("")
	api.wantReplicas(0)
}

func TestScalingNeitherOverwritesNorClaimsAConcurrentChange(t *testing.T) {
	for _, theirs := range []int32{1, 3} {
		t.Run(fmt.Sprint(theirs), func(t *testing.T) {
			f := newFixture(t)
			api := f.serveAPI()
			api.locked(func() { api.meddle = func() { api.replicas = theirs } })
			f.wantRefusal(f.apply(planOf(scaleUp()), quiet(), RolledBack).Failure, "refuse.replicas-changed")
			api.wantReplicas(theirs)
			f.undoRefused("", "refuse.nothing-to-undo")
		})
	}
}

func TestScalingWhoseReplyWasLostCanBeUndone(t *testing.T) {
	f := newFixture(t)
	api := f.serveAPI()
	api.locked(func() { api.loseReply = true })
	f.apply(planOf(scaleUp()), quiet(), Failed)
	api.wantReplicas(1)
	f.undo("")
	api.wantReplicas(0)
}

func TestUndoRefusesADeploymentScaledSince(t *testing.T) {
	f := newFixture(t)
	api := f.serveAPI()
	f.apply(planOf(scaleUp()), quiet(), Done)
	api.locked(func() { api.replicas = 3 })
	if now := f.undoRefused("", "refuse.replicas-changed").Message.Args["replicas"]; now != "3" {
		t.Errorf("it says %q replicas", now)
	}
}

func TestOnlyThePreviewedPodIsDeleted(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after string
		state         State
	}{
		"still there":  {"previewed", "", Done},
		"gone already": {"", "", Done},
		"replaced":     {"its successor", "its successor", RolledBack},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			api := f.serveAPI()
			api.locked(func() { api.podUID = tc.before })
			deletion := plan.DeletePod{Credentials: admin, Pod: facts.PodName{Namespace: "hooks", Name: "webhook-0"}, UID: "previewed"}
			f.apply(planOf(plan.Step{Action: &deletion}), quiet(), tc.state)
			api.locked(func() {
				if api.podUID != tc.after {
					t.Errorf("the pod is now %q", api.podUID)
				}
			})
			f.undoRefused("", "refuse.nothing-to-undo")
		})
	}
}

package fixes

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/plan"
)

const (
	objectPath  = "/apis/example.com/v1/things/one"
	firstObject = `{"metadata":{"name":"one","uid":"first"},"spec":{"replicas":1},"webhooks":[{"failurePolicy":"Fail","name":"hook"}]}`
)

var (
	replicasField = facts.Field{"spec", "replicas"}
	policyField   = facts.Field{"webhooks", facts.Named("hook"), "failurePolicy"}
)

// objectKinds has each step that changes an API object, the field that shows it, and that field before and after.
var objectKinds = map[string]struct {
	step          plan.Step
	field         facts.Field
	before, after string
}{
	"scale":  {plan.Step{Action: &plan.Scale{Credentials: admin, Deployment: "one", From: 1, To: 2}}, replicasField, "1", "2"},
	"field":  {plan.Step{Action: &plan.SetField{Credentials: admin, Object: objectPath, Field: replicasField, From: "1", To: "2"}}, replicasField, "1", "2"},
	"policy": {plan.Step{Action: &plan.Policy{Credentials: admin, Object: objectPath, Webhooks: []string{"hook"}, Relax: true}}, policyField, `"Fail"`, `"Ignore"`},
	"delete": {plan.Step{Action: &plan.Delete{Credentials: admin, Object: objectPath, UID: "first"}}, replicasField, "1", facts.Absent},
}

// oneObject is an API server that has the same object at every path.
type oneObject struct {
	fixture
	mu      sync.Mutex
	content json.RawMessage
	// kill, if set, ends the client once its next write is stored, and before it is answered.
	kill func()
}

func serveOneObject(t *testing.T) *oneObject {
	o := &oneObject{fixture: newFixture(t), content: json.RawMessage(firstObject)}
	o.serve(o)
	return o
}

func (o *oneObject) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	switch {
	case r.Method == http.MethodPost:
		o.content, _ = facts.Field{"metadata", "uid"}.Set(body, `"second"`, nil)
	case o.content == nil:
		w.WriteHeader(http.StatusNotFound)
		return
	case r.Method == http.MethodGet:
		_, _ = w.Write(o.content)
		return
	case r.Method == http.MethodDelete:
		o.content = nil
	default:
		o.content = body
	}
	if o.kill != nil {
		o.kill()
		o.kill = nil
		<-r.Context().Done()
	}
}

// killAround kills a wizard just before its write, or just after the server has stored it.
func (o *oneObject) killAround(stored, undo bool) {
	o.Helper()
	if !stored {
		o.killAt(1, undo)
		return
	}
	ctx, kill := context.WithCancel(o.Context())
	defer kill()
	o.mu.Lock()
	o.kill = kill
	o.mu.Unlock()
	o.killBy(ctx, math.MaxInt, undo)
}

func (o *oneObject) want(field facts.Field, want string) {
	o.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	got := facts.Absent
	if o.content != nil {
		got, _ = field.In(o.content)
	}
	if got != want {
		o.Errorf("%s is %s, want %s", field, got, want)
	}
}

func TestAChangeToAnObjectSurvivesAKillOnEitherSideOfItsWrite(t *testing.T) {
	for name, kind := range objectKinds {
		for _, stored := range []bool{false, true} {
			try := func(way string, steps func(*oneObject)) {
				t.Run(name+"/"+strconv.FormatBool(stored)+"/"+way, func(t *testing.T) {
					t.Setenv(kindVariable, name)
					o := serveOneObject(t)
					steps(o)
					o.undo("")
					o.want(kind.field, kind.before)
					o.want(facts.Field{"metadata", "annotations", facts.RelaxedMark}, facts.Absent)
					o.undoRefused("", "refuse.nothing-to-undo")
				})
			}
			try("undone", func(o *oneObject) {
				o.killAround(stored, false)
				o.wantHistory(Interrupted)
				o.want(kind.field, map[bool]string{false: kind.before, true: kind.after}[stored])
			})
			try("finished", func(o *oneObject) {
				o.killAround(stored, false)
				rest, err := o.engine().PlanFinish(o.Context(), "")
				o.must(err)
				o.apply(rest, quiet(), Done)
				o.want(kind.field, kind.after)
			})
			try("undo retried", func(o *oneObject) {
				o.apply(planOf(kind.step), quiet(), Done)
				o.killAround(stored, true)
				o.wantHistory(Interrupted, Done)
				o.want(kind.field, map[bool]string{false: kind.after, true: kind.before}[stored])
			})
		}
	}
}

func TestNoUndoTakesAnotherObjectOfThatNameForItsOwn(t *testing.T) {
	o := serveOneObject(t)
	o.apply(planOf(objectKinds["delete"].step), quiet(), Done)
	o.mu.Lock()
	o.content = json.RawMessage(`{"metadata":{"name":"one","uid":"theirs"},"spec":{"replicas":7}}`)
	o.mu.Unlock()
	o.undoRefused("", "refuse.object-replaced")
	o.want(replicasField, "7")
}

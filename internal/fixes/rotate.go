package fixes

import (
	"context"
	"crypto/tls"
	"time"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

type rotateStep struct{ *plan.Rotate }

func (rotateStep) rehearse(context.Context, rehearsal) error { return nil }

func (s rotateStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	return r.rotate(ctx, *s.Rotate)
}

func (rotateStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (rotateStep) repeatable() bool { return true }

// rotate may be cancelled while it waits: until then the embedded certificate serves.
func (r *run) rotate(ctx context.Context, step plan.Rotate) error {
	// The request is signed only once the API server and the controller manager are both back.
	waiting, cancel := context.WithTimeout(ctx, 2*r.StepTimeout)
	defer cancel()
	for !r.validPair(step.Pair) {
		select {
		case <-time.After(time.Second):
		case <-waiting.Done():
			return orCancelled(ctx, msg.Fail("refuse.not-rotated", "kubeconfig", step.Kubeconfig, "path", step.Pair))
		}
	}
	writing, cancel := r.stepContext(ctx)
	defer cancel()
	at := facts.Location{Path: step.Kubeconfig}
	now, err := r.read(writing, at)
	if err != nil {
		return err
	}
	edited, err := conf.UseClientPair(now.bytes, step.Pair)
	if err != nil {
		return msg.Fail("refuse.cannot-edit", "path", step.Kubeconfig).With(err.Error())
	}
	return r.Machine.Write(writing, at, edited, 0o600)
}

func (e *Engine) validPair(path string) bool {
	content, _ := e.Machine.ReadFile(path) // then it is no pair
	pair, err := tls.X509KeyPair(content, content)
	return err == nil && time.Now().Before(pair.Leaf.NotAfter)
}

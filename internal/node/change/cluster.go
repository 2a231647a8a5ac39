package change

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

func scalePath(s plan.Scale) string {
	return path.Join(s.Object(), "scale")
}

func (m Machine) readScale(ctx context.Context, s plan.Scale) (*node.API, kube.Scale, error) {
	api, err := m.API(ctx, s.Credentials)
	if err != nil {
		return nil, kube.Scale{}, err
	}
	scale, err := node.Fetch[kube.Scale](ctx, api, scalePath(s), nil)
	return api, scale, err
}

// Replicas reads how many replicas the step's Deployment asks for now.
func (m Machine) Replicas(ctx context.Context, s plan.Scale) (int32, error) {
	_, scale, err := m.readScale(ctx, s)
	return scale.Spec.Replicas, err
}

// Scale writes with the resourceVersion it read, so it cannot overwrite a concurrent change.
func (m Machine) Scale(ctx context.Context, s plan.Scale) error {
	return despiteConflicts(func() error { return m.scaleOnce(ctx, s) })
}

// despiteConflicts reads and writes again, since a mere status update conflicts too.
// It also gives the API server a moment to learn of a webhook that was just relaxed.
func despiteConflicts(write func() error) (err error) {
	const attempts = 3
	for range attempts {
		err = write()
		if refusal, ok := errors.AsType[*node.Refusal](err); ok && strings.Contains(refusal.Message, "failed calling webhook") {
			time.Sleep(time.Second)
		} else if !isConflict(err) {
			break
		}
	}
	return err
}

func isConflict(err error) bool {
	refusal, ok := errors.AsType[*node.Refusal](err)
	return ok && refusal.Code == http.StatusConflict
}

// Declined reports whether an error from a write to the API proves that the cluster
// was left alone. After a timeout or a server's own error, it may not have been.
func Declined(err error) bool {
	_, unsent := errors.AsType[*msg.Error](err)
	refusal, answered := errors.AsType[*node.Refusal](err)
	return unsent || facts.Is(err, facts.Down) || answered && refusal.Code < http.StatusInternalServerError
}

func (m Machine) scaleOnce(ctx context.Context, s plan.Scale) error {
	api, scale, err := m.readScale(ctx, s)
	if err != nil {
		return err
	}
	if scale.Spec.Replicas != s.From {
		return ReplicasChanged(s, scale.Spec.Replicas)
	}
	scale.Spec.Replicas = s.To
	body, err := json.Marshal(scale)
	if err != nil {
		return err
	}
	_, err = node.Send(ctx, api, http.MethodPut, scalePath(s), nil, body)
	return err
}

// ReplicasChanged is the refusal to overwrite a count that someone else has set.
func ReplicasChanged(s plan.Scale, now int32) error {
	return msg.Fail("refuse.replicas-changed", "deployment", s.Namespace+"/"+s.Deployment, "replicas", strconv.Itoa(int(now)))
}

// DeletePod deletes that very pod, with its own grace period.
func (m Machine) DeletePod(ctx context.Context, d plan.DeletePod) error {
	return m.Delete(ctx, plan.Delete{Credentials: d.Credentials, Object: facts.CorePath(d.Pod.Namespace, "pods", d.Pod.Name), UID: d.UID}, "")
}

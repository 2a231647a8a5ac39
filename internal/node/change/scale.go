package change

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strconv"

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
	return msg.Fail("refuse.replicas-changed",
		"deployment", s.Namespace+"/"+s.Deployment, "replicas", strconv.Itoa(int(now)))
}

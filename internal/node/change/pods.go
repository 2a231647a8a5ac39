package change

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

// DeletePod deletes or evicts that very pod, with its own grace period.
func (m Machine) DeletePod(ctx context.Context, d plan.DeletePod) error {
	pod := facts.CorePath(d.Pod.Namespace, "pods", d.Pod.Name)
	if !d.Evict {
		return m.Delete(ctx, plan.Delete{Credentials: d.Credentials, Object: pod, UID: d.UID}, "")
	}
	err := m.evict(ctx, d, pod, "policy/v1")
	if refusedWith(err, http.StatusBadRequest) { // before Kubernetes 1.22
		err = m.evict(ctx, d, pod, "policy/v1beta1")
	}
	switch {
	case node.IsNotFound(err):
		return nil // gone already, which is all that was asked
	case isConflict(err):
		return msg.Fail("refuse.changed").With(facts.Explain(err).Detail) // another has taken its name
	case refusedWith(err, http.StatusTooManyRequests): // it was sent several times, so the budget had time to catch up
		return msg.Fail("refuse.not-evicted", "pod", d.Pod.String()).With(facts.Explain(err).Detail)
	}
	return err
}

type eviction struct {
	metav1.TypeMeta
	Metadata      metav1.ObjectMeta    `json:"metadata"`
	DeleteOptions metav1.DeleteOptions `json:"deleteOptions"`
}

func (m Machine) evict(ctx context.Context, d plan.DeletePod, pod, version string) error {
	body, err := json.Marshal(eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: version, Kind: "Eviction"},
		Metadata:      metav1.ObjectMeta{Namespace: d.Pod.Namespace, Name: d.Pod.Name},
		DeleteOptions: metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(d.UID))}},
	})
	if err != nil {
		return err
	}
	return despiteConflicts(func() error {
		_, err := m.send(ctx, d.Credentials, http.MethodPost, pod+"/eviction", body)
		return err
	})
}

func refusedWith(err error, code int) bool {
	refusal, ok := errors.AsType[*node.Refusal](err)
	return ok && refusal.Code == code
}

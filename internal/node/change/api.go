package change

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
)

// despiteConflicts reads and writes again, since a mere status update conflicts too.
// It also gives the API server a moment to learn of a webhook that was just relaxed.
func despiteConflicts(write func() error) (err error) {
	const attempts = 3
	for range attempts {
		err = write()
		refusal, ok := errors.AsType[*node.Refusal](err)
		if ok && strings.Contains(refusal.Message, "failed calling webhook") {
			time.Sleep(time.Second)
		} else if !isConflict(err) {
			break
		}
	}
	return err
}

func isConflict(err error) bool { return refusedWith(err, http.StatusConflict) }

// Declined reports whether an error from a write to the API proves that the cluster
// was left alone. After a timeout or a server's own error, it may not have been.
func Declined(err error) bool {
	_, unsent := errors.AsType[*msg.Error](err)
	refusal, answered := errors.AsType[*node.Refusal](err)
	return unsent || facts.Is(err, facts.Down) || answered && refusal.Code < http.StatusInternalServerError
}

// Object reads an API object as it is now.
func (m Machine) Object(ctx context.Context, credentials facts.Credentials, object string) (json.RawMessage, error) {
	return m.send(ctx, credentials, http.MethodGet, object, nil)
}

func (m Machine) send(
	ctx context.Context, credentials facts.Credentials, method, object string, body []byte,
) ([]byte, error) {
	api, err := m.API(ctx, credentials)
	if err != nil {
		return nil, err
	}
	return node.Send(ctx, api, method, object, nil, body)
}

// update writes an object back with the resourceVersion that it was read with, so it cannot
// overwrite a concurrent change.
func (m Machine) update(
	ctx context.Context, credentials facts.Credentials, object string,
	amend func(json.RawMessage) (json.RawMessage, error),
) error {
	return despiteConflicts(func() error {
		content, err := m.Object(ctx, credentials, object)
		if err == nil {
			content, err = amend(content)
		}
		if err == nil {
			_, err = m.send(ctx, credentials, http.MethodPut, object, content)
		}
		return err
	})
}

// MetadataOf is empty for what is no object.
func MetadataOf(object json.RawMessage) metav1.ObjectMeta {
	var parsed metav1.PartialObjectMetadata
	_ = json.Unmarshal(object, &parsed) // its emptiness then matches no UID
	return parsed.ObjectMeta
}

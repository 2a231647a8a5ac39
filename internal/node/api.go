package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s-wizard/internal/facts"
)

const maxAPIReply = 64 << 20

// API is a Kubernetes API server, spoken to in plain JSON: the generated
// clientset would double the size of the binary.
type API struct {
	server *url.URL
	client *http.Client
}

// Refusal is an error status from the API server.
type Refusal struct {
	Code    int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// IsNotFound reports whether the API server said that the object does not exist.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == http.StatusNotFound
}

// API opens the cluster with those credentials. Its connections close once they are idle.
func (h *Host) API(ctx context.Context, credentials facts.Credentials) (*API, error) {
	config, err := h.kubeconfig(credentials.Kubeconfig)
	if err != nil {
		return nil, err
	}
	api, err := config.api()
	if err != nil || !credentials.ViaClusterState {
		return api, err
	}
	content, err := rkeAdminKubeconfig(ctx, api)
	if err != nil {
		return nil, err
	}
	admin, err := h.parseKubeconfig(clusterStateName, content)
	if err != nil {
		return nil, err
	}
	// The stored address may be another node's; this one's is already verified.
	config.user = admin.user
	return config.api()
}

// Fetch gets one object or list.
func Fetch[Object any](ctx context.Context, api *API, path string, query url.Values) (Object, error) {
	var object Object
	body, err := Send(ctx, api, http.MethodGet, path, query, nil)
	if err != nil {
		return object, err
	}
	if err := json.Unmarshal(body, &object); err != nil {
		return object, facts.Because(facts.Malformed, path, err)
	}
	return object, nil
}

// DryRun sends a write that passes admission and is never stored.
func (a *API) DryRun(ctx context.Context, method, path string, body []byte) error {
	_, err := Send(ctx, a, method, path, url.Values{"dryRun": {metav1.DryRunAll}}, body)
	return err
}

// Send makes one request. Probes use Fetch and DryRun instead.
func Send(ctx context.Context, api *API, method, path string, query url.Values, body []byte) ([]byte, error) {
	target := api.server.JoinPath(path)
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	subject := "kube-apiserver " + api.server.Host
	response, err := api.client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, &facts.Problem{Reason: facts.Down, Subject: subject, Detail: syscall.ECONNREFUSED.Error()}
	} else if err != nil {
		return nil, facts.ProblemOf(subject, err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxAPIReply))
	if err != nil {
		return nil, facts.ProblemOf(subject, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return reply, nil
	}
	return nil, refusal(subject, response, reply)
}

func refusal(subject string, response *http.Response, reply []byte) error {
	var status metav1.Status
	if json.Unmarshal(reply, &status) != nil || status.Message == "" {
		status.Message = response.Status
	}
	problem := &facts.Problem{Reason: facts.Failed, Subject: subject, Detail: strings.TrimSpace(status.Message)}
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		problem.Reason = facts.Denied
	}
	return errors.Join(problem, &Refusal{Code: response.StatusCode, Message: problem.Detail})
}

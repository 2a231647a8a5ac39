package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s-wizard/internal/facts"
)

const maxAPIReply = 64 << 20

// API is a Kubernetes API server, spoken to in plain JSON: the generated
// clientset would double the size of the binary.
type API struct {
	server *url.URL
	client *http.Client
	// slots keeps a look at many webhooks from flooding a server that may be struggling.
	slots chan struct{}
}

// Refusal is an error status from the API server.
type Refusal struct {
	Code    int
	Message string

	retryAfter time.Duration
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
	api, err := config.api(ctx)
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
	return config.api(ctx)
}

// Fetch gets one object, or one page of a list.
func Fetch[Object any](ctx context.Context, api *API, path string, query url.Values) (Object, error) {
	return decoded[Object](ctx, api, request{method: http.MethodGet, path: path, query: query})
}

func decoded[Object any](ctx context.Context, api *API, r request) (object Object, err error) {
	body, err := api.send(ctx, r)
	if err != nil {
		return object, err
	}
	if err := json.Unmarshal(body, &object); err != nil {
		return object, facts.Because(facts.Malformed, r.path, err)
	}
	return object, nil
}

// DryRun sends a write that passes admission and is never stored.
func (a *API) DryRun(ctx context.Context, method, path string, body []byte) error {
	_, err := Send(ctx, a, method, path, url.Values{"dryRun": {metav1.DryRunAll}}, body)
	return err
}

// Send makes one request. Probes use Fetch, List and DryRun instead.
func Send(ctx context.Context, api *API, method, path string, query url.Values, body []byte) ([]byte, error) {
	return api.send(ctx, request{method: method, path: path, query: query, body: body})
}

type request struct {
	method, path, accept string
	query                url.Values
	body                 []byte
}

func (a *API) subject() string { return "kube-apiserver " + a.server.Host }

// send waits as long as a throttling server asks, while the deadline leaves time for that.
func (a *API) send(ctx context.Context, r request) ([]byte, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		reply, err := a.sendOnce(ctx, r)
		throttled, is := errors.AsType[*Refusal](err)
		if !is || throttled.Code != http.StatusTooManyRequests || attempt == attempts {
			return reply, err
		}
		if deadline, bounded := ctx.Deadline(); bounded && time.Until(deadline) < throttled.retryAfter+time.Second {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(throttled.retryAfter):
		}
	}
}

func (a *API) sendOnce(ctx context.Context, r request) ([]byte, error) {
	// A dry run may wait on a dead webhook, and must not keep the reads that explain it waiting too.
	if r.method == http.MethodGet {
		select {
		case a.slots <- struct{}{}:
			defer func() { <-a.slots }()
		case <-ctx.Done():
			return nil, facts.ProblemOf(a.subject(), ctx.Err())
		}
	}
	target := a.server.JoinPath(r.path)
	target.RawQuery = r.query.Encode()
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Accept", r.accept+"application/json")
	outgoing.Header.Set("Content-Type", "application/json")
	if r.method == http.MethodPatch {
		outgoing.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.client.Do(outgoing)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, &facts.Problem{Reason: facts.Down, Subject: a.subject(), Detail: syscall.ECONNREFUSED.Error()}
	} else if err != nil {
		return nil, facts.ProblemOf(a.subject(), err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxAPIReply))
	if err != nil {
		return nil, facts.ProblemOf(a.subject(), err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return reply, nil
	}
	return nil, refusal(a.subject(), response, reply)
}

func refusal(subject string, response *http.Response, reply []byte) error {
	var status metav1.Status
	if json.Unmarshal(reply, &status) != nil || status.Message == "" {
		status.Message = response.Status
	}
	problem := &facts.Problem{Reason: facts.Failed, Subject: subject, Detail: strings.TrimSpace(status.Message)}
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		problem.Reason = facts.Denied
	case http.StatusTooManyRequests:
		problem.Reason = facts.Throttled
	}
	seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	if err != nil {
		seconds = 1
	}
	return errors.Join(problem, &Refusal{
		Code: response.StatusCode, Message: problem.Detail, retryAfter: time.Duration(seconds) * time.Second,
	})
}

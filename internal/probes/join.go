package probes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() { register(facts.JoinTrial, (*Run).joinTrial) }

var bootstrapToken = regexp.MustCompile(`^([a-z0-9]{6})\.([a-z0-9]{16})$`)

// rehearsal goes through a join's handshake and stops short of registering.
type rehearsal struct {
	*caller
	query facts.JoinQuery
	token string
	trial facts.Trial
}

func (run *Run) joinTrial(ctx context.Context, query facts.JoinQuery) (facts.Trial, error) {
	server, err := url.Parse(query.URL)
	if err != nil || server.Scheme != "https" || server.Hostname() == "" {
		return facts.Trial{
			Server: facts.Server{Address: query.URL, FailedAt: facts.HopURL}, Verdict: facts.TokenWithheld,
		}, nil
	}
	server.Path = "" // every installer asks at the root
	r := &rehearsal{
		caller: run.caller(server, "", query.Via), query: query, token: facts.Secret(ctx, query.Handle),
		trial: facts.Trial{Pinned: query.Pins, Verdict: facts.TokenWithheld},
	}
	var knownCA []byte
	if query.Installer.Supervised() {
		config, err := run.joinConfig(ctx)
		if err == nil {
			// only a node that once joined has it
			knownCA, _ = run.Host.ReadFile(config.dataDir() + "/agent/server-ca.crt")
		}
		if query.Handle == facts.ConfiguredToken {
			if err != nil {
				return facts.Trial{}, err
			}
			token, err := run.configuredToken(config)
			if err != nil {
				return facts.Trial{}, err
			}
			r.token = token.Value
		}
	}
	ctx, cancel := run.part(ctx, 0.8)
	defer cancel()
	switch query.Installer {
	case facts.KubeadmJoin:
		r.kubeadm(ctx)
	case facts.K3sJoin, facts.RKE2Join:
		r.supervisor(ctx, knownCA)
	default:
		r.rancher(ctx)
	}
	r.trial.Server = r.seen
	return r.trial, run.ctx.Err()
}

// fetch gets a document that the service to join gives to anyone.
func (r *rehearsal) fetch(ctx context.Context, path string) ([]byte, bool) {
	reply, answered := r.get(ctx, path)
	switch {
	case !answered:
	case reply.Status >= http.StatusInternalServerError:
		r.fail(facts.HopHTTP, errors.New(statusLine(path, reply)))
	case reply.Status != http.StatusOK:
		r.fail(facts.HopService, errors.New(statusLine(path, reply)))
	}
	return reply.Body, r.seen.FailedAt == ""
}

var errNotPinned = errors.New("the server's CA has another hash")

// offerToken sends the token, if the server is verified, and notes the answer.
func (r *rehearsal) offerToken(ctx context.Context, path, authorization string) node.Reply {
	reply, err := r.getAs(ctx, path, authorization)
	switch {
	case errors.Is(err, errUnverified):
		r.trial.Verdict = facts.TokenWithheld
	case err != nil:
		r.trial.Verdict, r.trial.Reply = facts.TokenUnanswered, err.Error()
	case reply.Status == http.StatusOK:
		r.trial.Verdict, r.trial.Reply = facts.TokenAccepted, ""
	case reply.Status == http.StatusUnauthorized, reply.Status == http.StatusForbidden:
		r.trial.Verdict, r.trial.Reply = facts.TokenRefused, statusLine(path, reply)
	default:
		r.trial.Verdict, r.trial.Reply = facts.TokenUnanswered, statusLine(path, reply)
	}
	return reply
}

// statusLine leaves the body out: a server may echo what it was sent.
func statusLine(path string, reply node.Reply) string {
	return fmt.Sprintf("GET %s: %d %s", path, reply.Status, http.StatusText(reply.Status))
}

package probes

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"

	"k8s-wizard/internal/facts"
)

// rancher follows the agents' scripts as far as the token, whose first use registers the machine.
func (r *rehearsal) rancher(ctx context.Context) {
	if r.trial.Verdict = facts.TokenUntestable; r.token == "" {
		r.trial.Verdict = facts.TokenAbsent
	}
	pong, fetched := r.fetch(ctx, "/ping")
	switch {
	case !fetched:
		return
	case strings.TrimSpace(string(pong)) != "pong":
		r.fail(facts.HopService, errors.New("GET /ping: the answer is not pong"))
		return
	}
	strict, scriptPin := r.agentTLSMode(ctx)
	pins := r.query.Pins
	if len(pins) == 0 {
		// With nothing pinned, the script itself comes from a server that only the system's roots vouch for.
		if !r.verify(nil, true) || !strict {
			return
		}
		if scriptPin == "" {
			r.trial.Strict = true
			r.distrust(errors.New("strict CA verification with no CA checksum"))
			return
		}
		pins = []string{scriptPin}
	}
	bundle, fetched := r.rancherCA(ctx)
	if !fetched {
		return
	}
	authorities, err := cert.ParseCertsPEM(bundle)
	if err != nil {
		r.fail(facts.HopCA, errors.New("cacerts holds no certificate"))
		return
	}
	switch r.trial.Offered = sha256Hex(bundle); {
	case !slices.Contains(pins, r.trial.Offered):
		r.distrust(errNotPinned)
	case !strict && r.publiclyTrusted():
		r.verify(nil, true)
	default:
		r.verify(poolOf(authorities), true)
		r.trial.Strict = strict && r.seen.FailedAt == facts.HopCA && r.publiclyTrusted()
	}
}

func (r *rehearsal) distrust(why error) {
	r.fail(facts.HopCA, why)
	r.seen.Verified = false
}

// Rancher writes these at the head of the script that it serves.
var (
	strictInScript   = regexp.MustCompile(`(?mi)^(?:export )?STRICT_VERIFY=["']?true`)
	checksumInScript = regexp.MustCompile(`(?m)^CATTLE_CA_CHECKSUM=["']?([0-9a-f]{64})`)
)

// agentTLSMode reads, and never runs, the system agent's script. One that cannot be had says nothing.
func (r *rehearsal) agentTLSMode(ctx context.Context) (strict bool, pin string) {
	var script []byte
	if r.query.Installer == facts.SystemAgent {
		aside := *r.caller // a failure here is no failure of the join
		if reply, _ := aside.get(ctx, "/system-agent-install.sh"); reply.Status == http.StatusOK {
			script = reply.Body
		}
	}
	if match := checksumInScript.FindSubmatch(script); match != nil {
		pin = string(match[1])
	}
	return r.query.StrictVerify == "true" || r.query.StrictVerify == "" && strictInScript.Match(script), pin
}

// rancherCA is the very bytes that the installer hashes.
func (r *rehearsal) rancherCA(ctx context.Context) ([]byte, bool) {
	if r.query.Installer == facts.SystemAgent {
		return r.fetch(ctx, "/cacerts")
	}
	body, fetched := r.fetch(ctx, "/v3/settings/cacerts")
	var setting struct {
		Value string `json:"value"`
	}
	_ = json.Unmarshal(body, &setting) // anything else holds no certificate
	return []byte(setting.Value + "\n"), fetched
}

package probes

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"k8s.io/client-go/util/cert"

	"k8s-wizard/internal/facts"
)

// The hash may be left out of a full token, and a bootstrap token has no user.
var fullToken = regexp.MustCompile(`^K10([0-9a-f]{64})?::(?:[^:]*:(.+)|([a-z0-9]{6}\.[a-z0-9]{16}))$`)

// supervisor follows an agent's first steps. It never asks for the *-kubelet.crt
// files, which would tie the node's name to a password.
func (r *rehearsal) supervisor(ctx context.Context, knownCA []byte) {
	pin, secret := "", r.token
	switch parts := fullToken.FindStringSubmatch(r.token); {
	case parts != nil:
		pin, secret = parts[1], parts[2]+parts[3]
	case r.token == "":
		r.trial.Verdict = facts.TokenAbsent
	case strings.HasPrefix(r.token, "K10"):
		r.trial.Verdict, secret = facts.TokenMalformed, ""
	}
	bundle, fetched := r.fetch(ctx, "/cacerts")
	if !fetched {
		return
	}
	authorities, err := cert.ParseCertsPEM(bundle)
	if err != nil {
		r.fail(facts.HopService, errors.New("GET /cacerts: no certificate"))
		return
	}
	hash, covered := bundleHash(bundle, authorities)
	if r.trial.Offered = hash; pin != "" {
		r.trial.Pinned = []string{pin}
	}
	switch {
	case pin == hash:
		r.verify(poolOf(covered), true)
	case r.publiclyTrusted():
		r.verify(nil, true)
	case pin != "":
		r.fail(facts.HopCA, errNotPinned)
	default:
		r.verify(poolOf(authorities), bytes.Equal(bundle, knownCA))
	}
	if r.seen.FailedAt == "" && secret != "" {
		r.offerSecret(ctx, secret)
	}
}

func (r *rehearsal) offerSecret(ctx context.Context, secret string) {
	prefix := "/v1-" + string(r.query.Installer)
	login := func(user string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+secret)) }
	// Each logs in under its role, whichever user its token names. An agent's token admits no server.
	switch {
	case r.query.AsServer:
		r.offerToken(ctx, prefix+"/encrypt/status", login("server"))
	case bootstrapToken.MatchString(secret):
		r.offerToken(ctx, prefix+"/config", "Bearer "+secret)
	default:
		r.offerToken(ctx, prefix+"/config", login("node"))
	}
}

// bundleHash is the hash that a token carries, and the authorities that it vouches for:
// the whole file or, where that is a chain, only its root.
func bundleHash(bundle []byte, authorities []*x509.Certificate) (string, []*x509.Certificate) {
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	for _, ca := range authorities[1:] {
		if len(ca.AuthorityKeyId) == 0 || bytes.Equal(ca.AuthorityKeyId, ca.SubjectKeyId) {
			options.Roots.AddCert(ca)
		} else {
			options.Intermediates.AddCert(ca)
		}
	}
	if chains, err := authorities[0].Verify(options); err == nil {
		root := chains[0][len(chains[0])-1]
		return sha256Hex(root.Raw), chains[0]
	}
	return sha256Hex(bundle), authorities
}

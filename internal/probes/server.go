package probes

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/version"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.Dial, (*Look).dial)
	register(facts.APIServer, (*Look).apiServer)
	register(facts.APIVersion, (*Look).apiVersion)
	register(facts.KubeadmVersion, (*Look).kubeadmVersion)
}

func (l *Look) dial(ctx context.Context, address string) (facts.Connection, error) {
	ctx, cancel := l.part(ctx, 0.5)
	defer cancel()
	conn, err := l.Host.Dial(ctx, address)
	if err != nil {
		return facts.Connection{Refused: errors.Is(err, syscall.ECONNREFUSED), Error: err.Error()}, l.ctx.Err()
	}
	return facts.Connection{}, conn.Close()
}

// apiServer tries name, route, TCP, TLS and HTTP in turn. Only a server that is verified, and turns
// strangers away, is shown the kubeconfig's certificate.
func (l *Look) apiServer(ctx context.Context, query facts.ServerQuery) (facts.Server, error) {
	trust, err := l.Host.Trust(query.Kubeconfig)
	if err != nil {
		return facts.Server{}, err
	}
	var roots *x509.CertPool
	if len(trust.CA) > 0 {
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(trust.CA) {
			return facts.Server{}, facts.Because(facts.Malformed, query.Kubeconfig, errors.New("certificate-authority holds no certificate"))
		}
	}
	ctx, cancel := l.part(ctx, 0.8)
	defer cancel()
	c := l.caller(trust.Server, trust.ServerName, query.Via)
	reply, answered := c.get(ctx, "healthz")
	if len(c.chain) > 0 && !trust.Unverified {
		c.verify(roots, true)
	}
	// RKE1, RKE2 and k3s run with anonymous-auth=false.
	if answered && (reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden) {
		reply, _ = c.getWithCertificate(ctx, "healthz", query.Kubeconfig) // other checks judge the certificate
	}
	if c.seen.FailedAt == "" && reply.Status >= http.StatusInternalServerError {
		c.fail(facts.HopHTTP, fmt.Errorf("GET /healthz: %d %s", reply.Status, failedHealthChecks(string(reply.Body))))
	}
	return c.seen, l.ctx.Err()
}

func (l *Look) apiVersion(ctx context.Context, credentials facts.Credentials) (facts.Greeting, error) {
	api, err := l.api(ctx, credentials)
	if err != nil {
		return facts.Greeting{}, err
	}
	info, err := node.Fetch[version.Info](ctx, api, "/version", nil)
	if refusal, refused := errors.AsType[*node.Refusal](err); refused && refusal.Code == http.StatusUnauthorized {
		if identity, _ := l.Host.Identity(credentials.Kubeconfig); identity.HasToken && !identity.Certificate.Given() {
			return facts.Greeting{RefusesToken: true}, nil
		}
	}
	return facts.Greeting{Version: info.GitVersion}, err
}

func (l *Look) kubeadmVersion(ctx context.Context, _ facts.None) (string, error) {
	if _, installed := l.Host.FindCommand("kubeadm"); !installed {
		return "", nil
	}
	output, err := l.Host.Run(ctx, "kubeadm", "version", "-o", "short")
	return string(versionPattern.Find(output)), err
}

func failedHealthChecks(report string) string {
	var failed []string
	for line := range strings.Lines(report) {
		if strings.HasPrefix(line, "[-]") {
			failed = append(failed, strings.Fields(line)[0])
		}
	}
	return strings.Join(failed, " ")
}

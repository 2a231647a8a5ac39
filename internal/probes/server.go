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
	register(facts.Dial, (*Run).dial)
	register(facts.APIServer, (*Run).apiServer)
	register(facts.APIVersion, (*Run).apiVersion)
	register(facts.KubeadmVersion, (*Run).kubeadmVersion)
}

func (run *Run) dial(ctx context.Context, address string) (facts.Connection, error) {
	ctx, cancel := run.part(ctx, 0.5)
	defer cancel()
	conn, err := run.Host.Dial(ctx, address)
	if err != nil {
		return facts.Connection{Refused: errors.Is(err, syscall.ECONNREFUSED), Error: err.Error()}, run.ctx.Err()
	}
	return facts.Connection{}, conn.Close()
}

// apiServer tries name, route, TCP, TLS and HTTP in turn. Only a server that is verified, and turns
// strangers away, is shown the kubeconfig's certificate.
func (run *Run) apiServer(ctx context.Context, query facts.ServerQuery) (facts.Server, error) {
	trust, err := run.Host.Trust(query.Kubeconfig)
	if err != nil {
		return facts.Server{}, err
	}
	var roots *x509.CertPool
	if len(trust.CA) > 0 {
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(trust.CA) {
			return facts.Server{}, facts.Because(facts.Malformed, query.Kubeconfig,
				errors.New("certificate-authority holds no certificate"))
		}
	}
	ctx, cancel := run.part(ctx, 0.8)
	defer cancel()
	c := run.caller(trust.Server, trust.ServerName, query.Via)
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
	return c.seen, run.ctx.Err()
}

func (run *Run) apiVersion(ctx context.Context, credentials facts.Credentials) (facts.Greeting, error) {
	api, err := run.api(ctx, credentials)
	if err != nil {
		return facts.Greeting{}, err
	}
	info, err := node.Fetch[version.Info](ctx, api, "/version", nil)
	if refusal, refused := errors.AsType[*node.Refusal](err); refused && refusal.Code == http.StatusUnauthorized {
		identity, _ := run.Host.Identity(credentials.Kubeconfig)
		if identity.HasToken && !identity.Certificate.Given() {
			return facts.Greeting{RefusesToken: true}, nil
		}
	}
	return facts.Greeting{Version: info.GitVersion}, err
}

func (run *Run) kubeadmVersion(ctx context.Context, _ facts.None) (string, error) {
	if _, installed := run.Host.FindCommand("kubeadm"); !installed {
		return "", nil
	}
	output, err := run.Host.Run(ctx, "kubeadm", "version", "-o", "short")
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

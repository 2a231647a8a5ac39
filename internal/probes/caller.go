package probes

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

// caller talks to one server, and notes how far it gets.
type caller struct {
	run  *Run
	dial func(ctx context.Context, address string) (net.Conn, error)
	url  *url.URL
	// name is what the server's certificate must cover.
	name  string
	seen  facts.Server
	chain []*x509.Certificate
	// roots verified the server; nil stands for the system's.
	roots *x509.CertPool
}

func (run *Run) caller(server *url.URL, name, via string) *caller {
	return &caller{
		run: run, dial: run.Host.Dial, url: server, name: cmp.Or(name, server.Hostname()),
		seen: facts.Server{Address: cmp.Or(via, httpsAddress(server))},
	}
}

func httpsAddress(server *url.URL) string {
	return net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443"))
}

func (c *caller) fail(hop facts.Hop, err error) {
	c.seen.FailedAt, c.seen.Error = hop, err.Error()
}

// get asks anonymously and accepts any certificate, so that a server which
// fails verification still shows its chain and its clock.
func (c *caller) get(ctx context.Context, path string) (node.Reply, bool) {
	type exchange struct {
		reply node.Reply
		hop   facts.Hop
		ended time.Time
	}
	ailing := func(e exchange) bool { return e.reply.Status >= http.StatusInternalServerError }
	e, err := twice(ctx, c.run, ailing, func(ctx context.Context) (exchange, error) {
		reply, hop, err := c.request(ctx, path, &tls.Config{ServerName: c.name, InsecureSkipVerify: true}, "")
		return exchange{reply, hop, time.Now()}, err
	})
	if len(c.chain) > 0 {
		c.seen.Served = new(describeCertificate(c.chain[0]))
		c.seen.Now, c.seen.Date = e.ended.UTC().Truncate(time.Second), e.reply.Date
	}
	if err != nil {
		c.fail(e.hop, err)
	}
	return e.reply, err == nil
}

var errUnverified = errors.New("the server is not verified")

// getAs and getWithCertificate are the only ways to send a credential. The handshake verifies the server again.
func (c *caller) getAs(ctx context.Context, path, authorization string) (node.Reply, error) {
	if !c.seen.Verified || c.url.Scheme != "https" {
		return node.Reply{}, errUnverified
	}
	reply, _, err := c.request(ctx, path, &tls.Config{ServerName: c.name, RootCAs: c.roots}, authorization)
	return reply, err
}

func (c *caller) getWithCertificate(ctx context.Context, path, kubeconfig string) (node.Reply, error) {
	if !c.seen.Verified || c.url.Scheme != "https" {
		return node.Reply{}, errUnverified
	}
	certificate, err := c.run.Host.ClientCertificate(kubeconfig)
	if err != nil {
		return node.Reply{}, err
	}
	ailing := func(reply node.Reply) bool { return reply.Status >= http.StatusInternalServerError }
	return twice(ctx, c.run, ailing, func(ctx context.Context) (node.Reply, error) {
		reply, _, err := c.request(ctx, path, &tls.Config{
			ServerName: c.name, RootCAs: c.roots, Certificates: []tls.Certificate{certificate},
		}, "")
		return reply, err
	})
}

func (c *caller) connect(ctx context.Context, config *tls.Config) (net.Conn, facts.Hop, error) {
	conn, err := c.dial(ctx, c.seen.Address)
	switch _, unresolved := errors.AsType[*net.DNSError](err); {
	case unresolved:
		return nil, facts.HopName, err
	case errors.Is(err, syscall.ENETUNREACH):
		return nil, facts.HopRoute, err
	case err != nil:
		return nil, facts.HopTCP, err
	case c.url.Scheme != "https":
		return conn, "", nil
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, facts.HopTLS, err
	}
	c.chain = secured.ConnectionState().PeerCertificates
	return secured, "", nil
}

func (c *caller) request(
	ctx context.Context, path string, config *tls.Config, authorization string,
) (node.Reply, facts.Hop, error) {
	conn, hop, err := c.connect(ctx, config)
	if err != nil {
		return node.Reply{}, hop, err
	}
	defer conn.Close()
	target := *c.url
	target.User = nil
	reply, err := c.run.Host.GetAs(ctx, conn, target.JoinPath(path).String(), authorization)
	return reply, facts.HopHTTP, err
}

// verify judges the served chain by its CA, its dates and its names, in that order.
// vouched says whether roots come from anywhere but the server itself.
func (c *caller) verify(roots *x509.CertPool, vouched bool) bool {
	roots = cmp.Or(roots, c.run.Host.PublicRoots)
	hop, err := c.judge(roots)
	if err != nil {
		c.fail(hop, err)
	}
	c.roots, c.seen.Verified = roots, vouched && err == nil
	return err == nil
}

func (c *caller) judge(roots *x509.CertPool) (facts.Hop, error) {
	leaf := c.chain[0]
	options := x509.VerifyOptions{Roots: roots, Intermediates: poolOf(c.chain[1:])}
	_, err := leaf.Verify(options)
	if invalid, is := errors.AsType[x509.CertificateInvalidError](err); is && invalid.Reason == x509.Expired {
		// Go looks at the dates first, but renewing another cluster's certificate would cure nothing.
		options.CurrentTime = leaf.NotAfter
		_, then := leaf.Verify(options)
		if _, foreign := errors.AsType[x509.UnknownAuthorityError](then); !foreign {
			c.seen.Served = new(describeCertificate(invalid.Cert))
			return facts.HopDates, err
		}
		err = then
	}
	_, foreign := errors.AsType[x509.UnknownAuthorityError](err)
	if _, noRoots := errors.AsType[x509.SystemRootsError](err); foreign || noRoots {
		return facts.HopCA, err
	} else if err != nil {
		return facts.HopTLS, err
	}
	return facts.HopSAN, leaf.VerifyHostname(c.name)
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

func describeCertificate(c *x509.Certificate) facts.Certificate {
	names := slices.Clone(c.DNSNames)
	for _, ip := range c.IPAddresses {
		names = append(names, ip.String())
	}
	return facts.Certificate{
		Subject:   cmp.Or(c.Subject.CommonName, c.Subject.String()),
		Issuer:    cmp.Or(c.Issuer.CommonName, c.Issuer.String()),
		NotBefore: c.NotBefore, NotAfter: c.NotAfter, Names: names,
	}
}

func (c *caller) publiclyTrusted() bool {
	_, err := c.chain[0].Verify(x509.VerifyOptions{
		Roots: c.run.Host.PublicRoots, Intermediates: poolOf(c.chain[1:]), DNSName: c.name,
	})
	return err == nil
}

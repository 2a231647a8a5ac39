package probes

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.WebhookTLS, (*Run).webhookTLS)
	register(facts.WebhookSecrets, (*Run).webhookSecrets)
}

// handshake gets the chain that an address serves, once for all its webhooks. It sends no request.
func (run *Run) handshake(ctx context.Context, query facts.HandshakeQuery) (caller, error) {
	host := query.Webhook.Address
	if service := query.Webhook.Service; service != nil {
		host = service.Host()
	}
	return run.shared.handshakes.get(handshakeKey{host, query.Pod.Address, query.Tunnelled}, func() (caller, error) {
		ctx, cancel := run.part(ctx, 0.5)
		defer cancel()
		c := run.caller(&url.URL{Scheme: "https", Host: host}, "", query.Pod.Address)
		if query.Tunnelled {
			c.dial = run.tunnel
		}
		// A server that wants a client certificate ends the handshake, but has shown its own by then.
		conn, hop, err := c.connect(ctx, &tls.Config{
			ServerName: c.name, InsecureSkipVerify: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				c.chain = state.PeerCertificates
				return nil
			},
		})
		if err == nil {
			conn.Close()
		}
		if len(c.chain) == 0 {
			c.fail(hop, err)
			return *c, err
		}
		c.seen.Served, c.seen.Now = new(describeCertificate(c.chain[0])), time.Now().UTC().Truncate(time.Second)
		return *c, nil
	})
}

func (run *Run) webhookTLS(ctx context.Context, query facts.HandshakeQuery) (facts.Handshake, error) {
	c, err := run.handshake(ctx, query)
	if err != nil {
		stalled := c.seen.FailedAt == facts.HopTLS && errors.Is(err, context.DeadlineExceeded)
		return facts.Handshake{
			Server: c.seen, Stalled: stalled, SmallPackets: stalled && run.answersFewBytes(ctx, c),
		}, run.ctx.Err()
	}
	if query.Webhook.SkipsTLS {
		return facts.Handshake{Server: c.seen}, nil
	}
	bundle, err := objectAs[[]byte](ctx, run, query.Credentials, query.Webhook.Object(), query.Webhook.BundleField()...)
	var roots *x509.CertPool
	if len(bundle) > 0 {
		roots = x509.NewCertPool()
		roots.AppendCertsFromPEM(bundle)
	}
	c.verify(roots, true)
	return facts.Handshake{Server: c.seen}, err
}

// answersFewBytes tells a frozen server from a path that loses large packets: any live one turns plain text away.
func (run *Run) answersFewBytes(ctx context.Context, c caller) bool {
	ctx, cancel := run.part(ctx, 0.2)
	defer cancel()
	conn, err := c.dial(ctx, c.seen.Address)
	if err != nil {
		return false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n") // the read tells
	_, _ = conn.Read(make([]byte, 1))
	return ctx.Err() == nil
}

// webhookSecrets reads the Secrets that the webhook's pod mounts or is known to use. Only their names leave this probe.
func (run *Run) webhookSecrets(ctx context.Context, query facts.HandshakeQuery) (own facts.OwnSecrets, err error) {
	const rancherServing, rancherCA = "cattle-webhook-tls", "cattle-webhook-ca"
	c, err := run.handshake(ctx, query)
	if err != nil || query.Webhook.Service == nil {
		return own, err
	}
	service := *query.Webhook.Service
	names, err := run.secretsOf(ctx, query)
	if err != nil {
		return own, err
	}
	if service.Name == "rancher-webhook" {
		names = append([]string{rancherCA, rancherServing}, names...)
	}
	for _, name := range names {
		secret, err := objectAs[kube.Secret](ctx, run, query.Credentials,
			facts.CorePath(service.Namespace, "secrets", name))
		if err != nil && !node.IsNotFound(err) {
			return own, err
		}
		for _, entry := range slices.Sorted(maps.Keys(secret.Data)) {
			chain, err := cert.ParseCertsPEM(secret.Data[entry])
			if err != nil || strings.Contains(string(secret.Data[entry]), "PRIVATE KEY") {
				continue
			}
			// A leaf verifies itself, but trusting one that a CA issued would last only until its renewal.
			isAuthority := slices.ContainsFunc(chain, func(c *x509.Certificate) bool {
				return c.IsCA || slices.Equal(c.RawIssuer, c.RawSubject)
			})
			if _, err := c.judge(poolOf(chain)); err == nil && isAuthority && own.Authority.Name == "" {
				own.Authority = facts.SecretEntry{Name: name, Entry: entry, Digest: briefOf(secret.Data[entry])}
			}
			leaf := chain[0]
			if leaf.NotAfter.After(time.Now()) && leaf.NotAfter.After(c.chain[0].NotAfter) &&
				leaf.VerifyHostname(c.name) == nil {
				own.Renewed = name
			}
		}
		// dynamiclistener signs its work, and makes that Secret again.
		if _, generated := secret.Annotations["listener.cattle.io/fingerprint"]; generated && name == rancherServing {
			own.Generated = facts.SecretEntry{Name: name, UID: string(secret.UID)}
		}
	}
	return own, nil
}

// secretsOf names the Secret that cert-manager injects the webhook's CA from, and those that its pod mounts.
func (run *Run) secretsOf(ctx context.Context, query facts.HandshakeQuery) (names []string, err error) {
	namespace := query.Webhook.Service.Namespace
	injected, err := objectAs[string](ctx, run, query.Credentials, query.Webhook.Object(),
		"metadata", "annotations", "cert-manager.io/inject-ca-from-secret")
	if name, own := strings.CutPrefix(injected, namespace+"/"); own {
		names = append(names, name)
	}
	if err != nil || query.Pod.Pod == "" {
		return names, err
	}
	pod, err := run.pod(ctx, query.Credentials, facts.PodName{Namespace: namespace, Name: query.Pod.Pod})
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			names = append(names, volume.Secret.SecretName)
		}
		for _, source := range valueOr(volume.Projected, kube.ProjectedVolumeSource{}).Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	return names, err
}

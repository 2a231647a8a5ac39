package nodetest

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RancherSecretPath is where a webhook that plays Rancher's keeps its certificate.
const RancherSecretPath = "/api/v1/namespaces/policy/secrets/cattle-webhook-tls"

const unknownAuthority = "tls: failed to verify certificate: x509: certificate signed by unknown authority"

func (w *Webhook) servedTLS(*tls.ClientHelloInfo) (*tls.Config, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{w.served.cert.Raw}, PrivateKey: w.served.key}},
	}, nil
}

// StoreCertificate puts one in the webhook's Secret that ends so long from now. Only a new pod loads it.
func (w *Webhook) StoreCertificate(until time.Duration, names ...string) {
	if names == nil {
		names = []string{w.name() + ".policy.svc", w.api.n.Loopback}
	}
	issued := w.api.n.issueFor("gate", w.ca, -50*time.Minute, until, names...)
	w.mu.Lock()
	w.stored = issued
	w.mu.Unlock()
	at := WebhookSecretPath
	secret := &corev1.Secret{
		Data: map[string][]byte{
			"ca.crt": []byte(w.ca.certPEM()), "tls.crt": []byte(issued.certPEM()), "tls.key": []byte(issued.keyPEM()),
		},
	}
	if w.name() != "gate" {
		at = RancherSecretPath
		secret.ObjectMeta = metav1.ObjectMeta{
			UID:         types.UID(issued.cert.SerialNumber.String()),
			Annotations: map[string]string{"listener.cattle.io/fingerprint": "SHA1=0"},
		}
	}
	w.api.Put(at, secret)
}

// loadCertificate is a new pod's first act. Rancher's issues one if its Secret is gone.
func (w *Webhook) loadCertificate() {
	if w.name() != "gate" && Stored[corev1.Secret](w.api, RancherSecretPath).Name == "" {
		w.StoreCertificate(Year)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.served, w.pods = w.stored, w.pods+1
}

// Expire has the pod serve a certificate that ended a minute ago.
func (w *Webhook) Expire() {
	w.StoreCertificate(-time.Minute)
	w.startPod()
	w.FailCalls("tls: failed to verify certificate: x509: certificate has expired or is not " +
		"yet valid: current time 2031-01-02T00:00:00Z is after 2031-01-01T00:00:00Z")
}

// Distrust gives the configuration another CA's certificate.
func (w *Webhook) Distrust() {
	other := w.api.n.issue("earlier-ca", nil)
	w.Configure(func(h *admissionv1.ValidatingWebhook) { h.ClientConfig.CABundle = []byte(other.certPEM()) })
	w.FailCalls(unknownAuthority)
}

// trusted reports whether a caBundle that was wrong has been corrected.
func (w *Webhook) trusted() bool {
	return w.failing() == unknownAuthority &&
		slices.ContainsFunc(w.Configuration().Webhooks, func(h admissionv1.ValidatingWebhook) bool {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(h.ClientConfig.CABundle)
			_, err := w.ca.cert.Verify(x509.VerifyOptions{Roots: roots})
			return err == nil
		})
}

// PlayRancher gives it rancher-webhook's name and Secret, and has it check Secrets as that does.
func (w *Webhook) PlayRancher() {
	w.mu.Lock()
	w.service = "rancher-webhook"
	w.mu.Unlock()
	w.api.Delete(WebhookSecretPath)
	w.SetClusterIP("")
	w.Configure(func(h *admissionv1.ValidatingWebhook) { h.Rules[0].Resources = []string{"secrets"} })
	w.startPod()
}

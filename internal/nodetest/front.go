package nodetest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/version"
)

// Lengths of certificates.
const (
	Day  = 24 * time.Hour
	Year = 365 * Day
)

// Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key string }

// front is what the cluster's servers show to a node that has yet to join.
type front struct {
	serving func() Pair
	ahead   time.Duration
	version string
	// tokens are the live bootstrap tokens, and whether each has signed cluster-info.
	tokens map[string]bool
	// credentials are the Authorization headers that any of its servers was sent.
	credentials []string
}

func (a *API) change(change func(*front)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.front)
}

func (a *API) frontTLS(n *Node) *tls.Config {
	config := n.serverTLS(a.ca, tls.VerifyClientCertIfGiven)
	config.NextProtos = []string{"h2", "http/1.1"}
	usual := config.Certificates[0]
	config.Certificates = nil
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		var serving func() Pair
		if a.change(func(f *front) { serving = f.serving }); serving == nil {
			return &usual, nil
		}
		pair := serving()
		certificate, err := tls.X509KeyPair([]byte(pair.Cert), []byte(pair.Key))
		return &certificate, err
	}
	return config
}

// CA is the cluster's authority.
func (a *API) CA() Pair { return Pair{a.ca.certPEM(), a.ca.keyPEM()} }

// Issue signs a certificate that is valid between those offsets from now. Without names it covers Loopback.
func (a *API) Issue(subject string, from, until time.Duration, names ...string) Pair {
	if names == nil {
		names = []string{a.n.Loopback}
	}
	issued := a.n.issueFor(subject, a.ca, from, until, names...)
	return Pair{issued.certPEM(), issued.keyPEM()}
}

// KubeconfigOf is a kubeconfig with that client certificate.
func (a *API) KubeconfigOf(client Pair) string { return a.kubeconfigOf(a.ca, client) }

// Serve has the cluster's servers present that certificate.
func (a *API) Serve(pair Pair) { a.ServeFrom(func() Pair { return pair }) }

// ServeFrom asks for the certificate at each handshake.
func (a *API) ServeFrom(serving func() Pair) { a.change(func(f *front) { f.serving = serving }) }

// SetClock puts the servers' time that far ahead of the node's.
func (a *API) SetClock(ahead time.Duration) { a.change(func(f *front) { f.ahead = ahead }) }

// SetVersion gives the API server a version other than the node's own.
func (a *API) SetVersion(version string) { a.change(func(f *front) { f.version = version }) }

// AddToken makes a bootstrap token live.
func (a *API) AddToken(token string, signed bool) {
	a.change(func(f *front) {
		if f.tokens == nil {
			f.tokens = make(map[string]bool)
		}
		f.tokens[token] = signed
	})
}

// Credentials lists the Authorization headers that the cluster's servers were sent.
func (a *API) Credentials() (sent []string) {
	a.change(func(f *front) { sent = slices.Clone(f.credentials) })
	return sent
}

// Pin is kubeadm's hash of the CA.
func (a *API) Pin() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(a.ca.cert.RawSubjectPublicKeyInfo))
}

// Checksum is the hash of the CA's file, as k3s, RKE2 and Rancher take it.
func (a *API) Checksum() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(a.ca.certPEM()))) }

// receive dates a reply and notes the request's credential.
func (a *API) receive(w http.ResponseWriter, r *http.Request) (bearer string, live bool) {
	sent := r.Header.Get("Authorization")
	a.change(func(f *front) {
		w.Header().Set("Date", time.Now().Add(f.ahead).UTC().Format(http.TimeFormat))
		if sent != "" {
			f.credentials = append(f.credentials, sent)
		}
		bearer = strings.TrimPrefix(sent, "Bearer ")
		_, live = f.tokens[bearer]
	})
	return bearer, live
}

// answered stands for the user of a request that needs no more.
const answered = "-"

var versionInProgram = regexp.MustCompile(`v1\.\d+\.\d+`)

// authenticate answers what anyone may ask, and otherwise names the user.
func (a *API) authenticate(w http.ResponseWriter, r *http.Request, user string) string {
	switch bearer, live := a.receive(w, r); {
	case bearer != "" && !live:
		Refuse(w, http.StatusUnauthorized, "Unauthorized")
	case r.URL.Path == "/version":
		own := a.n.Read("/usr/local/bin/rke2") + a.n.Read("/usr/local/bin/k3s") +
			a.n.Read("/usr/bin/kubelet") + hyperkube
		a.change(func(f *front) { own = cmp.Or(f.version, versionInProgram.FindString(own)) })
		reply(w, http.StatusOK, version.Info{GitVersion: own})
	case r.URL.Path == "/api/v1/namespaces/kube-public/configmaps/cluster-info":
		reply(w, http.StatusOK, a.clusterInfo())
	case live:
		return "system:bootstrap:" + bearer[:6]
	default:
		return user
	}
	return answered
}

func (a *API) clusterInfo() corev1.ConfigMap {
	encode := base64.RawURLEncoding.EncodeToString
	kubeconfig := a.KubeconfigOf(Pair{})
	data := map[string]string{"kubeconfig": kubeconfig}
	a.change(func(f *front) {
		for token, signed := range f.tokens {
			id, secret, _ := strings.Cut(token, ".")
			header := encode(fmt.Appendf(nil, `{"alg":"HS256","kid":%q}`, id))
			mac := hmac.New(sha256.New, []byte(secret))
			if mac.Write([]byte(header + "." + encode([]byte(kubeconfig)))); signed {
				data["jws-kubeconfig-"+id] = header + ".." + encode(mac.Sum(nil))
			}
		}
	})
	return corev1.ConfigMap{Data: data}
}

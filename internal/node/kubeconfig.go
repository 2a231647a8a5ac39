package node

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"k8s-wizard/internal/facts"
)

// Trust is the part of a kubeconfig that identifies its server.
type Trust struct {
	Server     *url.URL
	ServerName string
	// CA is empty when the system's roots apply.
	CA []byte
	// Unverified is set when the kubeconfig turns certificate checks off.
	Unverified bool
}

type kubeconfig struct {
	host    *Host
	path    string
	cluster *clientapi.Cluster
	user    *clientapi.AuthInfo
}

// Trust reads a kubeconfig's server and CA, and none of its credentials.
func (h *Host) Trust(path string) (Trust, error) {
	config, err := h.kubeconfig(path)
	if err != nil {
		return Trust{}, err
	}
	return config.trust()
}

// ClientName is the common name in a kubeconfig's client certificate, or empty.
func (h *Host) ClientName(path string) string {
	config, err := h.kubeconfig(path)
	if err != nil {
		return ""
	}
	content, _ := config.material(config.user.ClientCertificateData, config.user.ClientCertificate)
	certificates, err := cert.ParseCertsPEM(content)
	if err != nil {
		return ""
	}
	return certificates[0].Subject.CommonName
}

func (h *Host) kubeconfig(path string) (kubeconfig, error) {
	content, err := h.ReadFile(path)
	if err != nil {
		return kubeconfig{}, facts.ProblemOf(path, err)
	}
	return h.parseKubeconfig(path, content)
}

// kubeconfigs parses each content once, since a diagnosis reads the kubelet's a dozen times.
type kubeconfigs struct{ parsed sync.Map }

func (k *kubeconfigs) parse(content []byte) (*clientapi.Config, error) {
	load := sync.OnceValues(func() (*clientapi.Config, error) { return clientcmd.Load(content) })
	first, _ := k.parsed.LoadOrStore(string(content), load)
	load, _ = first.(func() (*clientapi.Config, error))
	return load()
}

func (h *Host) parseKubeconfig(path string, content []byte) (kubeconfig, error) {
	config, err := h.kubeconfigs.parse(content)
	if err != nil {
		return kubeconfig{}, facts.Because(facts.Malformed, path, err)
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.Clusters[current.Cluster] == nil {
		return kubeconfig{}, facts.Because(facts.Malformed, path, errors.New("no cluster for current-context"))
	}
	user := config.AuthInfos[current.AuthInfo]
	if user == nil {
		user = clientapi.NewAuthInfo()
	}
	return kubeconfig{host: h, path: path, cluster: config.Clusters[current.Cluster], user: user}, nil
}

func (k kubeconfig) trust() (Trust, error) {
	server, err := url.Parse(k.cluster.Server)
	if err != nil || server.Hostname() == "" {
		return Trust{}, facts.Because(facts.Malformed, k.path, errors.New("server is not a URL"))
	}
	ca, err := k.material(k.cluster.CertificateAuthorityData, k.cluster.CertificateAuthority)
	unverified := k.cluster.InsecureSkipTLSVerify || server.Scheme != "https"
	return Trust{Server: server, ServerName: k.cluster.TLSServerName, CA: ca, Unverified: unverified}, err
}

// material is embedded data, or else the file that the kubeconfig names.
func (k kubeconfig) material(embedded []byte, path string) ([]byte, error) {
	if len(embedded) > 0 || path == "" {
		return embedded, nil
	}
	path = k.locate(path)
	content, err := k.host.ReadFile(path)
	if err != nil {
		return nil, facts.ProblemOf(path, err)
	}
	return content, nil
}

// ClientCertificate is the certificate and key of a kubeconfig's user.
func (h *Host) ClientCertificate(path string) (tls.Certificate, error) {
	k, err := h.kubeconfig(path)
	if err != nil {
		return tls.Certificate{}, err
	}
	certificate, certErr := k.material(k.user.ClientCertificateData, k.user.ClientCertificate)
	key, keyErr := k.material(k.user.ClientKeyData, k.user.ClientKey)
	if err := errors.Join(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certificate, key)
}

// locate finds a file that the kubeconfig names.
func (k kubeconfig) locate(path string) string {
	switch dir := filepath.Dir(k.path); {
	case !filepath.IsAbs(path):
		return filepath.Join(dir, path)
	case strings.HasSuffix(dir, filepath.Dir(path)):
		// Under RKE's prefix_path it names its neighbours as the containers see them.
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// api refuses a kubeconfig that would run a plugin or send credentials to an unverified server.
func (k kubeconfig) api(ctx context.Context) (*API, error) {
	trust, err := k.trust()
	switch {
	case err != nil:
		return nil, err
	case k.user.Exec != nil || k.user.AuthProvider != nil:
		return nil, &facts.Problem{Reason: facts.Unsafe, Subject: k.path, Detail: "exec / auth-provider"}
	case trust.Unverified:
		return nil, &facts.Problem{Reason: facts.Unsafe, Subject: k.path, Detail: "insecure-skip-tls-verify / http"}
	}
	certificate, certErr := k.material(k.user.ClientCertificateData, k.user.ClientCertificate)
	key, keyErr := k.material(k.user.ClientKeyData, k.user.ClientKey)
	token, tokenErr := k.material([]byte(k.user.Token), k.user.TokenFile)
	if err := errors.Join(certErr, keyErr, tokenErr); err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(&rest.Config{
		Host:        trust.Server.String(),
		BearerToken: string(token),
		Username:    k.user.Username,
		Password:    k.user.Password,
		UserAgent:   "node-wizard",
		TLSClientConfig: rest.TLSClientConfig{
			ServerName: trust.ServerName, CAData: trust.CA, CertData: certificate, KeyData: key,
		},
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			return k.host.Dial(ctx, address)
		},
		// The proxy variables of the operator's shell say nothing about this node.
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
		WrapTransport: func(inner http.RoundTripper) http.RoundTripper {
			if transport, plain := inner.(*http.Transport); plain {
				transport.IdleConnTimeout = 15 * time.Second
				// client-go's own ten seconds would cut a longer --timeout short.
				if deadline, bounded := ctx.Deadline(); bounded {
					transport.TLSHandshakeTimeout = max(transport.TLSHandshakeTimeout, time.Until(deadline))
				}
			}
			return shareHandshake(inner)
		},
	})
	if err != nil {
		return nil, facts.Because(facts.Malformed, k.path, err)
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &API{server: trust.Server, client: client, slots: make(chan struct{}, 16)}, nil
}

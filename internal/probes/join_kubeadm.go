package probes

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
)

const clusterInfoPath = "/api/v1/namespaces/kube-public/configmaps/cluster-info"

// kubeadm follows token discovery: cluster-info holds the CA, and a signature by each live token.
func (r *rehearsal) kubeadm(ctx context.Context) {
	token := bootstrapToken.FindStringSubmatch(r.token)
	if r.token == "" {
		r.trial.Verdict = facts.TokenAbsent
	} else if token == nil {
		r.trial.Verdict = facts.TokenMalformed
	}
	body, fetched := r.fetch(ctx, clusterInfoPath)
	if !fetched {
		return
	}
	info, authorities, err := readClusterInfo(body)
	if err != nil {
		r.fail(facts.HopService, err)
		return
	}
	r.trial.Offered = kubeadmPin(authorities[0])
	signed := token != nil && signedBy(token[2], info["jws-kubeconfig-"+token[1]], info["kubeconfig"])
	if len(r.query.Pins) > 0 {
		// An unpinned CA beside a pinned one is only the server's word.
		authorities = slices.DeleteFunc(authorities, func(ca *x509.Certificate) bool {
			return !slices.Contains(r.query.Pins, kubeadmPin(ca))
		})
		if len(authorities) == 0 {
			r.fail(facts.HopCA, errNotPinned)
			return
		}
	}
	if !r.verify(poolOf(authorities), signed || len(r.query.Pins) > 0) {
		return
	}
	var about version.Info
	if reply, err := r.getAs(ctx, "/version", ""); err == nil && json.Unmarshal(reply.Body, &about) == nil {
		r.trial.Version = about.GitVersion
	}
	switch {
	case token == nil:
	case r.seen.Verified:
		r.askForNode(ctx, signed)
	default:
		r.trial.Verdict = facts.TokenRefused // kubeadm itself goes no further without the signature
	}
}

// askForNode makes the request by which kubeadm sees whether the name is free.
func (r *rehearsal) askForNode(ctx context.Context, signed bool) {
	reply := r.offerToken(ctx, "/api/v1/nodes/"+url.PathEscape(r.query.NodeName), "Bearer "+r.token)
	// Only 401 is about the token; before 1.18 it may not read Nodes.
	if !slices.Contains([]int{http.StatusOK, http.StatusForbidden, http.StatusNotFound}, reply.Status) {
		return
	}
	if r.trial.Verdict, r.trial.Reply = facts.TokenAccepted, ""; !signed {
		r.trial.Verdict = facts.TokenUnsigned
	}
	var object kube.Node
	ready := func(c kube.Condition) bool {
		return c.Type == kube.NodeReady && c.Status == kube.ConditionTrue
	}
	if reply.Status == http.StatusOK && json.Unmarshal(reply.Body, &object) == nil &&
		slices.ContainsFunc(object.Status.Conditions, ready) {
		r.trial.Namesake = addressesOf(object)
	}
}

func readClusterInfo(body []byte) (map[string]string, []*x509.Certificate, error) {
	var info kube.ConfigMap
	if json.Unmarshal(body, &info) == nil {
		if config, err := clientcmd.Load([]byte(info.Data["kubeconfig"])); err == nil {
			for _, cluster := range config.Clusters {
				authorities, err := cert.ParseCertsPEM(cluster.CertificateAuthorityData)
				return info.Data, authorities, err
			}
		}
	}
	return nil, nil, errors.New("cluster-info holds no kubeconfig")
}

// signedBy checks a detached HS256 signature. Its header is never read, so it cannot choose the algorithm.
func signedBy(secret, signature, content string) bool {
	header, sum, _ := strings.Cut(signature, "..")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(header + "." + base64.RawURLEncoding.EncodeToString([]byte(content))))
	return hmac.Equal([]byte(sum), []byte(base64.RawURLEncoding.EncodeToString(mac.Sum(nil))))
}

func kubeadmPin(ca *x509.Certificate) string {
	return "sha256:" + sha256Hex(ca.RawSubjectPublicKeyInfo)
}

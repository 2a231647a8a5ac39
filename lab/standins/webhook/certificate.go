package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"time"
)

// certificate loads the mounted one. If its Secret is gone, it issues another from the CA
// mounted at /ca and stores that, as rancher-webhook does.
func certificate() (tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair("/tls/tls.crt", "/tls/tls.key")
	if !errors.Is(err, fs.ErrNotExist) {
		return pair, err
	}
	ca, err := tls.LoadX509KeyPair("/ca/tls.crt", "/ca/tls.key")
	if err != nil {
		return pair, err
	}
	// Sharing the CA's key spares a stand-in the making of one.
	template := &x509.Certificate{DNSNames: []string{"rancher-webhook.cattle-system.svc"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, ca.Leaf.PublicKey, ca.PrivateKey)
	key, keyErr := os.ReadFile("/ca/tls.key")
	if err := errors.Join(err, keyErr); err != nil {
		return pair, err
	}
	issued := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: ca.PrivateKey}, store(map[string][]byte{"tls.crt": issued, "tls.key": key})
}

func store(data map[string][]byte) error {
	const account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	token, tokenErr := os.ReadFile(account + "token")
	ca, caErr := os.ReadFile(account + "ca.crt")
	encoded, err := json.Marshal(data)
	if err := errors.Join(tokenErr, caErr, err); err != nil {
		return err
	}
	secret := fmt.Appendf(nil, `{"metadata":{"name":"cattle-webhook-tls","annotations":{"listener.cattle.io/fingerprint":"lab"}},"type":"kubernetes.io/tls","data":%s}`, encoded)
	server := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, "https://"+server+"/api/v1/namespaces/cattle-system/secrets", bytes.NewReader(secret))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + string(token)}, "Content-Type": {"application/json"}}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if complaint, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		return errors.New(string(complaint))
	}
	return nil
}

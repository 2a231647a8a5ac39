package nodetest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"k8s-wizard/internal/facts"
)

// identity is a certificate and its key.
type identity struct {
	cert *x509.Certificate
	key  ed25519.PrivateKey
}

// issue makes a certificate for the node's loopback address; without a ca, a new authority.
func (n *Node) issue(name string, ca *identity) *identity {
	return n.issueFor(name, ca, -time.Hour, Year, n.Loopback)
}

// issueFor makes one that covers those names, and is valid between those offsets from now.
func (n *Node) issueFor(name string, ca *identity, from, until time.Duration, names ...string) *identity {
	public, key, err := ed25519.GenerateKey(rand.Reader)
	n.check(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(from), NotAfter: time.Now().Add(until),
		IsCA: ca == nil, BasicConstraintsValid: true,
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	if ca == nil {
		ca = &identity{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, public, ca.key)
	n.check(err)
	cert, err := x509.ParseCertificate(der)
	n.check(err)
	return &identity{cert, key}
}

func (i *identity) certPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.cert.Raw}))
}

func (i *identity) keyPEM() string {
	der, _ := x509.MarshalPKCS8PrivateKey(i.key) // never fails for Ed25519
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func (n *Node) serverTLS(ca *identity, clients tls.ClientAuthType) *tls.Config {
	server, pool := n.issue("server", ca), x509.NewCertPool()
	pool.AddCert(ca.cert)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{server.cert.Raw}, PrivateKey: server.key}},
		ClientAuth:   clients, ClientCAs: pool,
	}
}

// WriteKeyPair writes a new CA and one certificate of it to dir, and returns their paths.
func (n *Node) WriteKeyPair(dir string, names ...string) facts.EtcdEndpoint {
	files := facts.EtcdEndpoint{
		CAFile: dir + "/ca.pem", CertFile: dir + "/member.pem", KeyFile: dir + "/member-key.pem",
	}
	ca := n.issue("etcd-ca", nil)
	member := n.issueFor("etcd", ca, -time.Hour, Year, names...)
	n.Write(files.CAFile, ca.certPEM())
	n.Write(files.CertFile, member.certPEM())
	n.Write(files.KeyFile, member.keyPEM())
	return files
}

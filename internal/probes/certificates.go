package probes

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() { register(facts.Certificates, (*Run).certificates) }

// certificateReader gathers the certificates in use, each once.
type certificateReader struct {
	*Run
	list facts.CertificateList
}

func (run *Run) certificates(ctx context.Context, _ facts.None) (facts.CertificateList, error) {
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return facts.CertificateList{}, err
	}
	r := &certificateReader{Run: run, list: facts.CertificateList{Now: time.Now().UTC().Truncate(time.Second)}}
	// Without its kubeconfig the node has not joined, which is another matter.
	if _, err := run.Host.Stat(n.Layout.Kubeconfig); n.Layout.Kubeconfig != "" && !errors.Is(err, fs.ErrNotExist) {
		r.kubeconfig(n.Layout.Kubeconfig, facts.CertificateFile{Use: facts.ByKubelet, Owner: "kubelet"})
		r.ofDistribution(n)
	}
	if server := n.RancherServer; server != nil && server.Process.Running {
		r.ofRancher(ctx, server.Name)
	}
	return r.list, nil
}

func (r *certificateReader) unread(subject string, err error) {
	r.list.Unread = cmp.Or(r.list.Unread, facts.ProblemOf(subject, err))
}

func (r *certificateReader) kubeconfig(path string, file facts.CertificateFile) {
	identity, err := r.Host.Identity(path)
	if facts.Is(err, facts.Missing) {
		r.add(node.PEM{Path: path}, node.PEM{}, file)
		return
	} else if err != nil {
		r.unread(path, err)
		return
	}
	file.NamedIn = path
	r.add(identity.Certificate, identity.Key, file)
	if file.Use != facts.ByAdmin {
		file.Use = facts.AsAuthority
		r.add(identity.CA, node.PEM{}, file)
	}
}

// add lists a certificate, which lies in file.NamedIn if it is embedded.
func (r *certificateReader) add(certificate, key node.PEM, file facts.CertificateFile) {
	if !certificate.Given() {
		return
	}
	file, readable := r.inspect(certificate, key, file)
	listed := slices.ContainsFunc(r.list.Files, func(other facts.CertificateFile) bool {
		sameAuthority := file.Flaw == "" && other.Certificate.Subject == file.Certificate.Subject &&
			other.Certificate.NotAfter.Equal(file.Certificate.NotAfter)
		if file.Use == facts.AsAuthority {
			return other.Use == file.Use && (other.Path == file.Path || sameAuthority)
		}
		return other.Use != facts.AsAuthority && other.Path == file.Path
	})
	if readable && !listed {
		r.list.Files = append(r.list.Files, file)
	}
}

// addIfThere is for a file that its program writes anew when it is absent.
func (r *certificateReader) addIfThere(path, key string, file facts.CertificateFile) {
	if _, err := r.Host.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		r.add(node.PEM{Path: path}, node.PEM{Path: key}, file)
	}
}

func (r *certificateReader) inspect(
	certificate, key node.PEM, file facts.CertificateFile,
) (_ facts.CertificateFile, readable bool) {
	file.Path, file.Key = cmp.Or(certificate.Path, file.NamedIn), key.Path
	flawed := func(part node.PEM, flaw facts.Flaw) (facts.CertificateFile, bool) {
		file.Path, file.Flaw = cmp.Or(part.Path, file.NamedIn), flaw
		return file, true
	}
	for _, part := range []*node.PEM{&certificate, &key} {
		if part.Path == "" {
			continue
		}
		var err error
		if part.Embedded, err = r.Host.ReadFile(part.Path); errors.Is(err, fs.ErrNotExist) {
			return flawed(*part, facts.FileAbsent)
		} else if err != nil {
			r.unread(part.Path, err)
			return file, false
		}
	}
	chain, err := cert.ParseCertsPEM(certificate.Embedded)
	if err != nil {
		return flawed(certificate, facts.FileUnusable)
	}
	if file.Use == facts.AsAuthority {
		// A bundle keeps the old CA beside its successor.
		chain[0] = slices.MaxFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	}
	file.Certificate = describeCertificate(chain[0])
	file.Certificate.Names = nil
	if !key.Given() {
		return file, true
	}
	if _, err := tls.X509KeyPair(certificate.Embedded, key.Embedded); err == nil {
		return file, true
	}
	if _, err := keyutil.ParsePrivateKeyPEM(key.Embedded); err != nil {
		return flawed(key, facts.FileUnusable)
	}
	return flawed(certificate, facts.NotAPair)
}

package probes

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

const rotatedKubeletCertificate = "/var/lib/kubelet/pki/kubelet-client-current.pem"

var (
	certificateOwners = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}
	// certificateFlags pair each certificate's flag with its key's.
	certificateFlags = [][2]string{
		{"--tls-cert-file", "--tls-private-key-file"}, {"--kubelet-client-certificate", "--kubelet-client-key"},
		{"--etcd-certfile", "--etcd-keyfile"}, {"--proxy-client-cert-file", "--proxy-client-key-file"},
		{"--cert-file", "--key-file"}, {"--peer-cert-file", "--peer-key-file"},
	}
	authorityFlags = []string{
		"--client-ca-file", "--etcd-cafile", "--requestheader-client-ca-file",
		"--trusted-ca-file", "--peer-trusted-ca-file",
	}
)

// ofDistribution follows what the components are told to load. A directory
// listing would also find the leftovers that no renewal touches.
func (r *certificateReader) ofDistribution(n facts.Node) {
	switch n.Distribution {
	case facts.RKE1:
		containers, err := r.rke1Settings()
		if err != nil {
			r.unread("Docker", err)
		}
		for _, name := range certificateOwners {
			if c, exists := containers.Named(name); exists {
				r.ofComponent(name, "docker inspect "+name, c.Args, c.Mounts)
			}
		}
	case facts.RKE2, facts.K3s:
		r.ofSupervisor(n)
	default:
		r.ofStaticPods(n.Kubelet.StaticPodDir)
		r.add(node.PEM{Path: n.Kubelet.ClientCA}, node.PEM{},
			facts.CertificateFile{Use: facts.AsAuthority, Owner: "kubelet"})
		if r.Host.Exists(kubeadmAdmin) {
			r.kubeconfig(kubeadmAdmin, facts.CertificateFile{Use: facts.ByAdmin, Owner: "kubectl"})
		}
		r.list.CanSign = r.Host.Exists("/etc/kubernetes/pki/ca.key")
		rotated, readable := r.inspect(node.PEM{Path: rotatedKubeletCertificate},
			node.PEM{}, facts.CertificateFile{Use: facts.ByKubelet, Owner: "kubelet"})
		if readable && rotated.Flaw != facts.FileAbsent {
			r.list.Rotated = &rotated
		}
	}
}

func (r *certificateReader) ofStaticPods(dir string) {
	for _, name := range certificateOwners {
		manifest := path.Join(dir, name+".yaml")
		if dir == "" || !r.Host.Exists(manifest) {
			continue
		}
		pod, err := r.manifest(manifest)
		if err != nil {
			r.unread(manifest, err)
			continue
		}
		r.ofComponent(name, manifest, podArgs(pod), podMounts(pod))
	}
}

func (r *certificateReader) ofComponent(name, namedIn string, args []string, mounts map[string]string) {
	// A file under no mount is part of the image, or of a volume that is not the host's.
	onHost := func(flag string) node.PEM {
		return node.PEM{Path: hostPath(flagValue(args, flag), mounts)}
	}
	file := facts.CertificateFile{Use: facts.ByComponent, Owner: name, NamedIn: namedIn}
	for _, pair := range certificateFlags {
		r.add(onHost(pair[0]), onHost(pair[1]), file)
	}
	if kubeconfig := onHost("--kubeconfig"); kubeconfig.Given() {
		r.kubeconfig(kubeconfig.Path, file)
	}
	file.Use = facts.AsAuthority
	for _, flag := range authorityFlags {
		r.add(onHost(flag), node.PEM{}, file)
	}
}

func (r *certificateReader) ofSupervisor(n facts.Node) {
	dataDir := supervisorDataDir(n)
	add := func(use facts.CertificateUse, names ...string) {
		for _, name := range names {
			base, key := path.Join(dataDir, name), ""
			if use != facts.AsAuthority {
				key = base + ".key"
			}
			file := facts.CertificateFile{Use: use, Owner: string(n.Distribution)}
			if use == facts.SelfIssued && r.Host.Exists(base+".crt") {
				file.Container = r.staticContainer(path.Base(name), n.Kubelet.NodeName)
			}
			r.addIfThere(base+".crt", key, file)
		}
	}
	add(facts.ByComponent, "agent/serving-kubelet")
	if n.Has(facts.ControlPlaneRole) {
		add(facts.AsAuthority, "server/tls/server-ca", "server/tls/client-ca", "server/tls/request-header-ca")
		add(facts.ByComponent, "server/tls/serving-kube-apiserver",
			"server/tls/client-kube-apiserver", "server/tls/client-admin",
			"server/tls/client-controller", "server/tls/client-scheduler", "server/tls/client-auth-proxy")
		// Rancher has these two keep a certificate on disk, for its own probes.
		add(facts.SelfIssued, "server/tls/kube-controller-manager/kube-controller-manager",
			"server/tls/kube-scheduler/kube-scheduler")
	}
	if n.Has(facts.EtcdRole) {
		add(facts.AsAuthority, "server/tls/etcd/server-ca", "server/tls/etcd/peer-ca")
		add(facts.ByComponent, "server/tls/etcd/client",
			"server/tls/etcd/server-client", "server/tls/etcd/peer-server-client")
	}
}

// staticContainer is the ID of a static pod's container that logged last, from the kubelet's links to the logs.
func (run *Run) staticContainer(name, nodeName string) string {
	prefix := "/var/log/containers/" + name + "-" + nodeName + "_kube-system_" + name + "-"
	link, _ := run.newest(prefix + "*.log")
	return strings.TrimSuffix(strings.TrimPrefix(link, prefix), ".log")
}

// ofRancher reads the k3s that a single-container Rancher runs for itself.
func (r *certificateReader) ofRancher(ctx context.Context, container string) {
	for _, name := range []string{"client-admin.crt", "dynamic-cert.json"} {
		at := facts.Location{Container: container, Path: "/var/lib/rancher/k3s/server/tls/" + name}
		content, err := r.Host.ReadAt(ctx, at)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			r.unread(at.String(), err)
		}
		if secret := (kube.Secret{}); json.Unmarshal(content, &secret) == nil {
			content = secret.Data[kube.TLSCertKey]
		}
		r.add(node.PEM{Embedded: content}, node.PEM{},
			facts.CertificateFile{Use: facts.ByRancher, Owner: container, NamedIn: at.String()})
	}
}

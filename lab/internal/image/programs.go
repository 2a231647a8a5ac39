package image

import (
	"context"
	"os"
	"path/filepath"

	"k8s-wizard/lab/internal/host"
)

// programs are files for /opt/lab/bin. They come from conda-forge, or from the Go modules that tools/<name>/go.mod pins.
type programs struct {
	name  string
	conda []string
	// files has each program's name, with its Go package if it is built.
	files map[string]string
	env   []string
}

var (
	coreDNS = programs{name: "coredns", conda: []string{"coredns=1.8.4"}, files: map[string]string{"coredns": ""}}
	// SQLite is C.
	kine = programs{name: "kine", files: map[string]string{"kine": "github.com/k3s-io/kine"}, env: []string{"CGO_ENABLED=1"}}
)

func kubernetes(version string) programs {
	return programs{
		name:  "kubernetes-" + version,
		conda: []string{"kubernetes-node=" + version, "kubernetes-server=" + version, "kubernetes-client=" + version},
		files: map[string]string{
			"kubelet": "", "kubeadm": "", "kubectl": "", "kube-apiserver": "", "kube-controller-manager": "", "kube-scheduler": "", "kube-proxy": "",
		},
	}
}

func etcd(minor string) programs {
	const module = "go.etcd.io/etcd/"
	return programs{name: "etcd-" + minor, files: map[string]string{"etcd": module + "server/v3", "etcdctl": module + "etcdctl/v3", "etcdutl": module + "etcdutl/v3"}}
}

func (l *Layer) programs() (all []programs) {
	if l.release != "" {
		all = append(all, kubernetes(l.release))
	}
	if l.etcd != "" {
		all = append(all, etcd(l.etcd))
	}
	return append(all, l.tools...)
}

const guestPrograms = "/opt/lab/bin"

// programRoot returns a directory that has nothing but the programs, at their path in a node.
func (b *Builder) programRoot(ctx context.Context, p programs) (string, error) {
	module, inputs := filepath.Join(b.Module, "tools", p.name), p.conda
	if p.conda == nil {
		pinned, err := os.ReadFile(filepath.Join(module, "go.sum"))
		if err != nil {
			return "", err
		}
		inputs = []string{string(pinned)}
	}
	return b.cached("programs-"+p.name, digest(inputs...), func(dir string) error {
		bin := filepath.Join(dir, guestPrograms)
		if err := os.MkdirAll(bin, 0o755); err != nil {
			return err
		}
		if p.conda != nil {
			return b.fetch(ctx, p, bin)
		}
		for name, pkg := range p.files {
			if err := host.GoBuild(ctx, module, pkg, filepath.Join(bin, name), p.env...); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *Builder) fetch(ctx context.Context, p programs, bin string) error {
	fetched, err := host.FetchConda(ctx, filepath.Join(b.Cache.Scratch, p.name), p.conda...)
	if err != nil {
		return err
	}
	for name := range p.files {
		if err := os.Rename(filepath.Join(fetched, name), filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) programFiles(ctx context.Context, p programs) ([]string, error) {
	root, err := b.programRoot(ctx, p)
	if err != nil {
		return nil, err
	}
	return filepath.Glob(filepath.Join(root, guestPrograms, "*"))
}

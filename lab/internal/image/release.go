package image

import (
	"context"
	"os"
	"path"
	"path/filepath"

	"k8s-wizard/lab/internal/host"
	"k8s-wizard/lab/internal/vm"
)

// installKubernetes puts a release's programs in the guest's /opt/lab/bin.
func (b *Builder) installKubernetes(ctx context.Context, machine *vm.Machine, version string) error {
	if version == "" {
		return nil
	}
	dir, err := host.FetchKubernetes(ctx, version, filepath.Join(b.Cache.Scratch, "kubernetes-"+version))
	if err != nil {
		return err
	}
	return installPrograms(ctx, machine, dir, "kubelet", "kubeadm", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
}

// installEtcd does the same for the etcd that etcd/<minor>/go.mod pins.
func (b *Builder) installEtcd(ctx context.Context, machine *vm.Machine, minor string) error {
	if minor == "" {
		return nil
	}
	dir := filepath.Join(b.Cache.Scratch, "etcd-"+minor)
	for program, module := range map[string]string{"etcd": "server", "etcdctl": "etcdctl", "etcdutl": "etcdutl"} {
		if err := host.GoBuild(ctx, filepath.Join(b.Module, "etcd", minor), "go.etcd.io/etcd/"+module+"/v3", "amd64", filepath.Join(dir, program)); err != nil {
			return err
		}
	}
	return installPrograms(ctx, machine, dir, "etcd", "etcdctl", "etcdutl")
}

func installPrograms(ctx context.Context, machine *vm.Machine, dir string, names ...string) error {
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		var file vm.Archive
		if err := file.Add(path.Join("/opt/lab/bin", name), content); err != nil {
			return err
		}
		if err := machine.Unpack(ctx, &file); err != nil {
			return err
		}
	}
	return nil
}

package image

import (
	"context"
	"os"
	"path"
	"path/filepath"

	"k8s-wizard/lab/internal/host"
	"k8s-wizard/lab/internal/vm"
)

// installRelease puts a Kubernetes release and the etcd of etcd/go.mod in the guest's /opt/lab/bin.
func (b *Builder) installRelease(ctx context.Context, machine *vm.Machine, version string) error {
	programs, err := host.FetchKubernetes(ctx, version, filepath.Join(b.Cache.Scratch, "kubernetes-"+version))
	if err != nil {
		return err
	}
	if err := host.GoBuild(ctx, filepath.Join(b.Module, "etcd"), "go.etcd.io/etcd/server/v3", "amd64", filepath.Join(programs, "etcd")); err != nil {
		return err
	}
	for _, name := range []string{"kubelet", "kubeadm", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "etcd"} {
		content, err := os.ReadFile(filepath.Join(programs, name))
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

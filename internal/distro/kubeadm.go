package distro

import (
	"path"
	"slices"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// kubeadm is a kubelet unit with static pods, like the generic one, and with commands that renew and restore its files.
type kubeadm struct{ generic }

func (kubeadm) KeepsManifests() bool          { return true }
func (kubeadm) ConfiguresKubeletAtJoin() bool { return true }

func (k kubeadm) KeepCgroupDriver(setting facts.Setting, driver string) msg.Message {
	if setting.Format == conf.YAML {
		return msg.New("lasting.kubeadm", "driver", driver)
	}
	return k.generic.KeepCgroupDriver(setting, driver)
}

func (kubeadm) Overwrites(file string) msg.Message {
	if file == "/var/lib/kubelet/config.yaml" {
		return msg.New("lasting.kubelet-configmap")
	}
	return msg.Message{}
}

func (k kubeadm) RestoreKubeletFiles(absent []string) []diagnosis.Instruction {
	if kubeconfig := k.node.Layout.Kubeconfig; slices.Contains(absent, kubeconfig) {
		return step(msg.New("guide.new-kubelet-conf", "path", kubeconfig), k.kubeletKubeconfigCommand()...)
	}
	return step(msg.New("guide.fetch-kubelet-config"), "kubeadm", "upgrade", "node", "phase", "kubelet-config")
}

func (k kubeadm) kubeletKubeconfigCommand() []string {
	user := "system:node:" + k.node.Kubelet.NodeName
	return []string{"kubeadm", "kubeconfig", "user", "--org", "system:nodes", "--client-name", user}
}

func (kubeadm) Renewal() Renewal { return RenewByCommand }

func (k kubeadm) Renew(due []facts.CertificateFile, served bool) (steps []diagnosis.Instruction) {
	has := func(use facts.CertificateUse) bool {
		return slices.ContainsFunc(due, func(f facts.CertificateFile) bool { return f.Use == use })
	}
	if has(facts.ByComponent) || has(facts.ByAdmin) || served {
		steps = step(msg.New("guide.renew-kubeadm"), "kubeadm", "certs", "renew", "all")
	}
	if has(facts.ByKubelet) {
		steps = append(steps, k.reissueForKubelet()...)
	}
	return steps
}

func (k kubeadm) Reissue(file facts.CertificateFile) []diagnosis.Instruction {
	if file.Use == facts.ByKubelet {
		return k.reissueForKubelet()
	}
	phase := "certs"
	if path.Ext(file.Path) == ".conf" {
		phase = "kubeconfig"
	}
	return step(msg.New("guide.cert-kubeadm"), "kubeadm", "init",
		"phase", phase, "all", "--config", "kubeadm-config.yaml")
}

func (k kubeadm) reissueForKubelet() []diagnosis.Instruction {
	return slices.Concat(
		step(msg.New("guide.kubelet-kubeconfig"), k.kubeletKubeconfigCommand()...),
		step(msg.New("guide.kubelet-install", "path", k.node.Layout.Kubeconfig), k.RestartKubeletCommand()...),
	)
}

func (kubeadm) AddServerName(name string) msg.Message {
	return msg.New("guide.san-kubeadm", "name", name)
}

func (kubeadm) InstallerKeys() []string {
	return []string{"/registry/configmaps/kube-system/kubeadm-config"}
}

func (kubeadm) InstalledBy(installer facts.Installer) bool { return installer == facts.KubeadmJoin }
func (kubeadm) NodeNameOption() string                     { return "--node-name" }

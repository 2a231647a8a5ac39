package distro

import (
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// rke1 runs each component as a Docker container, whose arguments only Rancher or the rke command can change.
type rke1 struct{ node facts.Node }

func (rke1) Supervisor() *Supervisor  { return nil }
func (rke1) RunsInContainers() bool   { return true }
func (rke1) KeepsManifests() bool     { return false }
func (rke1) EmbedsControlPlane() bool { return false }
func (rke1) EmbedsCNI() bool          { return false }

func (rke1) ControlPlaneService(component string) facts.Service {
	return facts.Service{Container: component}
}

func (r rke1) LocalAPI(dialled int) Listener {
	name, programs := "kube-apiserver", []string{"kube-apiserver", "hyperkube"}
	if proxy := r.node.Layout.APIProxy; proxy != "" {
		name, programs = proxy, []string{"nginx"}
	}
	return Listener{Name: name, Ports: []int{dialled}, Service: facts.Service{Container: name}, Programs: programs}
}

func (r rke1) RestartKubeletCommand() []string {
	return []string{"docker", "restart", r.node.Layout.Kubelet.Container}
}

func (rke1) KubeletFlag(facts.Source, string) (facts.Setting, error) { return facts.Setting{}, nil }

func (rke1) ChangeKubeletArgs() []diagnosis.Instruction {
	return step(msg.New("guide.rke1-kubelet-args"))
}

func (r rke1) ChangeCgroupDriver() []diagnosis.Instruction {
	return step(msg.New("guide.cgroup-rke1"), r.RestartKubeletCommand()...)
}

func (rke1) KeepCgroupDriver(_ facts.Setting, driver string) msg.Message {
	return msg.New("lasting.installer", "driver", driver)
}

func (rke1) RestoreKubeletFiles([]string) []diagnosis.Instruction {
	return step(msg.New("guide.rke1-redeploy"))
}

func (rke1) ChangeNodeIP() msg.Message     { return msg.New("guide.node-ip-rke1") }
func (rke1) Overwrites(string) msg.Message { return msg.Message{} }
func (rke1) ConfiguresKubeletAtJoin() bool { return false }
func (rke1) TakesKubeletLogFlags() bool    { return false }
func (rke1) MinimumReclaim() string        { return "0" }

func (rke1) Renewal() Renewal { return RenewByHand }

func (r rke1) Renew([]facts.CertificateFile, bool) []diagnosis.Instruction {
	if r.node.Layout.WithoutRancher {
		return step(msg.New("guide.renew-with-rke"), "rke", "cert", "rotate")
	}
	return step(msg.New("guide.renew-rke1"), "rke", "cert", "rotate")
}

func (rke1) Reissue(facts.CertificateFile) []diagnosis.Instruction {
	return step(msg.New("guide.cert-rke1"))
}

func (rke1) AddServerName(name string) msg.Message { return msg.New("guide.san-rke1", "name", name) }

func (rke1) StopEtcd(etcd *facts.Etcd) plan.Hold { return stopMember(etcd) }
func (rke1) SupervisesEtcdPod() bool             { return false }
func (rke1) StopMemberAdvice() msg.Message       { return msg.New("then.keep-stopped") }
func (rke1) LateClusterIsEmptied(bool) bool      { return false }
func (rke1) SnapshotEntry(name string) string    { return "/backup/" + name }
func (rke1) RestoresFromSnapshotDir() bool       { return true }

func (rke1) PeerStillRuns(host string) error { return msg.Fail("refuse.peer-answers", "host", host) }

func (rke1) RejoinAdvice(_ *facts.Etcd, host, _ string) msg.Message {
	return msg.New("then.rejoin-rke", "host", host)
}

func (rke1) InstallerKeys() []string {
	return []string{
		"/registry/configmaps/kube-system/full-cluster-state",
		"/registry/secrets/kube-system/full-cluster-state",
		"/registry/configmaps/kube-system/cluster-state",
	}
}

func (rke1) RestoreContainers() []string {
	return []string{"etcd-Serve-backup", "etcd-download-backup", "etcd-checksum-checker", "etcd-restore"}
}

func (rke1) InstalledBy(installer facts.Installer) bool { return installer == facts.RancherAgent }
func (r rke1) MayUse(traces facts.Installation) bool    { return Detected(r.node, traces) }
func (rke1) NodeNameOption() string                     { return "--node-name" }

func (rke1) InstallVersion(version string) msg.Message {
	return msg.New("guide.version-rke1", "version", version)
}

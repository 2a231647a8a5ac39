package distro

import (
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// generic is a kubelet or an etcd that an unknown installer set up, or a host with neither.
type generic struct{ node facts.Node }

func (generic) Supervisor() *Supervisor  { return nil }
func (generic) RunsInContainers() bool   { return false }
func (generic) KeepsManifests() bool     { return false }
func (generic) EmbedsControlPlane() bool { return false }
func (generic) EmbedsCNI() bool          { return false }
func (generic) LocalAPI(int) Listener    { return Listener{} }

func (g generic) ControlPlaneService(component string) facts.Service {
	if g.node.OnlyEtcd() {
		return facts.Service{}
	}
	return facts.Service{Unit: component + ".service"}
}

func (generic) RestartKubeletCommand() []string { return []string{"systemctl", "restart", "kubelet"} }

func (generic) KubeletFlag(source facts.Source, flag string) (facts.Setting, error) {
	return facts.KubeletFlag.Ask(source, flag)
}

func (g generic) ChangeCgroupDriver() []diagnosis.Instruction { return driverInInstaller(g.node) }

func driverInInstaller(node facts.Node) []diagnosis.Instruction {
	return step(msg.New("guide.cgroup-installer", "runtime", string(node.Layout.Runtime.Name)))
}

func (generic) KeepCgroupDriver(_ facts.Setting, driver string) msg.Message {
	return msg.New("lasting.installer", "driver", driver)
}

func (generic) Overwrites(file string) msg.Message {
	return msg.New("lasting.installer-file", "path", file)
}

func (generic) ChangeKubeletArgs() []diagnosis.Instruction           { return nil }
func (generic) ChangeNodeIP() msg.Message                            { return msg.Message{} }
func (generic) RestoreKubeletFiles([]string) []diagnosis.Instruction { return nil }
func (generic) ConfiguresKubeletAtJoin() bool                        { return false }
func (generic) TakesKubeletLogFlags() bool                           { return false }
func (generic) MinimumReclaim() string                               { return "0" }

func (generic) Renewal() Renewal { return RenewByHand }

func (generic) Renew([]facts.CertificateFile, bool) []diagnosis.Instruction {
	return step(msg.New("guide.renew-installer"))
}

func (generic) Reissue(facts.CertificateFile) []diagnosis.Instruction {
	return step(msg.New("guide.renew-installer"))
}

func (generic) AddServerName(name string) msg.Message {
	return msg.New("guide.san-other", "name", name)
}

func (generic) StopEtcd(etcd *facts.Etcd) plan.Hold { return stopMember(etcd) }

// stopMember stops the member's service, or takes its manifest away.
func stopMember(etcd *facts.Etcd) plan.Hold {
	if !etcd.StaticPod {
		return plan.Hold{DataDir: etcd.DataDir, Services: []facts.Service{etcd.Service}}
	}
	hold := plan.Hold{DataDir: etcd.DataDir, Manifests: []string{etcd.Manifest}}
	if etcd.ManifestAt != facts.Parked(etcd.Manifest) {
		hold.Copy = etcd.ManifestAt
	}
	return hold
}

func (generic) PeerStillRuns(host string) error { return msg.Fail("refuse.peer-answers", "host", host) }

func (generic) RejoinAdvice(_ *facts.Etcd, host, _ string) msg.Message {
	return msg.New("then.rejoin", "host", host)
}

func (generic) SupervisesEtcdPod() bool        { return false }
func (generic) StopMemberAdvice() msg.Message  { return msg.New("then.keep-stopped") }
func (generic) InstallerKeys() []string        { return nil }
func (generic) LateClusterIsEmptied(bool) bool { return false }
func (generic) RestoreContainers() []string    { return nil }
func (generic) SnapshotEntry(string) string    { return "" }
func (generic) RestoresFromSnapshotDir() bool  { return false }

func (generic) InstalledBy(facts.Installer) bool { return false }
func (generic) NodeNameOption() string           { return "--hostname-override" }

// MayUse knows that another installer's kubelet may use any of kubeadm's and RKE1's paths.
func (g generic) MayUse(traces facts.Installation) bool {
	borrowed := traces.Distribution == facts.Kubeadm || traces.Distribution == facts.RKE1
	return Detected(g.node, traces) || g.node.Distribution == facts.OtherKubelet && borrowed
}

func (generic) InstallVersion(version string) msg.Message {
	return msg.New("guide.version-packages", "version", version)
}

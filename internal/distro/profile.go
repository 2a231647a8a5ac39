// Package distro holds all that differs between distributions, beyond the places that detection finds.
// Rules ask a Profile, never the distribution's name.
//
// To add one, write a type that embeds nothing and return it from Of: the compiler then lists what is missing.
package distro

import (
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// Profile is how one distribution does things, on one node.
type Profile interface {
	Components
	Kubelet
	Certificates
	Etcd
	Installation
}

// Of is a pure function of what detection found, so a bundle holds nothing more for it.
func Of(node facts.Node) Profile {
	switch node.Distribution {
	case facts.Kubeadm:
		return kubeadm{generic{node}}
	case facts.RKE1:
		return rke1{node}
	case facts.RKE2:
		return newRKE2(node)
	case facts.K3s:
		return newK3s(node)
	case facts.OtherKubelet, facts.EtcdAlone, facts.NoKubernetes:
	}
	return generic{node}
}

// OfJoined is the profile of the cluster that this node would join in that way, as far as the way tells.
func OfJoined(node facts.Node, installer facts.Installer) Profile {
	switch installer {
	case facts.KubeadmJoin:
		return kubeadm{generic{node}}
	case facts.RKE2Join:
		return newRKE2(node)
	case facts.K3sJoin:
		return newK3s(node)
	case facts.RancherAgent, facts.SystemAgent:
	}
	return generic{node}
}

// Components says how the parts of a node are run.
type Components interface {
	// Supervisor is nil unless one service starts the runtime and the kubelet.
	Supervisor() *Supervisor
	// RunsInContainers reports whether each component is a plain Docker container with the component's name.
	RunsInContainers() bool
	// KeepsManifests reports whether the control plane's manifests are written once, so that a missing one is a fault.
	KeepsManifests() bool
	// EmbedsControlPlane reports whether the API server and etcd run inside the supervisor's process.
	EmbedsControlPlane() bool
	// EmbedsCNI reports whether the pod network needs no add-on.
	EmbedsCNI() bool
	// ControlPlaneService would run that component, if no static pod does.
	// It is zero if that cannot be stopped by itself.
	ControlPlaneService(component string) facts.Service
	// LocalAPI is what listens on the port that the kubelet dials. It is zero where only a static pod's manifest tells.
	LocalAPI(dialled int) Listener
}

// Kubelet says how the kubelet is set up and restarted.
type Kubelet interface {
	// RestartKubeletCommand is for an operator to run.
	RestartKubeletCommand() []string
	// KubeletFlag finds where one of its flags, such as --node-ip, is set.
	// It has no place if this node cannot change it.
	KubeletFlag(source facts.Source, flag string) (facts.Setting, error)
	// ChangeKubeletArgs gives the steps that must follow any advice to change its arguments.
	ChangeKubeletArgs() []diagnosis.Instruction
	// ChangeCgroupDriver gives the steps to do that by hand.
	ChangeCgroupDriver() []diagnosis.Instruction
	// KeepCgroupDriver says how to make a change of that setting last.
	KeepCgroupDriver(setting facts.Setting, driver string) msg.Message
	// ChangeNodeIP is zero where the node's own settings hold its address.
	ChangeNodeIP() msg.Message
	// Overwrites says what would write that file of the kubelet's anew; zero if nothing would.
	Overwrites(file string) msg.Message
	// RestoreKubeletFiles gives the steps to get those missing files again.
	RestoreKubeletFiles(absent []string) []diagnosis.Instruction
	// ConfiguresKubeletAtJoin reports whether the kubelet has no configuration file until the node joins.
	ConfiguresKubeletAtJoin() bool
	// TakesKubeletLogFlags reports whether the klog flags that are meant for the kubelet never reach it.
	TakesKubeletLogFlags() bool
	// MinimumReclaim is the default of evictionMinimumReclaim.
	MinimumReclaim() string
}

// Certificates says how a node's certificates are made anew.
type Certificates interface {
	// Renewal is the way that a fix can take.
	Renewal() Renewal
	// Renew gives the steps to do it by hand. served is set when the certificate that this node serves is due too.
	Renew(due []facts.CertificateFile, served bool) []diagnosis.Instruction
	// Reissue gives the steps to replace a file that is missing or damaged.
	Reissue(file facts.CertificateFile) []diagnosis.Instruction
	// AddServerName says how to put one more name in the API server's certificate.
	AddServerName(name string) msg.Message
}

// Etcd says how a member is stopped, recovered and told from an empty one.
type Etcd interface {
	// StopEtcd is what stops this node's member, and starts it again.
	StopEtcd(etcd *facts.Etcd) plan.Hold
	// SupervisesEtcdPod reports whether etcd is a pod that the supervisor writes, and that outlives it.
	SupervisesEtcdPod() bool
	// StopMemberAdvice says how to keep the other members stopped.
	StopMemberAdvice() msg.Message
	// PeerStillRuns refuses a new cluster because the member on that host answers.
	PeerStillRuns(host string) error
	// RejoinAdvice says how the member on that host joins this one, once it has created a new cluster.
	RejoinAdvice(etcd *facts.Etcd, host, thisHost string) msg.Message
	// InstallerKeys are the etcd keys of which the installer writes one into every cluster.
	InstallerKeys() []string
	// LateClusterIsEmptied reports whether a cluster created long after its CA can only have replaced a lost one.
	// renamed is set when the member got a new name just then.
	LateClusterIsEmptied(renamed bool) bool
	// RestoreContainers do the work while the installer itself restores a snapshot.
	RestoreContainers() []string
	// SnapshotEntry is the name that a snapshot must have inside its zip. It is empty where a restore takes any path.
	SnapshotEntry(name string) string
	// RestoresFromSnapshotDir reports whether the installer restores from that directory, perhaps
	// as soon as a file appears.
	RestoresFromSnapshotDir() bool
}

// Installation says how a node is installed and named.
type Installation interface {
	// InstalledBy reports whether a join command of that kind sets up this distribution.
	InstalledBy(installer facts.Installer) bool
	// MayUse reports whether the files of that installation may be this node's own.
	MayUse(traces facts.Installation) bool
	// NodeNameOption sets the Node's name.
	NodeNameOption() string
	// InstallVersion says how to get that version of Kubernetes.
	InstallVersion(version string) msg.Message
}

// Renewal is a way to renew certificates.
type Renewal int

const (
	// RenewByHand is for a node that only its installer can give new ones.
	RenewByHand Renewal = iota
	// RenewByCommand runs "kubeadm certs renew".
	RenewByCommand
	// RenewByRestart relies on a supervisor that renews them as it starts.
	RenewByRestart
)

// Listener is a component and the ports that it listens on.
type Listener struct {
	Name    string
	Ports   []int
	Service facts.Service
	// Programs are its processes, where they run in a container.
	Programs []string
}

// Detected reports whether those traces are of the very distribution that this node was found to run.
func Detected(node facts.Node, traces facts.Installation) bool {
	return traces.Distribution == node.Distribution
}

// KubeconfigOfUnit is the kubelet's, in the installation that a systemd unit belongs to.
func KubeconfigOfUnit(unit string) string {
	program, _, _ := strings.Cut(strings.TrimSuffix(unit, ".service"), "-")
	if program == string(facts.K3s) || program == string(facts.RKE2) {
		return "/var/lib/rancher/" + program + "/agent/kubelet.kubeconfig"
	}
	return "/etc/kubernetes/kubelet.conf"
}

func step(text msg.Message, command ...string) []diagnosis.Instruction {
	return []diagnosis.Instruction{diagnosis.Advise(text, command...)}
}

package distro

import (
	"path"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// rke2 runs the kubelet as a child process, and the control plane as static pods whose
// manifests it writes at each start.
type rke2 struct{ supervised }

func newRKE2(node facts.Node) rke2 {
	return rke2{supervised{node, Supervisor{
		Program: string(facts.RKE2), Installer: facts.RKE2Join, Port: 9345, OwnPort: true,
		Ctr: []string{path.Join(path.Dir(node.Layout.Kubeconfig), "../bin/ctr")},
	}}}
}

func (rke2) EmbedsControlPlane() bool   { return false }
func (rke2) EmbedsCNI() bool            { return false }
func (rke2) TakesKubeletLogFlags() bool { return true }

// LocalAPI adds the supervisor's port on a server, and on an agent that of its second balancer.
func (r rke2) LocalAPI(dialled int) Listener {
	if r.node.Layout.Admin.Kubeconfig != "" {
		return r.listener(dialled, r.supervisor.Port)
	}
	return r.listener(dialled, 6444)
}

// StopEtcd also ends the pod's process, which outlives the unit.
func (rke2) StopEtcd(etcd *facts.Etcd) plan.Hold {
	hold := stopMember(etcd)
	hold.Strays = path.Dir(etcd.CertDir)
	return hold
}

func (rke2) SupervisesEtcdPod() bool       { return true }
func (rke2) StopMemberAdvice() msg.Message { return msg.New("then.keep-rke2-stopped") }

func (rke2) PeerStillRuns(host string) error {
	return msg.Fail("refuse.rke2-peer-answers", "host", host)
}

// LateClusterIsEmptied knows that a first start may wait days for an image, but names its member at once.
func (rke2) LateClusterIsEmptied(renamed bool) bool { return renamed }

package distro

import (
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// k3s runs every component, and flannel, in its own process.
type k3s struct{ supervised }

func newK3s(node facts.Node) k3s {
	return k3s{supervised{node, Supervisor{
		Program: string(facts.K3s), Installer: facts.K3sJoin, Port: 6443,
		Ctr: []string{"k3s", "ctr"}, serverPorts: node.Layout.ServerPorts,
	}}}
}

func (k3s) EmbedsControlPlane() bool        { return true }
func (k3s) EmbedsCNI() bool                 { return true }
func (k3s) TakesKubeletLogFlags() bool      { return false }
func (k k3s) LocalAPI(dialled int) Listener { return k.listener(dialled) }

func (k3s) StopEtcd(etcd *facts.Etcd) plan.Hold { return stopMember(etcd) }
func (k3s) SupervisesEtcdPod() bool             { return false }
func (k3s) StopMemberAdvice() msg.Message       { return msg.New("then.keep-stopped") }

func (k3s) PeerStillRuns(host string) error { return msg.Fail("refuse.peer-answers", "host", host) }

// LateClusterIsEmptied knows that a first start waits for nothing.
func (k3s) LateClusterIsEmptied(bool) bool { return true }

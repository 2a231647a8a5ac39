package probes

import (
	"context"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() { register(facts.ThisNode, (*Run).detect) }

const kubeletUnit = "kubelet.service"

// sighting is how strongly a distribution shows on this host.
type sighting int

const (
	unseen sighting = iota
	installed
	configured
	enabled
	running
)

func unitSighting(unit node.Unit) sighting {
	switch {
	case unit.Active == "active" || unit.Active == "activating":
		return running
	case unit.Loaded && unit.Enabled:
		return enabled
	case unit.Loaded:
		return installed
	}
	return unseen
}

// candidate is a distribution that may be this node's, and how to lay it out.
type candidate struct {
	sighting sighting
	resolve  func(*facts.Node)
}

// detect picks the distribution that shows most strongly, because a reused
// machine often keeps the files and units of an earlier one.
func (run *Run) detect(ctx context.Context, _ facts.None) (facts.Node, error) {
	run.askBeforeSystemd()
	n := run.machine()
	names := []string{kubeletUnit, node.DockerUnit, etcdUnit}
	supervisors := run.supervisors()
	for _, s := range supervisors {
		names = append(names, s.unit)
	}
	unitsCtx, cancel := run.part(ctx, 1)
	defer cancel()
	units, err := run.units(unitsCtx, names...)
	if err != nil {
		n.Gaps = append(n.Gaps, *facts.ProblemOf("systemd", err))
	}
	if facts.Is(err, facts.TimedOut) {
		run.shortenDeadlines()
	}
	ownUnit := run.kubeletUnitSighting(units[kubeletUnit])
	if ownUnit == running {
		run.askAhead(units[kubeletUnit])
	}
	docker, err := run.dockerIfRancherUsesIt(ctx)
	if err != nil && !facts.Is(err, facts.Down) {
		n.Gaps = append(n.Gaps, *facts.ProblemOf("Docker", err))
	}
	n.RancherServer = rancherServer(docker.Containers)

	var candidates []candidate
	for _, s := range supervisors {
		candidates = append(candidates, candidate{
			max(unitSighting(units[s.unit]), s.fileSighting(run.Host)),
			func(n *facts.Node) { run.layOutSupervised(ctx, n, s, units[s.unit]) },
		})
	}
	candidates = append(candidates,
		candidate{run.rke1Sighting(docker), func(n *facts.Node) { run.layOutRKE1(n, docker) }},
		candidate{ownUnit, func(n *facts.Node) { run.layOutKubeletUnit(ctx, n, units[kubeletUnit]) }})
	best := slices.MaxFunc(candidates, func(a, b candidate) int { return int(a.sighting - b.sighting) })
	if best.sighting > unseen {
		best.resolve(&n)
		// A cloud provider or a suffix can rename the node; its certificate has the name that counts.
		name, issued := strings.CutPrefix(run.Host.ClientName(n.Layout.Kubeconfig), "system:node:")
		if issued && name != n.Kubelet.NodeName {
			n.Kubelet.OwnName, n.Kubelet.NodeName = n.Kubelet.NodeName, name
		}
	}
	run.addUnitEtcd(&n, units[etcdUnit])
	if run.Kubeconfig != "" {
		n.Layout.Admin = facts.Credentials{Kubeconfig: run.Kubeconfig}
	}
	run.askOwnNode(n)
	return n, nil
}

// rancherServer prefers a running one: an upgrade leaves the old server and a data container beside it.
func rancherServer(containers facts.Containers) *facts.Container {
	var server *facts.Container
	for i, c := range containers {
		if facts.ImageIs(c.Image, "rancher/rancher") &&
			(server == nil || c.Process.Running && !server.Process.Running) {
			server = &containers[i]
		}
	}
	return server
}

func roles(etcd, controlPlane, worker bool) []facts.Role {
	var list []facts.Role
	if etcd {
		list = append(list, facts.EtcdRole)
	}
	if controlPlane {
		list = append(list, facts.ControlPlaneRole)
	}
	if worker {
		list = append(list, facts.WorkerRole)
	}
	return list
}

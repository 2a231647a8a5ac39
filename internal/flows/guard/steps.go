package guard

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/plan"
)

// etcdImpact is what a step may do to this node's member.
type etcdImpact struct{ starts, interrupts bool }

func impactOnEtcd(node facts.Node, step plan.Step) etcdImpact {
	switch action := step.Action.(type) {
	case *plan.Hold:
		return etcdImpact{interrupts: action.DataDir != ""}
	case *plan.Release:
		return etcdImpact{starts: action.DataDir != ""}
	case *plan.Control:
		return impactOfControl(node.Layout, *action)
	case *plan.Run:
		if action.Restarts != (facts.Service{}) {
			return impactOfControl(node.Layout, plan.Control{Verb: plan.Restart, Service: action.Restarts})
		}
	}
	// The kubelet acts on a static pod's manifest by itself.
	for _, file := range step.ChangedFiles() {
		dir := node.Kubelet.StaticPodDir
		isManifest := path.Dir(file) == path.Clean(dir) &&
			strings.Contains(path.Base(file), "etcd") && path.Base(file)[0] != '.'
		if node.Layout.Etcd.StaticPod && dir != "" && (isManifest || inspect.IsUnder(dir, file)) {
			return etcdImpact{starts: !plan.Is[*plan.MoveAside](step), interrupts: true}
		}
	}
	return etcdImpact{}
}

func impactOfControl(layout facts.Layout, c plan.Control) etcdImpact {
	underneath, own := c.Service == layout.Runtime.Service && layout.Etcd.Binary == "", c.Service == layout.Etcd.Service
	// A static pod outlives the kubelet that started it.
	holds := underneath || own && !layout.Etcd.StaticPod
	return etcdImpact{
		starts:     (underneath || own) && (c.Verb == plan.Start || c.Verb == plan.Restart),
		interrupts: holds && (c.Verb == plan.Stop || c.Verb == plan.Restart),
	}
}

// changesHost is false of a step that only reads, copies, or asks the cluster for something.
func changesHost(s plan.Step) bool { return s.Scope() == plan.ChangesHost }

// touchesData reports whether a step would change the member's data, which the
// check before a start could not foresee.
func touchesData(etcd *facts.Etcd, step plan.Step) bool {
	for _, file := range step.ChangedFiles() {
		if etcd.DataDir != "" && (inspect.IsUnder(file, etcd.DataDir) || inspect.IsUnder(etcd.DataDir, file)) {
			return true
		}
	}
	return false
}

// starts reports whether any step starts or restarts that service.
func starts(p *plan.Plan, service facts.Service) bool {
	if service == (facts.Service{}) {
		return false
	}
	return plan.Any(p.Steps, func(c *plan.Control) bool { return c.Starts() && c.Service == service }) ||
		plan.Any(p.Steps, func(r *plan.Run) bool { return r.Restarts == service }) ||
		plan.Any(p.Steps, func(r *plan.Release) bool { return slices.Contains(r.Services, service) })
}

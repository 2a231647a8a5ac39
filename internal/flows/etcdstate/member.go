// Package etcdstate reads this node's etcd member, its peers and every copy of its data, for
// subjects and the guard alike.
package etcdstate

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
)

// IsHealthy is false for a member that could not be asked.
func IsHealthy(env diagnosis.Env, etcd *facts.Etcd) bool {
	if etcd.Problem != nil {
		return false // its address would be a guess
	}
	health, err := facts.EtcdHealth.Ask(env, etcd.Health)
	return err == nil && health.Healthy
}

// OwnDatabasePath is the member's bbolt file.
func OwnDatabasePath(etcd *facts.Etcd) string { return path.Join(etcd.DataDir, "member/snap/db") }

// Listens takes a member that could not be asked for one that runs.
func Listens(env diagnosis.Env, etcd *facts.Etcd) bool {
	health, err := facts.EtcdHealth.Ask(env, etcd.Health)
	return err != nil || health.Listening
}

// AwaitsStart reports whether the member is down, and something may be starting it over and over.
func AwaitsStart(env diagnosis.Env, etcd *facts.Etcd) bool {
	if etcd.Absent || Listens(env, etcd) {
		return false
	}
	process, err := facts.ServiceState.Ask(env, etcd.Service)
	unknown := err != nil && !facts.Is(err, facts.Down)
	return unknown || process.Running || process.State == "restarting" || strings.HasPrefix(process.State, "activating")
}

// AtFirstStart reports whether the member has yet to run at all, so that creating a cluster is what it is for.
func AtFirstStart(env diagnosis.Env, etcd *facts.Etcd) bool {
	if !etcd.FirstStart {
		return false
	}
	running, err := facts.RunningPods.Ask(env, env.Node.Layout.Runtime)
	if err != nil {
		return env.Fails(ids.RuntimeCheck)
	}
	// Only static pods, which are named after the node, can run before there is a cluster.
	return !slices.ContainsFunc(running, func(pod facts.PodName) bool {
		name, static := strings.CutSuffix(pod.Name, "-"+env.Node.Kubelet.NodeName)
		return !static || name == "etcd"
	})
}

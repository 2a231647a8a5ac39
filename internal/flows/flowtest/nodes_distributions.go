package flowtest

import (
	"time"

	"k8s-wizard/internal/nodetest"
)

const K3sServerUnit = "k3s.service"

// LogrusWrote adds a line to a log file, as RKE2, k3s and containerd write them.
func LogrusWrote(file string, ago time.Duration, text string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.Append(file, `time="`+time.Now().Add(-ago).Format(time.RFC3339)+`" `+text) }
}

func Agentless(n *nodetest.Node) {
	n.Append(K3sConfigFile, "disable-agent: true")
	n.CRI.Stop()
	n.OnStart(K3sServerUnit, n.CRI.Stop)
	n.Remove("/var/lib/rancher/k3s/agent/etc/containerd")
	Unregistered(n)
}

// SupervisorExited leaves a supervisor between two starts, the last of which ended with that line.
func SupervisorExited(unit, line string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Stop(unit)
		n.SetUnit(unit, func(u *nodetest.Unit) { u.Active, u.Sub, u.Restarts = "activating", "auto-restart", 12 })
		n.Journal(unit, 3*time.Second, line)
	}
}

func ContainersStopped(names ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		for _, name := range names {
			n.Docker.StopContainer(name)
		}
	}
}

func ContainerCrashes(name string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Docker.Change(name, func(c *nodetest.Container) { c.Status, c.Restarts = "restarting", 9 })
	}
}

func ContainerRemoved(name string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Docker.Remove(name)
		n.Mkdir("/var/lib/rancher/rke/log")
		n.Link("/var/lib/rancher/rke/log/"+name+"_0a1b.log", "gone-json.log")
	}
}

func AgentContainer(name, status string, lines ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Docker.Add(nodetest.Container{
			Name: name, Image: "rancher/rancher-agent:v2.6.9", Status: status,
			Args: []string{"run.sh", "--server", "https://rancher.test", "--worker"},
		})
		for _, line := range lines {
			n.Docker.Log(name, 10*time.Second, line)
		}
	}
}

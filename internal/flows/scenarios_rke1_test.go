package flows_test

import (
	"net"
	"slices"
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

const scheduler, controllerManager = "kube-scheduler", "kube-controller-manager"

func containersStopped(names ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		for _, name := range names {
			n.Docker.StopContainer(name)
		}
	}
}

func containerCrashes(name string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Docker.Change(name, func(c *nodetest.Container) { c.Status, c.Restarts = "restarting", 9 })
	}
}

func containerRemoved(name string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Docker.Remove(name)
		n.Mkdir("/var/lib/rancher/rke/log")
		n.Link("/var/lib/rancher/rke/log/"+name+"_0a1b.log", "gone-json.log")
	}
}

func withCilium(n *nodetest.Node) {
	n.Host.Interfaces = func() (map[string][]net.IP, error) {
		return map[string][]net.IP{"eth0": {net.ParseIP(nodetest.Address)}, "cilium_host": {net.ParseIP("10.42.3.7")}}, nil
	}
}

func rke1Scenarios(all map[flows.CauseID]coverage) {
	const down = "fault; confirmed control-plane-down"
	apiJustBack := func(n *nodetest.Node) {
		n.Docker.Change("kube-apiserver", func(c *nodetest.Container) { c.Started = time.Now().Add(-20 * time.Second) })
	}
	c := all[flows.ControlPlaneDown]
	c.fires = append(c.fires, []scenario{
		{"the scheduler and the controller manager were stopped", with(nodetest.RKE1AllRoles, containersStopped(scheduler, controllerManager)), "", down},
		{"the scheduler crashes", with(nodetest.RKE1AllRoles, containerCrashes(scheduler)), "", down},
		{"a k3s server without an agent was stopped", changed(nodetest.K3sServer, agentless, stopped(k3sServerUnit), apiDown), "",
			down + "; confirmed server-unreachable from control-plane-down"},
	}...)
	c.nearMisses = append(c.nearMisses, []scenario{
		{"the controller manager has yet to retry", changed(nodetest.RKE1AllRoles, containerCrashes(controllerManager), apiJustBack), "", "healthy"},
		{"the scheduler was removed", with(nodetest.RKE1AllRoles, containerRemoved(scheduler)), "", "unexplained"},
	}...)
	all[flows.ControlPlaneDown] = c
	all[flows.KubeProxyDown] = coverage{fires: []scenario{
		{"stopped", with(nodetest.RKE1Worker, containersStopped("kube-proxy")), "", "fault; confirmed kube-proxy-down"},
		{"crashing", with(nodetest.RKE1Worker, containerCrashes("kube-proxy")), "", "fault; confirmed kube-proxy-down"},
	}, nearMisses: []scenario{
		{"removed", with(nodetest.RKE1Worker, containerRemoved("kube-proxy")), "", "unexplained"},
		{"stopped for Cilium", changed(nodetest.RKE1Worker, withCilium, containersStopped("kube-proxy")), "", "healthy"},
		{"removed for Cilium", changed(nodetest.RKE1Worker, withCilium, containerRemoved("kube-proxy")), "", "healthy"},
		{"crashing for want of an API", changed(nodetest.RKE1Worker, apiDown, containerCrashes("kube-proxy")), "", "fault; confirmed server-unreachable"},
	}}
}

func TestAllThatWasStoppedIsStarted(t *testing.T) {
	t.Parallel()
	stoppedK3s := changed(nodetest.K3sServer, agentless, stopped(k3sServerUnit), apiDown, func(n *nodetest.Node) { n.OnStart(k3sServerUnit, n.API.Start) })
	for name, c := range map[string]struct {
		build  builder
		cause  flows.CauseID
		remedy string
	}{
		"the whole control plane": {changed(nodetest.RKE1AllRoles, apiContainerStopped, containersStopped(scheduler, controllerManager)), flows.ControlPlaneDown, "start-api-server"},
		"the scheduler alone":     {with(nodetest.RKE1AllRoles, containersStopped(scheduler)), flows.ControlPlaneDown, "start-api-server"},
		"k3s without an agent":    {stoppedK3s, flows.ControlPlaneDown, "start-api-server"},
		"kube-proxy":              {with(nodetest.RKE1Worker, containersStopped("kube-proxy")), flows.KubeProxyDown, "start-kube-proxy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := c.build(t)
			repairs := n.Repairs(nil)
			repairs.Fix(c.cause, "", c.remedy)
			wantSummary(t, n.Diagnose(flows.NotSure, ""), "healthy")
			repairs.Undo()
			finding(t, n.Diagnose(flows.NotSure, ""), c.cause)
		})
	}
}

func TestAStoppedSchedulerFailsTheVerification(t *testing.T) {
	t.Parallel()
	n := with(nodetest.RKE1AllRoles, apiContainerStopped)(t)
	p := finding(t, n.Diagnose(flows.NotSure, ""), flows.ControlPlaneDown).Options[0].Plan
	n.Docker.StartContainer("kube-apiserver")
	n.Docker.StopContainer(scheduler)
	if results, holds := flows.Verify(n.Env(), p); holds {
		t.Errorf("it is verified: %+v", results)
	}
}

func TestNothingIsStartedBesideAnAPIServerThatCrashes(t *testing.T) {
	t.Parallel()
	n := changed(nodetest.RKE1AllRoles, apiDown, containerCrashes("kube-apiserver"), containersStopped(scheduler))(t)
	f := finding(t, n.Diagnose(flows.NotSure, ""), flows.ControlPlaneDown)
	wantGuide(t, f, "guide.api-log docker logs --tail 100 kube-apiserver", "guide.container-log docker logs --tail 100 "+scheduler)
	if len(f.Options) > 0 {
		t.Errorf("it offers %+v", f.Options)
	}
}

func TestRancherIsNamedOnlyWhereThereIsOne(t *testing.T) {
	t.Parallel()
	for step, build := range map[string]builder{
		"guide.upgrade-with-rke rke up": nodetest.WrongConfd,
		"guide.upgrade-rke-tools":       with(nodetest.WrongConfd, agentContainer("share-mnt", "exited")),
	} {
		if steps := guideOf(finding(t, build(t).Diagnose(flows.NotSure, ""), flows.BinaryWrongArch)); !slices.Contains(steps, step) {
			t.Errorf("%q lacks %q", steps, step)
		}
	}
}

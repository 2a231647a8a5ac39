package flows_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

const (
	k3sServerUnit  = "k3s.service"
	rke2ServerUnit = "rke2-server.service"
	passwordTaken  = `level=info msg="Waiting to retrieve agent configuration; server is not ready: Node password rejected, duplicate hostname"`
)

// logrusWrote adds a line to a log file, as RKE2, k3s and containerd write them.
func logrusWrote(file string, ago time.Duration, text string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.Append(file, `time="`+time.Now().Add(-ago).Format(time.RFC3339)+`" `+text) }
}

func agentless(n *nodetest.Node) {
	n.Append(k3sConfigFile, "disable-agent: true")
	n.CRI.Stop()
	n.OnStart(k3sServerUnit, n.CRI.Stop)
	n.Remove("/var/lib/rancher/k3s/agent/etc/containerd")
	unregistered(n)
}

func TestAK3sServerWithoutAnAgentIsHealthy(t *testing.T) {
	t.Parallel()
	for _, build := range []builder{nodetest.K3sServer, nodetest.K3sEtcdServer} {
		n := with(build, agentless)(t)
		for _, symptom := range []flows.Symptom{flows.NotSure, flows.Kubelet} {
			report := n.Diagnose(symptom, "")
			wantSummary(t, report, "healthy")
			if got := check(t, report, "node-registered").Status; got != flows.NotApplicable || report.Node.Has(facts.WorkerRole) {
				t.Errorf("node-registered is %s, and the roles are %v", got, report.Node.Roles)
			}
		}
	}
}

func TestASupervisorIsFoundUnderAnyUnitName(t *testing.T) {
	t.Parallel()
	for _, unit := range []string{"k3s-node.service", "edge.service"} {
		n := nodetest.K3sAgentAs(t, unit)
		n.Install("backup.service", "ExecStart=/usr/local/bin/k3s etcd-snapshot save --name server")
		n.Boot("backup.service")
		n.DropIn(unit, "ip.conf", "ExecStart=\nExecStart=/usr/local/bin/k3s --debug agent --node-ip "+nodetest.Address)
		report := n.Diagnose(flows.NotSure, "")
		wantSummary(t, report, "healthy")
		if node := report.Node; node.Layout.Kubelet.Unit != unit || node.Kubelet.NodeIP != nodetest.Address || node.Has(facts.ControlPlaneRole) {
			t.Errorf("%s is read as %+v", unit, node)
		}

		n.Stop(unit)
		n.SetUnit(unit, func(u *nodetest.Unit) { u.Enabled = false })
		n.Repairs(nil).Fix(flows.RuntimeDown, "", "start-runtime")
		if n.Unit(unit).PID == 0 {
			t.Errorf("%s was not started: %q", unit, n.Orders())
		}
	}
}

func TestASupervisorsLogIsReadWhereItIsWritten(t *testing.T) {
	t.Parallel()
	const file, rejected = "/var/log/supervisor.log", "fault; confirmed node-password-rejected"
	inFile := logrusWrote(file, 5*time.Second, passwordTaken)
	for _, s := range []scenario{
		{name: "k3s with log", want: rejected, build: changed(nodetest.K3sAgent, leaseAged, writes(k3sConfigFile, "log: "+file+"\n"), inFile)},
		{name: "RKE2 with log", want: rejected, build: changed(nodetest.RKE2Agent, leaseAged, writes(rke2Config, "log: "+file+"\n"), inFile)},
		{name: "-l in the unit", want: rejected, build: changed(nodetest.K3sAgent, leaseAged, inFile, func(n *nodetest.Node) {
			n.DropIn(k3sAgentUnit, "log.conf", "ExecStart=\nExecStart=/usr/local/bin/k3s agent -l "+file)
		})},
		{name: "the unit's own file", want: rejected, build: changed(nodetest.K3sAgent, leaseAged, inFile, func(n *nodetest.Node) {
			n.DropIn(k3sAgentUnit, "log.conf", "StandardError=append:"+file)
		})},
		{name: "the journal too", want: rejected, build: changed(nodetest.K3sAgent, leaseAged,
			writes(k3sConfigFile, "log: "+file+"\nalsologtostderr: true\n"), unitSaid(k3sAgentUnit, 5*time.Second, passwordTaken))},
		{name: "the kubelet's lines in it", want: "fault; confirmed image-pull-failed",
			build: changed(nodetest.K3sAgent, writes(k3sConfigFile, "log: "+file+"\n"), logrusWrote(file, time.Second, noSandbox))},
		{name: "etcd's lines in it", want: "fault; likely etcd-db-corrupt", build: changed(nodetest.K3sEtcdServer, func(n *nodetest.Node) {
			n.Append(k3sConfigFile, "log: "+file)
			n.Etcd.Stop()
		}, logrusWrote(file, time.Second, "failed to recover v3 backend from snapshot"))},
		{name: "a file that cannot be read", want: "incomplete", build: changed(nodetest.K3sAgent, writes(k3sConfigFile, "log: "+file+"\n"))},
		{name: "RKE2's kubelet has a log-file", want: "fault; confirmed image-pull-failed",
			build: changed(nodetest.RKE2Agent, writes(rke2Config, "kubelet-arg: [log-file="+file+"]\n"), logrusWrote(file, time.Second, noSandbox))},
		{name: "RKE2's kubelet has no log-file", want: "fault; confirmed image-pull-failed",
			build: changed(nodetest.RKE2Agent, writes(rke2Config, "kubelet-arg: [log-file=, logtostderr=true]\n"), unitSaid(rke2AgentUnit, time.Second, noSandbox))},
		{name: "RKE2 keeps log-dir from its kubelet", want: "healthy", build: with(nodetest.RKE2Agent, writes(rke2Config, "kubelet-arg: [log-dir=/var/log/k]\n"))},
		{name: "RKE2 forks to write its log", want: "healthy", build: changed(nodetest.RKE2Agent, writes(rke2Config, "log: "+file+"\n"), writes(file, ""), func(n *nodetest.Node) {
			kubelet := n.Host.ProcessesNamed("kubelet")[0]
			n.Kill(kubelet.PID)
			n.Spawn(n.Spawn(kubelet.Parent, time.Hour, "exe"), time.Hour, kubelet.Args...)
		})},
	} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			wantSummary(t, s.build(t).Diagnose(flows.NotSure, ""), s.want)
		})
	}
}

func TestOnlyTheVariablesThatASupervisorReadsCount(t *testing.T) {
	t.Parallel()
	protects := func(variable string) bool {
		n := nodetest.RKE2Agent(t)
		n.DropIn(rke2AgentUnit, "env.conf", "Environment="+variable+"=cis")
		setting, err := facts.KubeletSetting.Ask(n.Env(), facts.KubeletOption{Flag: "--protect-kernel-defaults", Default: "false"})
		return err == nil && setting.Value == "true"
	}
	if !protects("RKE2_CIS_PROFILE") || protects("RKE2_PROFILE") {
		t.Error("the profile should come from RKE2_CIS_PROFILE alone")
	}
	n := nodetest.K3sServer(t)
	n.DropIn(k3sServerUnit, "env.conf", "Environment=K3S_NODE_IP=203.0.113.9 K3S_DISABLE_AGENT=true K3S_NODE_NAME=elm")
	if node := n.Env().Node; node.Kubelet.NodeIP != "auto" || node.Layout.Agentless || node.Kubelet.OwnName != "elm" {
		t.Errorf("k3s is read as %+v", node)
	}
}

func TestK3sDialsAServiceAsItsOptionsSay(t *testing.T) {
	t.Parallel()
	const disabled = "egress-selector-mode: disabled\n"
	for config, byEndpoint := range map[string]bool{
		"":       true,
		disabled: false,
		disabled + "kube-apiserver-arg: [enable-aggregator-routing=true]\n": true,
		"kube-apiserver-arg: [enable-aggregator-routing=false]\n":           false,
	} {
		env := with(nodetest.K3sServer, writes(k3sConfigFile, config))(t).Env()
		if got, err := facts.APIDialling.Ask(env, facts.None{}); err != nil || !got.Local || got.ByEndpoint != byEndpoint {
			t.Errorf("with %q: %+v, %v", config, got, err)
		}
	}
}

func TestTheFirewallIsJudgedOnThePortsThatK3sServes(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"":                          "10250/tcp, 6443/tcp",
		"https-listen-port: 7443\n": "10250/tcp, 7443/tcp",
		"supervisor-port: 9345\n":   "10250/tcp, 6443/tcp, 9345/tcp",
		"disable-agent: true\n":     "6443/tcp",
	} {
		n := changed(nodetest.K3sServer, writes(k3sConfigFile, config), filtered("ACCEPT", established, loopbackIn, rejectRest))(t)
		if got := check(t, n.Diagnose(flows.NotSure, ""), "firewall-open").Detail.Args["ports"]; got != want {
			t.Errorf("with %q, it blames %q", config, got)
		}
	}
}

// guideOf is a finding's steps, each as its message's ID and its command.
func guideOf(f flows.Finding) []string {
	var steps []string
	for _, step := range f.Guide {
		steps = append(steps, strings.Join(slices.Concat([]string{step.Text.ID}, step.Command), " "))
	}
	return steps
}

func wantGuide(t *testing.T, f flows.Finding, want ...string) {
	t.Helper()
	if got := guideOf(f); !slices.Equal(got, want) {
		t.Errorf("the steps for %s are\n%q, want\n%q", f.Cause, got, want)
	}
}

func quotes(evidence []flows.Evidence, text string) bool {
	return slices.ContainsFunc(evidence, func(e flows.Evidence) bool { return strings.Contains(e.Quote, text) })
}

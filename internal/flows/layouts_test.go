package flows_test

import (
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
)

const passwordTaken = `level=info msg="Waiting to retrieve agent configuration; server is not ready: Node password rejected, duplicate hostname"`

func TestAK3sServerWithoutAnAgentIsHealthy(t *testing.T) {
	t.Parallel()
	for _, build := range []flowtest.Builder{nodetest.K3sServer, nodetest.K3sEtcdServer} {
		n := flowtest.With(build, flowtest.Agentless)(t)
		for _, symptom := range []diagnosis.Symptom{diagnosis.NotSure, ids.Kubelet} {
			report := n.Diagnose(symptom, "")
			flowtest.WantSummary(t, report, "healthy")
			got := flowtest.CheckOf(t, report, "node-registered").Status
			if got != diagnosis.NotApplicable || report.Node.Has(facts.WorkerRole) {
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
		report := n.Diagnose(diagnosis.NotSure, "")
		flowtest.WantSummary(t, report, "healthy")
		node := report.Node
		if node.Layout.Kubelet.Unit != unit || node.Kubelet.NodeIP != nodetest.Address ||
			node.Has(facts.ControlPlaneRole) {
			t.Errorf("%s is read as %+v", unit, node)
		}

		n.Stop(unit)
		n.SetUnit(unit, func(u *nodetest.Unit) { u.Enabled = false })
		n.Repairs(nil).Fix(ids.RuntimeDown, "", "start-runtime")
		if n.Unit(unit).PID == 0 {
			t.Errorf("%s was not started: %q", unit, n.Orders())
		}
	}
}

func TestASupervisorsLogIsReadWhereItIsWritten(t *testing.T) {
	t.Parallel()
	const file, rejected = "/var/log/supervisor.log", "fault; confirmed node-password-rejected"
	inFile := flowtest.LogrusWrote(file, 5*time.Second, passwordTaken)
	for _, s := range []flowtest.Scenario{
		{
			Name: "k3s with log", Want: rejected,
			Build: flowtest.Changed(nodetest.K3sAgent, flowtest.LeaseAged,
				flowtest.Writes(flowtest.K3sConfigFile, "log: "+file+"\n"), inFile),
		},
		{
			Name: "RKE2 with log", Want: rejected,
			Build: flowtest.Changed(nodetest.RKE2Agent, flowtest.LeaseAged,
				flowtest.Writes(flowtest.RKE2Config, "log: "+file+"\n"), inFile),
		},
		{Name: "-l in the unit", Want: rejected, Build: flowtest.Changed(nodetest.K3sAgent,
			flowtest.LeaseAged, inFile, func(n *nodetest.Node) {
				n.DropIn(flowtest.K3sAgentUnit, "log.conf", "ExecStart=\nExecStart=/usr/local/bin/k3s agent -l "+file)
			})},
		{Name: "the unit's own file", Want: rejected, Build: flowtest.Changed(nodetest.K3sAgent,
			flowtest.LeaseAged, inFile, func(n *nodetest.Node) {
				n.DropIn(flowtest.K3sAgentUnit, "log.conf", "StandardError=append:"+file)
			})},
		{Name: "the journal too", Want: rejected, Build: flowtest.Changed(nodetest.K3sAgent, flowtest.LeaseAged,
			flowtest.Writes(flowtest.K3sConfigFile, "log: "+file+"\nalsologtostderr: true\n"),
			flowtest.UnitSaid(flowtest.K3sAgentUnit, 5*time.Second, passwordTaken))},
		{Name: "the kubelet's lines in it", Want: "fault; confirmed image-pull-failed",
			Build: flowtest.Changed(nodetest.K3sAgent, flowtest.Writes(flowtest.K3sConfigFile, "log: "+file+"\n"),
				flowtest.LogrusWrote(file, time.Second, flowtest.NoSandbox))},
		{Name: "etcd's lines in it", Want: "fault; likely etcd-db-corrupt", Build: flowtest.Changed(
			nodetest.K3sEtcdServer, func(n *nodetest.Node) {
				n.Append(flowtest.K3sConfigFile, "log: "+file)
				n.Etcd.Stop()
			}, flowtest.LogrusWrote(file, time.Second, "failed to recover v3 backend from snapshot"))},
		{
			Name: "a file that cannot be read", Want: "incomplete",
			Build: flowtest.Changed(nodetest.K3sAgent, flowtest.Writes(flowtest.K3sConfigFile, "log: "+file+"\n")),
		},
		{Name: "RKE2's kubelet has a log-file", Want: "fault; confirmed image-pull-failed",
			Build: flowtest.Changed(nodetest.RKE2Agent, flowtest.Writes(flowtest.RKE2Config,
				"kubelet-arg: [log-file="+file+"]\n"), flowtest.LogrusWrote(file, time.Second, flowtest.NoSandbox))},
		{Name: "RKE2's kubelet has no log-file", Want: "fault; confirmed image-pull-failed",
			Build: flowtest.Changed(nodetest.RKE2Agent,
				flowtest.Writes(flowtest.RKE2Config, "kubelet-arg: [log-file=, logtostderr=true]\n"),
				flowtest.UnitSaid(flowtest.RKE2AgentUnit, time.Second, flowtest.NoSandbox))},
		{
			Name: "RKE2 keeps log-dir from its kubelet", Want: "healthy",
			Build: flowtest.With(nodetest.RKE2Agent,
				flowtest.Writes(flowtest.RKE2Config, "kubelet-arg: [log-dir=/var/log/k]\n")),
		},
		{Name: "RKE2 forks to write its log", Want: "healthy", Build: flowtest.Changed(nodetest.RKE2Agent,
			flowtest.Writes(flowtest.RKE2Config, "log: "+file+"\n"), flowtest.Writes(file, ""), func(n *nodetest.Node) {
				kubelet := n.Host.ProcessesNamed("kubelet")[0]
				n.Kill(kubelet.PID)
				n.Spawn(n.Spawn(kubelet.Parent, time.Hour, "exe"), time.Hour, kubelet.Args...)
			})},
	} {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			flowtest.WantSummary(t, s.Build(t).Diagnose(diagnosis.NotSure, ""), s.Want)
		})
	}
}

func TestOnlyTheVariablesThatASupervisorReadsCount(t *testing.T) {
	t.Parallel()
	protects := func(variable string) bool {
		n := nodetest.RKE2Agent(t)
		n.DropIn(flowtest.RKE2AgentUnit, "env.conf", "Environment="+variable+"=cis")
		setting, err := facts.KubeletSetting.Ask(n.Env(),
			facts.KubeletOption{Flag: "--protect-kernel-defaults", Default: "false"})
		return err == nil && setting.Value == "true"
	}
	if !protects("RKE2_CIS_PROFILE") || protects("RKE2_PROFILE") {
		t.Error("the profile should come from RKE2_CIS_PROFILE alone")
	}
	n := nodetest.K3sServer(t)
	n.DropIn(flowtest.K3sServerUnit, "env.conf",
		"Environment=K3S_NODE_IP=203.0.113.9 K3S_DISABLE_AGENT=true K3S_NODE_NAME=elm")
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
		env := flowtest.With(nodetest.K3sServer, flowtest.Writes(flowtest.K3sConfigFile, config))(t).Env()
		got, err := facts.APIDialling.Ask(env, facts.None{})
		if err != nil || !got.Local || got.ByEndpoint != byEndpoint {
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
		n := flowtest.Changed(nodetest.K3sServer, flowtest.Writes(flowtest.K3sConfigFile, config),
			flowtest.Filtered("ACCEPT", flowtest.Established, flowtest.LoopbackIn, flowtest.RejectRest))(t)
		got := flowtest.CheckOf(t, n.Diagnose(diagnosis.NotSure, ""), "firewall-open").Detail.Args["ports"]
		if got != want {
			t.Errorf("with %q, it blames %q", config, got)
		}
	}
}

package flows_test

import (
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

// supervisorExited leaves a supervisor between two starts, the last of which ended with that line.
func supervisorExited(unit, line string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Stop(unit)
		n.SetUnit(unit, func(u *nodetest.Unit) { u.Active, u.Sub, u.Restarts = "activating", "auto-restart", 12 })
		n.Journal(unit, 3*time.Second, line)
	}
}

func restartedWell(unit string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.Start(unit, 2*time.Second) }
}

func supervisorScenarios(all map[flows.CauseID]coverage) {
	const (
		unknownFlag = "Incorrect Usage: flag provided but not defined: -tls-san"
		noUser      = `level=fatal msg="missing required: user: unknown user etcd\n"`
		mismatch    = `level=fatal msg="failed to validate server configuration: critical configuration value mismatch between servers"`
		file        = "/var/log/k3s.log"
	)
	over := func(cause flows.CauseID) string {
		return "fault; confirmed " + string(cause) + "; confirmed runtime-down from " + string(cause)
	}
	logsToFile := writes(k3sConfigFile, "log: "+file+"\n")
	all[flows.SupervisorFlagUnknown] = coverage{fires: []scenario{
		{"a server's flag on an agent", with(nodetest.K3sAgent, supervisorExited(k3sAgentUnit, unknownFlag)), "", over(flows.SupervisorFlagUnknown)},
		{"before the log file is opened", changed(nodetest.K3sAgent, logsToFile, supervisorExited(k3sAgentUnit, unknownFlag)), "", over(flows.SupervisorFlagUnknown)},
	}, nearMisses: []scenario{
		{"corrected and restarted", changed(nodetest.K3sAgent, supervisorExited(k3sAgentUnit, unknownFlag), restartedWell(k3sAgentUnit)), "", "healthy"},
		{"stopped by hand since", changed(nodetest.K3sAgent, supervisorExited(k3sAgentUnit, unknownFlag), stopped(k3sAgentUnit)), "", "fault; confirmed runtime-down"},
	}}
	all[flows.EtcdUserMissing] = coverage{fires: []scenario{
		{"the profile was just set", with(nodetest.RKE2Server, supervisorExited(rke2ServerUnit, noUser)), "", over(flows.EtcdUserMissing)},
	}, nearMisses: []scenario{
		{"created since", changed(nodetest.RKE2Server, supervisorExited(rke2ServerUnit, noUser), restartedWell(rke2ServerUnit)), "", "healthy"},
	}}
	all[flows.ServerConfigMismatch] = coverage{fires: []scenario{
		{"in the journal", with(nodetest.K3sServer, supervisorExited(k3sServerUnit, mismatch)), "", over(flows.ServerConfigMismatch)},
		{"in a log file", changed(nodetest.K3sServer, logsToFile, supervisorExited(k3sServerUnit, "exited"), logrusWrote(file, 3*time.Second, mismatch)), "",
			over(flows.ServerConfigMismatch)},
	}, nearMisses: []scenario{
		{"an hour before another error", changed(nodetest.K3sServer, unitSaid(k3sServerUnit, time.Hour, mismatch), supervisorExited(k3sServerUnit, "exited")), "",
			"fault; confirmed runtime-down"},
	}}
}

func TestTheEmbeddedContainerdsOwnErrorIsQuoted(t *testing.T) {
	t.Parallel()
	const file = "/var/lib/rancher/k3s/agent/containerd/containerd.log"
	booted := logrusWrote(file, time.Hour, `level=info msg="containerd successfully booted in 0.05s"`)
	between := supervisorExited(k3sAgentUnit, `level=error msg="containerd exited: exit status 1"`)
	during := func(n *nodetest.Node) {
		n.Start(k3sAgentUnit, time.Second)
		n.CRI.Stop()
		n.SetUnit(k3sAgentUnit, func(u *nodetest.Unit) { u.Active, u.Sub, u.Restarts = "activating", "start", 12 })
	}
	for _, reason := range []string{"failed to load TOML: config.toml: (31, 2): duplicated tables", "mkdir /data/containerd: read-only file system"} {
		died := func(n *nodetest.Node) { n.Append(file, "containerd: "+reason) }
		for _, moment := range []func(*nodetest.Node){between, during} {
			f := finding(t, changed(nodetest.K3sAgent, booted, died, moment)(t).Diagnose(flows.NotSure, ""), flows.RuntimeDown)
			wantGuide(t, f, "guide.runtime-log tail -n 100 "+file, "guide.containerd-template systemctl restart --no-block "+k3sAgentUnit)
			if !quotes(f.Evidence, reason) || len(f.Options) > 0 {
				t.Errorf("it shows %+v and offers %+v", f.Evidence, f.Options)
			}
		}
		f := finding(t, changed(nodetest.K3sAgent, died, booted, between)(t).Diagnose(flows.NotSure, ""), flows.RuntimeDown)
		if wantGuide(t, f, "guide.runtime-log journalctl -eu k3s-agent"); quotes(f.Evidence, reason) {
			t.Errorf("it quotes an error from before containerd last started: %+v", f.Evidence)
		}
	}
}

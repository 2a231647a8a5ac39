package flows

import (
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const supervisorCheck CheckID = "supervisor-starts"

var _ = kubeletSubject.AddCheck(Check{
	ID:  supervisorCheck,
	Run: checkSupervisorStarts,
})

// supervisorDownSymptoms follow when RKE2 or k3s exits before it has started anything.
var supervisorDownSymptoms = []CauseID{RuntimeDown, EtcdStopped, ControlPlaneDown, ServerUnreachable}

const SupervisorFlagUnknown CauseID = "supervisor-flag-unknown"

var _ = kubeletSubject.AddCause(Cause{
	ID:         SupervisorFlagUnknown,
	Symptom:    Kubelet,
	Layer:      ConfigLayer,
	Check:      supervisorCheck,
	Explains:   supervisorDownSymptoms,
	Signatures: supervisorFlagUnknownLines,
	Guide: func(env Env, f Finding) []Instruction {
		if f.Reported {
			return nil
		}
		return []Instruction{
			advise(msg.New("guide.supervisor-flag", "path", supervisorFile(env, "config.yaml")), "systemctl", "cat", env.Node.Layout.Kubelet.Unit),
			advise(msg.New("guide.supervisor-reload"), "systemctl", "daemon-reload"),
		}
	},
})

var supervisorFlagUnknownLines = lines{
	// Any Go program says so of a flag of its own.
	suggests("supervisor-flag-undefined", "flag provided but not defined").with("Incorrect Usage", "level=fatal", "FATA[").by("k3s", "rke2"),
}.until(agentConfigured, agentStarted)

const EtcdUserMissing CauseID = "etcd-user-missing"

var _ = kubeletSubject.AddCause(Cause{
	ID:         EtcdUserMissing,
	Symptom:    Etcd,
	Layer:      ConfigLayer,
	Check:      supervisorCheck,
	Explains:   supervisorDownSymptoms,
	Signatures: etcdUserMissingLines,
	Inspect:    []string{"id", "etcd"},
	Guide: func(_ Env, f Finding) []Instruction {
		if f.Reported {
			return nil
		}
		return []Instruction{
			advise(msg.New("guide.add-etcd-group"), "groupadd", "--system", "--force", "etcd"),
			advise(msg.New("guide.add-etcd-user"), "useradd", "--system", "--gid", "etcd", "--no-create-home", "--shell", "/sbin/nologin", "etcd"),
		}
	},
})

var etcdUserMissingLines = lines{
	proves("cis-etcd-user-absent", "unknown user etcd", "unknown group etcd").with("missing required", "user: unknown", "group: unknown").by("rke2"),
}.until(agentConfigured, agentStarted)

const ServerConfigMismatch CauseID = "server-config-mismatch"

var _ = kubeletSubject.AddCause(Cause{
	ID:         ServerConfigMismatch,
	Symptom:    Join,
	Layer:      ConfigLayer,
	Check:      supervisorCheck,
	Explains:   supervisorDownSymptoms,
	Signatures: serverConfigMismatchLines,
	Guide: func(env Env, f Finding) []Instruction {
		if f.Reported {
			return nil
		}
		return []Instruction{
			advise(msg.New("guide.mismatch-log"), logCommand(supervisorLog(env))...),
			advise(msg.New("guide.mismatch-copy", "path", supervisorFile(env, "config.yaml"))),
		}
	},
})

var serverConfigMismatchLines = lines{
	proves("critical-values-differ", "critical configuration value mismatch"),
}.until(agentConfigured, agentStarted)

// supervisorRestarts reports whether RKE2 or k3s is between two failed starts, or early in one more.
func supervisorRestarts(env Env) bool {
	const failsWithin = 30 * time.Second
	process, _ := facts.ServiceState.Ask(env, env.Node.Layout.Kubelet) // the kubelet's check reports a failure
	if process.Running {
		return process.Restarts > 0 && process.UpFor < failsWithin
	}
	return process.Exists && !strings.HasPrefix(process.State, "inactive")
}

// checkSupervisorStarts looks for an error over which RKE2 or k3s exits before it starts any component.
func checkSupervisorStarts(env Env) (Result, error) {
	if !isSupervised(env.Node) || !supervisorRestarts(env) {
		return notApplicable(), nil
	}
	// Flags and the profile are checked before a log file is opened.
	sources := appendNew([]facts.LogSource{{Service: env.Node.Layout.Kubelet}}, supervisorLog(env))
	for _, refusal := range []struct {
		cause CauseID
		lines lines
	}{
		{SupervisorFlagUnknown, supervisorFlagUnknownLines},
		{EtcdUserMissing, etcdUserMissingLines},
		{ServerConfigMismatch, serverConfigMismatchLines},
	} {
		if said := Quote(env, refusal.lines, Within(3*restartDelay), sources...); said != nil {
			exits := Evidence{Text: msg.New("evidence.supervisor-exits", "unit", env.Node.Layout.Kubelet.Unit)}
			return failed(exits.Text, found(refusal.cause, Confirmed, exits, said[0])), nil
		}
	}
	return notApplicable(), nil // other checks look for the other reasons
}

package flows

import (
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const ControlPlaneMissing CauseID = "control-plane-missing"

var _ = joinSubject.AddCause(Cause{
	ID:         ControlPlaneMissing,
	Symptom:    Join,
	Layer:      ControlPlaneLayer,
	Check:      acceptedCheck,
	Explains:   []CauseID{ServerUnreachable},
	Signatures: controlPlaneMissingLines,
	Guide: func(env Env, f Finding) []Instruction {
		if f.Reported {
			return nil
		}
		return []Instruction{advise(msg.New("guide.register-roles", "name", env.Node.Hostname)), advise(msg.New("guide.provisioning-log"))}
	},
})

var controlPlaneMissingLines = lines{
	suggests("agent-waits-for-roles", "Either cluster is not ready for registering").alsoAtStart(),
	proves("cluster-waits-for-roles", "waiting for at least one control plane, etcd, and worker node", "waiting for at least one bootstrap node",
		"Waiting for etcd and controlplane nodes to be registered", "Waiting for etcd, controlplane and worker nodes to be registered",
		"failed to connect to the following etcd host(s) []").alsoAtStart(),
	// With hosts in the list, the role exists and RKE could not reach them.
	hints("rke-no-etcd-host", "Cluster must have at least one etcd plane host").until(rkeDone),
	hints("cluster-waits-for-init-node", "waiting for viable init node", "waiting for join url to be available on bootstrap node").alsoAtStart(),
}.until(nodeRegistered, agentAccepted)

// checkRolesPresent looks for a Rancher agent that has waited for its plan longer than provisioning takes.
func checkRolesPresent(env Env) Result {
	const provisioning = 10 * time.Minute
	docker, _ := facts.DockerState.Ask(env, facts.None{}) // the runtime's own check reports a failure
	for _, agent := range docker.Containers {
		if !facts.ImageIs(agent.Image, "rancher/rancher-agent") || agent.Process.UpFor < provisioning || docker.Containers.Has("kubelet") {
			continue
		}
		lacking := slices.DeleteFunc([]string{"--etcd", "--controlplane", "--worker"}, func(role string) bool {
			return slices.Contains(agent.Args, role) || slices.Contains(agent.Args, "--all-roles")
		})
		said := joinComplaint(env, facts.LogSource{Service: facts.Service{Container: agent.Name}}, controlPlaneMissingLines)
		if len(lacking) == 0 || said == nil {
			continue
		}
		waits := msg.New("evidence.agent-waits", "for", span(agent.Process.UpFor))
		roles := Evidence{Text: msg.New("evidence.roles-lacking", "roles", strings.Join(lacking, " ")), Source: "docker inspect " + agent.Name}
		return failed(waits, found(ControlPlaneMissing, Likely, append([]Evidence{{Text: waits}, roles}, said...)...))
	}
	if env.Node.Distribution != facts.NoKubernetes {
		return notApplicable()
	}
	// The system agent is told nothing until there is a plan, so its silence is all there is.
	source := facts.LogSource{Service: facts.Service{Unit: systemAgentUnit}}
	if agent, _ := facts.ServiceState.Ask(env, source.Service); agent.UpFor >= provisioning {
		log := OptionalLog(env, source)
		if n := len(log.Matches); n > 0 && log.Matches[n-1].Signature == agentAccepted.ID {
			waits := msg.New("evidence.agent-waits", "for", span(agent.UpFor))
			return failed(waits, found(ControlPlaneMissing, Possible, Evidence{Text: waits}, log.Evidence(log.Matches[n-1])))
		}
	}
	return notApplicable()
}

package flows

import (
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
)

// Rancher retries a failing operation every few minutes, so an older line has stopped recurring.
const rancherLogHorizon = 30 * time.Minute

const rancherLogCheck CheckID = "rancher-log"

// This check passes once the log is read. What that points to is weighed against the live checks when the walk concludes.
var _ = rancherSubject.AddCheck(Check{
	ID:                rancherLogCheck,
	Run:               readRancherLog,
	Schedule:          InEveryWalk,
	WithoutKubernetes: true,
	WithoutKubelet:    true,
})

func readRancherLog(env Env) (Result, error) {
	if env.Node.RancherServer == nil {
		return notApplicable(), nil
	}
	log, err := ReadLog(env, facts.LogSource{Service: facts.Service{Container: env.Node.RancherServer.Name}})
	var findings []Finding
	for _, a := range env.Catalog.weigh([]logs.Result{{Matches: log.Matches}}) {
		f, seen := a.reported(env), a.sightings[0]
		f.Evidence = []Evidence{log.Evidence(seen.Match)}
		// Rancher fails to reach its own webhook and API a few times whenever it starts.
		const repeatedly = 3
		f.Warning = seen.Count < repeatedly || !log.Within(seen.Match, retryHorizon)
		if f.Host != "" || a.cause.Symptom == Etcd && !seen.SeenAtStart() {
			f.Warning = !log.Within(seen.Match, rancherLogHorizon)
		}
		if !f.ended && f.Confidence != Possible && (!f.Warning || !seen.SeenAtStart()) {
			findings = append(findings, f)
		}
	}
	return reportedResult(findings), err
}

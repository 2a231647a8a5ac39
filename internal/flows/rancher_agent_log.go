package flows

import (
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
)

// complaint is the agent's latest word on its connection, if that is a failure which keeps recurring.
func (a rancherAgent) complaint(env Env) ([]Evidence, error) {
	const repeatedly = 3 // it fails a few times whenever Rancher restarts
	log, err := ReadLog(env, a.log)
	last, said := a.lastFailure(env, log)
	if isConnected(log, last) {
		return nil, err
	}
	// A pod logs its failure once, exits and waits out its back-off.
	backsOff := said && a.service == (facts.Service{}) && log.Within(last, backOffHorizon) && !a.podRuns(env)
	if backsOff || said && last.Count >= repeatedly && log.Within(last, retryHorizon) {
		return []Evidence{log.Evidence(last)}, nil
	}
	if a.earlier.Path != "" {
		earlier := OptionalLog(env, a.earlier) // the kubelet may have removed it
		if last, said := a.lastFailure(env, earlier); said && !isConnected(earlier, last) && earlier.Within(last, backOffHorizon) {
			return []Evidence{earlier.Evidence(last)}, nil
		}
	}
	return nil, err
}

// isConnected reports whether the log shows a connection after that failure. The cluster agent
// says nothing of its success, but an attempt that fails says so within its ten-second handshake.
func isConnected(log Log, failure logs.Match) bool {
	const failsWithin = 30 * time.Second
	accepted, _ := log.Last(agentAccepted)
	attempt, _ := log.Last(tunnelDialLine)
	return accepted.End() > failure.End() || attempt.End() > failure.End() && !attempt.Last.IsZero() && !log.Within(attempt, failsWithin)
}

// lastFailure is the latest line that shows a failure to reach Rancher. An agent also logs its
// failures to reach chart repositories, its own cluster, and whatever the commands of a plan call.
func (a rancherAgent) lastFailure(env Env, log Log) (logs.Match, bool) {
	about := append([]string{"Failed to connect to proxy", "Remotedialer proxy error"}, aboutRancher...)
	if a.name == systemAgentUnit {
		about = append(about, "/secrets") // it watches one Secret, which holds its plan
	}
	own := append(rancherAgentDisconnectedLines.Firm(), tunnelFailLine)
	network := slices.Concat(env.Catalog.Cause(DNSFailure).Signatures, env.Catalog.Cause(ServerUnreachable).Signatures)
	for _, match := range slices.Backward(log.Matches) {
		toRancher := network.Has(match) && slices.ContainsFunc(about, func(part string) bool { return strings.Contains(match.Text, part) })
		if own.Has(match) || toRancher {
			return match, true
		}
	}
	return logs.Match{}, false
}

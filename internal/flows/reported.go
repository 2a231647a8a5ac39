package flows

import (
	"regexp"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/msg"
)

// Rancher retries a failing operation every few minutes, so an older line has stopped recurring.
const rancherLogHorizon = 30 * time.Minute

// These two checks pass once their text is read. What it points to is weighed
// against the live checks when the walk concludes.
var (
	pastedErrorCheck = &Check{ID: "pasted-error", withoutKubernetes: true, withoutKubelet: true}
	rancherLogCheck  = &Check{ID: "rancher-log", withoutKubernetes: true, withoutKubelet: true}
)

// These checks read Causes, which refers back to checks: Go would refuse the cycle in a declaration.
func init() {
	pastedErrorCheck.run, rancherLogCheck.run = readPastedError, readRancherLog
	snapshotAskedCheck.run = onEtcdHost(checkSnapshotAsked)
}

// webhookDenial is the error of a webhook that works.
var webhookDenial = regexp.MustCompile(`admission webhook \\?"([^"\\\s]+)\\?" denied the request`)

func readPastedError(env Env) (Result, error) {
	if env.Answers[AnswerError] == "" {
		return notApplicable(), nil
	}
	findings, err := pastedFindings(env)
	if err != nil {
		return Result{}, err
	}
	if denied := webhookDenial.FindStringSubmatch(env.Answers[AnswerError]); len(findings) == 0 && denied != nil {
		return passed(msg.New("detail.paste-denied", "name", denied[1])), nil
	} else if len(findings) == 0 {
		return couldNotCheck(msg.New("detail.paste-unknown")), nil
	}
	return reportedResult(findings), nil
}

func pastedFindings(env Env) ([]Finding, error) {
	if env.Answers[AnswerError] == "" {
		return nil, nil
	}
	pasted, err := logs.Scan(strings.NewReader(env.Answers[AnswerError]), LogSignatures(), logs.Options{})
	var findings []Finding
	for _, a := range weigh([]logs.Result{pasted}) {
		f := a.reported(env)
		f.Evidence = []Evidence{{Text: msg.New("evidence.pasted"), Quote: a.sightings[0].Text, OnlyQuote: true}}
		findings = append(findings, f)
	}
	return findings, err
}

func readRancherLog(env Env) (Result, error) {
	if env.Node.RancherServer == nil {
		return notApplicable(), nil
	}
	findings, err := rancherFindings(env)
	return reportedResult(findings), err
}

func rancherFindings(env Env) ([]Finding, error) {
	if env.Node.RancherServer == nil {
		return nil, nil
	}
	source := facts.LogSource{Service: facts.Service{Container: env.Node.RancherServer.Name}}
	log, err := facts.RecentLog.Ask(env, source)
	var findings []Finding
	for _, a := range weigh([]logs.Result{{Matches: log.Matches}}) {
		f, seen := a.reported(env), a.sightings[0]
		f.Evidence = []Evidence{logEvidence(source, log, seen.Match)}
		// Rancher fails to reach its own webhook and API a few times whenever it starts.
		const repeatedly, justNow = 3, 2 * time.Minute
		f.Warning = seen.Count < repeatedly || !within(log, seen.Match, justNow)
		if f.Host != "" || a.cause.Symptom == Etcd && !seen.signature.seenAtStart {
			f.Warning = !within(log, seen.Match, rancherLogHorizon)
		}
		if !f.ended && f.Confidence != Possible && (!f.Warning || !seen.signature.seenAtStart) {
			findings = append(findings, f)
		}
	}
	return findings, err
}

func reportedResult(findings []Finding) Result {
	result := passed(msg.New("detail.recognised", "count", itoa(len(findings))))
	result.findings = findings
	return result
}

// reported is the account's finding, placed on this node or on another.
func (a account) reported(env Env) Finding {
	f := a.finding()
	f.Elsewhere = env.Node.Distribution == facts.NoKubernetes
	if a.host != "" && !env.Node.IsSelf(a.host) {
		f.Host, f.Elsewhere = a.host, true
	}
	return f
}

package flows

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/msg"
)

// retryHorizon is how long a component that keeps failing may stay silent.
const retryHorizon = 2 * time.Minute

// backOffHorizon is the same for a pod or an image pull, which the kubelet retries every five minutes.
const backOffHorizon = 6 * time.Minute

// nodeLogs are the kubelet's log and, where that is a file of its own, its supervisor's.
func nodeLogs(env Env) []facts.LogSource {
	layout := env.Node.Layout
	if layout.KubeletIsChild && layout.KubeletLog.Path != "" && layout.KubeletLog != layout.SupervisorLog {
		return []facts.LogSource{layout.KubeletLog, supervisorLog(env)}
	}
	return []facts.LogSource{layout.KubeletLog}
}

// loggedLately quotes each of those lines that the logs hold within that time, and after its last recovery.
// A log that cannot be read adds nothing, so this only ever strengthens a finding.
func loggedLately(env Env, sources []facts.LogSource, age time.Duration, signatures ...string) []Evidence {
	var evidence []Evidence
	for _, source := range sources {
		log, _ := facts.RecentLog.Ask(env, source)
		for _, signature := range signatures {
			if match, said := lastStanding(log, signature); said && within(log, match, age) {
				evidence = append(evidence, logEvidence(source, log, match))
			}
		}
	}
	return evidence
}

// lastMatch finds the latest line of any of those signatures.
func lastMatch(log facts.Log, signatures ...string) (logs.Match, bool) {
	for _, match := range slices.Backward(log.Matches) {
		if slices.Contains(signatures, match.Signature) {
			return match, true
		}
	}
	return logs.Match{}, false
}

func within(log facts.Log, match logs.Match, age time.Duration) bool {
	return !match.Last.IsZero() && log.ReadAt.Sub(match.Last) <= age
}

func logEvidence(source facts.LogSource, log facts.Log, match logs.Match) Evidence {
	text := msg.New("evidence.logged", "count", itoa(match.Count))
	if !match.Last.IsZero() {
		text = msg.New("evidence.logged-ago", "count", itoa(match.Count), "ago", span(max(log.ReadAt.Sub(match.Last), 0)))
	}
	return Evidence{Text: text, Source: cmp.Or(source.Path, strings.Join(logCommand(source), " ")), Quote: match.Text, OnlyQuote: true}
}

func logCommand(source facts.LogSource) []string {
	switch {
	case source.Path != "":
		return []string{"tail", "-n", "100", source.Path}
	case source.Container != "":
		return []string{"docker", "logs", "--tail", "100", source.Container}
	}
	return []string{"journalctl", "-eu", strings.TrimSuffix(source.Unit, ".service")}
}

// saidLately quotes the latest of those lines, mere hints aside, unless the program has got past it since.
func saidLately(env Env, source facts.LogSource, about lines) []Evidence {
	const lately = 3 * time.Minute
	about = slices.DeleteFunc(slices.Clone(about), func(s signature) bool { return s.confidence == Possible })
	log, _ := facts.RecentLog.Ask(env, source)
	last, _ := lastStanding(log, append(about.ids(), nodeRegistered.ID, agentStarted.ID)...)
	if !slices.Contains(about.ids(), last.Signature) || !within(log, last, lately) {
		return nil
	}
	return []Evidence{logEvidence(source, log, last)}
}

// lastWords quotes the latest of those lines, unless the log goes on to show its end.
func lastWords(env Env, source facts.LogSource, age time.Duration, about lines) []Evidence {
	log, _ := facts.RecentLog.Ask(env, source) // it only ever strengthens a finding
	for _, match := range slices.Backward(log.Matches) {
		s, firm := about.firm(match.Signature)
		if !firm {
			continue
		}
		if last, _ := lastMatch(log, append(s.endedBy.ids(), match.Signature)...); last.Signature == match.Signature && within(log, match, age) {
			return []Evidence{logEvidence(source, log, match)}
		}
	}
	return nil
}

func complaintIn(env Env, source facts.LogSource, about lines, current func(facts.Log, logs.Match) bool) []Evidence {
	log, _ := facts.RecentLog.Ask(env, source) // a log only adds to what the node itself shows
	for _, match := range slices.Backward(log.Matches) {
		s, firm := about.firm(match.Signature)
		// A bundle holds what the signatures of its day matched.
		if !firm || slices.ContainsFunc(s.Unless, func(words string) bool { return strings.Contains(match.Text, words) }) {
			continue
		}
		if recovery, _ := lastMatch(log, s.endedBy.ids()...); recovery.LastLine <= match.LastLine && current(log, match) {
			return []Evidence{logEvidence(source, log, match)}
		}
	}
	return nil
}

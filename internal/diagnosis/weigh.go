package diagnosis

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
)

// LogMatch is one signature's lines in one log, weighed against the rest of the logs.
type LogMatch struct {
	logs.Match
	log       *logs.Result
	signature Signature
	// confidence is the signature's, lowered if the lines are few or old; empty for mere noise.
	confidence Confidence
	// stopped is set when the logs went on for long without it.
	stopped bool
	// recovery is the later line that shows the fault to be over.
	recovery *LogMatch
}

// LogFinding is all that the logs say of one cause at one target and host, the strongest match first.
type LogFinding struct {
	Cause        *Cause
	target, host string
	Matches      []LogMatch
}

func (a LogFinding) finding() Finding {
	top := a.Matches[0]
	return Finding{
		Cause: a.Cause.ID, Confidence: top.confidence, Target: a.target, Reported: true,
		Warning: top.signature.warning, ReportedRemotely: top.signature.reportedRemotely,
		Recovered: top.recovery != nil,
	}
}

// Weigh turns matches into findings, in the catalogue's order.
func (c *Catalog) Weigh(results []logs.Result) []LogFinding {
	var end time.Time
	matched := make(map[string][]LogMatch)
	for i := range results {
		if results[i].Last.After(end) {
			end = results[i].Last
		}
		for _, match := range results[i].Matches {
			matched[match.Signature] = append(matched[match.Signature], LogMatch{Match: match, log: &results[i]})
		}
	}
	var findings []LogFinding
	for _, cause := range c.causes {
		var matches []LogMatch
		count := 0
		for _, signature := range cause.Signatures {
			for _, s := range matched[signature.ID] {
				s.signature, count = signature, count+s.Count
				matches = append(matches, s)
			}
		}
		for i := range matches {
			matches[i].judge(matched, count, end)
		}
		findings = append(findings, logFindingsOf(cause, slices.DeleteFunc(matches, func(s LogMatch) bool {
			return s.confidence == ""
		}))...)
	}
	return findings
}

func (s *LogMatch) judge(matched map[string][]LogMatch, linesOfCause int, end time.Time) {
	s.confidence = s.signature.confidence
	if linesOfCause < s.signature.minCount {
		s.confidence = map[Confidence]Confidence{Confirmed: Likely, Likely: Possible}[s.confidence]
	}
	for _, success := range s.signature.doubtedBy {
		if slices.ContainsFunc(matched[success.ID], func(other LogMatch) bool { return other.log == s.log }) {
			s.confidence = Possible
		}
	}
	for _, recovery := range s.signature.recoveries {
		if i := slices.IndexFunc(matched[recovery.ID], s.precedes); i >= 0 {
			s.recovery = &matched[recovery.ID][i]
			return
		}
	}
	// Silence is no recovery, but a fault that lasts is logged again and again.
	horizon := 24 * time.Hour
	if s.signature.seenAtStart {
		horizon = 2 * time.Minute
	}
	s.stopped = s.outlivedByOwnLog(horizon) ||
		s.signature.seenAtStart && !s.Last.IsZero() && end.After(s.log.Last) && end.Sub(s.Last) > horizon
	if s.stopped && s.confidence != "" {
		s.confidence = Possible
	}
}

// outlivedByOwnLog counts lines as well as time, because a post may quote a few lines from any day, in any zone.
func (s *LogMatch) outlivedByOwnLog(horizon time.Duration) bool {
	const someLines, manyLines = 20, 200
	after := s.log.Lines - s.LastLine
	if s.Last.IsZero() {
		return s.signature.seenAtStart && after > manyLines
	}
	return after > someLines && s.log.Last.Sub(s.Last) > horizon
}

func (s *LogMatch) precedes(later LogMatch) bool {
	timed := !s.Last.IsZero() && !later.Last.IsZero()
	if later.log == s.log {
		// Where order and time disagree, as in a post that quotes two logs, nothing is proved.
		return follows(later.Match, s.Match) && (!timed || !later.Last.Before(s.Last))
	}
	// Logs from different folders may keep time in different zones, so a fault's own log must confirm the other.
	sameClock := path.Dir(later.log.Name) == path.Dir(s.log.Name) ||
		s.LastLine < s.log.Lines && s.log.Last.After(s.Last)
	return timed && sameClock && later.Last.After(s.Last)
}

func (s *LogMatch) target() string {
	if service := s.Fields["service"]; service != "" {
		return facts.ServiceRef{Namespace: s.Fields["namespace"], Name: service}.String()
	}
	return s.Fields["snapshot"]
}

// weight puts what still holds before what has ended, and then the surer first.
func (s *LogMatch) weight() int {
	weight := s.confidence.Weight()
	if s.recovery == nil {
		weight += Confirmed.Weight()
	}
	return weight
}

func logFindingsOf(cause *Cause, matches []LogMatch) []LogFinding {
	slices.SortStableFunc(matches, func(a, b LogMatch) int {
		return cmp.Or(b.weight()-a.weight(), b.Last.Compare(a.Last), cmp.Compare(b.End(), a.End()))
	})
	var findings []LogFinding
	for _, s := range matches {
		target, host := s.target(), s.Fields["host"]
		// A line that names no target or host goes with those that do.
		i := slices.IndexFunc(findings, func(a LogFinding) bool {
			return a.target == target && a.host == host || a.target+a.host == "" || target+host == ""
		})
		if i < 0 {
			i, findings = len(findings), append(findings, LogFinding{Cause: cause})
		}
		a := &findings[i]
		a.target, a.host = cmp.Or(a.target, target), cmp.Or(a.host, host)
		if !slices.ContainsFunc(a.Matches,
			func(other LogMatch) bool { return other.log == s.log && other.End() == s.End() }) {
			a.Matches = append(a.Matches, s)
		}
	}
	return findings
}

// Reported is the finding, placed on this node or on another.
func (a LogFinding) Reported(env Env) Finding {
	f := a.finding()
	f.Elsewhere = !env.Node.HasKubernetes()
	if a.host != "" && !env.Node.IsSelf(a.host) {
		f.Host, f.Elsewhere = a.host, true
	}
	return f
}

// SeenAtStart reports whether healthy nodes print such a line too, while they start.
func (s LogMatch) SeenAtStart() bool { return s.signature.seenAtStart }

// Read weighs a text, such as a pasted error, as if it were a log.
func (c *Catalog) Read(text string) ([]LogFinding, error) {
	scanned, err := logs.Scan(strings.NewReader(text), c.LogSignatures(), logs.Options{})
	return c.Weigh([]logs.Result{scanned}), err
}

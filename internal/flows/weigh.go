package flows

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
)

// sighting is one signature's lines in one log, weighed against the rest of the logs.
type sighting struct {
	logs.Match
	log       *logs.Result
	signature signature
	// confidence is the signature's, lowered if the lines are few or old; empty for mere noise.
	confidence Confidence
	// stopped is set when the logs went on for long without it.
	stopped bool
	// recovery is the later line that shows the fault to be over.
	recovery *sighting
}

// account is all that the logs say of one cause at one target and host, the weightiest sighting first.
type account struct {
	cause        *Cause
	target, host string
	sightings    []sighting
}

func (a account) finding() Finding {
	top := a.sightings[0]
	return Finding{
		Cause: a.cause.ID, Confidence: top.confidence, Target: a.target, Reported: true,
		Warning: top.signature.warning, seenFromAfar: top.signature.seenFromAfar, ended: top.recovery != nil,
	}
}

// weigh turns matches into accounts, in the catalogue's order.
func (c *Catalog) weigh(results []logs.Result) []account {
	var end time.Time
	matched := make(map[string][]sighting)
	for i := range results {
		if results[i].Last.After(end) {
			end = results[i].Last
		}
		for _, match := range results[i].Matches {
			matched[match.Signature] = append(matched[match.Signature], sighting{Match: match, log: &results[i]})
		}
	}
	var accounts []account
	for _, cause := range c.causes {
		var sightings []sighting
		count := 0
		for _, signature := range cause.Signatures {
			for _, s := range matched[signature.ID] {
				s.signature, count = signature, count+s.Count
				sightings = append(sightings, s)
			}
		}
		for i := range sightings {
			sightings[i].judge(matched, count, end)
		}
		accounts = append(accounts, accountsOf(cause, slices.DeleteFunc(sightings, func(s sighting) bool { return s.confidence == "" }))...)
	}
	return accounts
}

func (s *sighting) judge(matched map[string][]sighting, linesOfCause int, end time.Time) {
	s.confidence = s.signature.confidence
	if linesOfCause < s.signature.minCount {
		s.confidence = map[Confidence]Confidence{Confirmed: Likely, Likely: Possible}[s.confidence]
	}
	for _, success := range s.signature.doubtedBy {
		if slices.ContainsFunc(matched[success.ID], func(other sighting) bool { return other.log == s.log }) {
			s.confidence = Possible
		}
	}
	for _, recovery := range s.signature.endedBy {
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
	s.stopped = s.outlivedByOwnLog(horizon) || s.signature.seenAtStart && !s.Last.IsZero() && end.After(s.log.Last) && end.Sub(s.Last) > horizon
	if s.stopped && s.confidence != "" {
		s.confidence = Possible
	}
}

// outlivedByOwnLog counts lines as well as time, because a post may quote a few lines from any day, in any zone.
func (s *sighting) outlivedByOwnLog(horizon time.Duration) bool {
	const someLines, manyLines = 20, 200
	after := s.log.Lines - s.LastLine
	if s.Last.IsZero() {
		return s.signature.seenAtStart && after > manyLines
	}
	return after > someLines && s.log.Last.Sub(s.Last) > horizon
}

func (s *sighting) precedes(later sighting) bool {
	timed := !s.Last.IsZero() && !later.Last.IsZero()
	if later.log == s.log {
		// Where order and time disagree, as in a post that quotes two logs, nothing is proved.
		return follows(later.Match, s.Match) && (!timed || !later.Last.Before(s.Last))
	}
	// Logs from different folders may keep time in different zones, so a fault's own log must bear the other out.
	sameClock := path.Dir(later.log.Name) == path.Dir(s.log.Name) || s.LastLine < s.log.Lines && s.log.Last.After(s.Last)
	return timed && sameClock && later.Last.After(s.Last)
}

func (s *sighting) target() string {
	if service := s.Fields["service"]; service != "" {
		return facts.ServiceRef{Namespace: s.Fields["namespace"], Name: service}.String()
	}
	return s.Fields["snapshot"]
}

// weight puts what still holds before what has ended, and then the surer first.
func (s *sighting) weight() int {
	weight := s.confidence.weight()
	if s.recovery == nil {
		weight += Confirmed.weight()
	}
	return weight
}

func accountsOf(cause *Cause, sightings []sighting) []account {
	slices.SortStableFunc(sightings, func(a, b sighting) int {
		return cmp.Or(b.weight()-a.weight(), b.Last.Compare(a.Last), cmp.Compare(b.End(), a.End()))
	})
	var accounts []account
	for _, s := range sightings {
		target, host := s.target(), s.Fields["host"]
		// A line that names no target or host goes with those that do.
		i := slices.IndexFunc(accounts, func(a account) bool {
			return a.target == target && a.host == host || a.target+a.host == "" || target+host == ""
		})
		if i < 0 {
			i, accounts = len(accounts), append(accounts, account{cause: cause})
		}
		a := &accounts[i]
		a.target, a.host = cmp.Or(a.target, target), cmp.Or(a.host, host)
		if !slices.ContainsFunc(a.sightings, func(other sighting) bool { return other.log == s.log && other.End() == s.End() }) {
			a.sightings = append(a.sightings, s)
		}
	}
	return accounts
}

// reported is the finding, placed on this node or on another.
func (a account) reported(env Env) Finding {
	f := a.finding()
	f.Elsewhere = !env.Node.HasKubernetes()
	if a.host != "" && !env.Node.IsSelf(a.host) {
		f.Host, f.Elsewhere = a.host, true
	}
	return f
}

// SeenAtStart reports whether healthy nodes print such a line too, while they start.
func (s sighting) SeenAtStart() bool { return s.signature.seenAtStart }

// Read weighs a text, such as a pasted error, as if it were a log.
func (c *Catalog) Read(text string) ([]account, error) {
	scanned, err := logs.Scan(strings.NewReader(text), c.LogSignatures(), logs.Options{})
	return c.weigh([]logs.Result{scanned}), err
}

package flows

import (
	"regexp"
	"slices"

	"k8s-wizard/internal/logs"
)

// signature is a log line that points to a cause. Its named groups become the
// finding's target (namespace and service, or snapshot) and host.
type signature struct {
	logs.Signature
	// confidence is the most that the line alone can give.
	confidence Confidence
	// seenFromAfar marks another machine's view, which a clean local check cannot refute.
	seenFromAfar bool
	// seenAtStart marks a line that healthy nodes print too while they start.
	seenAtStart bool
	// warning marks a risk that breaks nothing yet.
	warning bool
	// minCount is how many of the cause's lines it takes to tell a fault from a hiccup.
	minCount int
	// doubtedBy lists the lines that, anywhere in the same log, leave this one only a hint.
	doubtedBy lines
	// endedBy lists the lines that show, when they come later, that the fault is over.
	endedBy lines
}

// proves is for a message that can mean nothing else.
func proves(id string, phrases ...string) signature { return line(id, phrases...).at(Confirmed) }

// suggests is for a message that this cause usually lies behind.
func suggests(id string, phrases ...string) signature { return line(id, phrases...).at(Likely) }

// hints is for a message that has other common reasons.
func hints(id string, phrases ...string) signature { return line(id, phrases...).at(Possible) }

// warns is for a message that shows a risk, and no fault.
func warns(id string, phrases ...string) signature {
	s := proves(id, phrases...)
	s.warning = true
	return s
}

// line names no cause by itself.
func line(id string, phrases ...string) signature {
	return signature{Signature: logs.Signature{ID: id, Phrases: phrases}}
}

func (s signature) at(confidence Confidence) signature {
	s.confidence = confidence
	return s
}

// by keeps it to the lines that these programs wrote, in place of byNode.
func (s signature) by(components ...string) signature {
	s.Components = components
	return s
}

// with requires one of these literals as well.
func (s signature) with(oneOf ...string) signature {
	s.With = append(slices.Clip(s.With), oneOf)
	return s
}

// unless rules out a line that holds any of these literals.
func (s signature) unless(anyOf ...string) signature {
	s.Unless = slices.Concat(s.Unless, anyOf)
	return s
}

// matching is far slower than literals, so it is kept for lines that seldom repeat.
func (s signature) matching(pattern string) signature {
	s.Pattern = regexp.MustCompile(pattern)
	return s
}

// capturing takes the target or host from a line that has it.
func (s signature) capturing(pattern *regexp.Regexp) signature {
	s.Capture = pattern
	return s
}

func (s signature) fromAfar() signature {
	s.seenFromAfar = true
	return s
}

func (s signature) alsoAtStart() signature {
	s.seenAtStart = true
	return s
}

// repeated lowers its confidence until the cause has that many lines.
func (s signature) repeated(times int) signature {
	s.minCount = times
	return s
}

func (s signature) doubtfulAfter(successes ...signature) signature {
	s.doubtedBy = successes
	return s
}

// until names the lines that show, when they come later, that the fault is over.
func (s signature) until(recoveries ...signature) signature {
	s.endedBy = slices.Concat(s.endedBy, recoveries)
	return s
}

// lines are one cause's signatures.
type lines []signature

func (l lines) until(recoveries ...signature) lines {
	for i := range l {
		l[i] = l[i].until(recoveries...)
	}
	return l
}

func (l lines) ids() []string {
	ids := make([]string, len(l))
	for i, s := range l {
		ids[i] = s.ID
	}
	return ids
}

// firm finds the signature with that ID, unless it is a mere hint.
func (l lines) firm(id string) (signature, bool) {
	i := slices.IndexFunc(l, func(s signature) bool { return s.ID == id && s.confidence != Possible })
	if i < 0 {
		return signature{}, false
	}
	return l[i], true
}

// LogSignatures lists the lines that point to a cause or show its end: all that Explain weighs.
func LogSignatures() []logs.Signature { return withWriters(distinctSignatures(nil)) }

// Signatures adds the lines that only the live checks read.
func Signatures() []logs.Signature { return distinctSignatures(liveMarkers) }

func distinctSignatures(extra lines) []logs.Signature {
	var all []logs.Signature
	listed := make(map[string]bool)
	add := func(signatures ...signature) {
		for _, s := range signatures {
			if !listed[s.ID] {
				all, listed[s.ID] = append(all, s.Signature), true
			}
		}
	}
	add(extra...)
	for _, cause := range Causes() {
		for _, s := range cause.signatures {
			add(s)
			add(s.endedBy...)
			add(s.doubtedBy...)
		}
	}
	return all
}

package flows

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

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

// by keeps it to the lines that these programs wrote, in place of the catalogue's Writers.
func (s signature) by(components ...string) signature {
	s.Components = components
	return s
}

// with requires one of these literals as well.
func (s signature) with(oneOf ...string) signature {
	s.Signature.With = append(slices.Clip(s.Signature.With), oneOf)
	return s
}

// unless rules out a line that holds any of these literals.
func (s signature) unless(anyOf ...string) signature {
	s.Signature.Unless = slices.Concat(s.Signature.Unless, anyOf)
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

// until gives each of them those recoveries.
func (l lines) until(recoveries ...signature) lines {
	l = slices.Clone(l)
	for i := range l {
		l[i] = l[i].until(recoveries...)
	}
	return l
}

// Only keeps the signatures with those IDs. It panics if one is not there, so it belongs in a declaration.
func (l lines) Only(ids ...string) lines {
	kept := slices.DeleteFunc(slices.Clone(l), func(s signature) bool { return !slices.Contains(ids, s.ID) })
	if len(kept) != len(ids) {
		panic(fmt.Sprintf("not all of these are signatures here: %v", ids))
	}
	return kept
}

// Firm leaves out the mere hints.
func (l lines) Firm() lines {
	return slices.DeleteFunc(slices.Clone(l), signature.IsHint)
}

// IsHint reports whether the line alone makes its cause no more than possible.
func (s signature) IsHint() bool { return s.confidence == Possible }

// Has reports whether a match is of one of these signatures.
func (l lines) Has(match logs.Match) bool {
	return slices.ContainsFunc(l, func(s signature) bool { return s.ID == match.Signature })
}

func (s signature) rulesOut(text string) bool {
	return slices.ContainsFunc(s.Signature.Unless, func(words string) bool { return strings.Contains(text, words) })
}

// LogSignatures lists the lines that point to a cause or show its end: all that Explain weighs.
// They are for logs from anywhere, so each names its writers. On a live node, the probe has chosen the writer.
func (c *Catalog) LogSignatures() []logs.Signature {
	signatures := distinct(c.allSignatures(nil))
	for i := range signatures {
		if len(signatures[i].Components) == 0 {
			signatures[i].Components = c.definition.Writers
		}
	}
	return signatures
}

// Signatures adds the lines that only the live checks read.
func (c *Catalog) Signatures() []logs.Signature {
	return distinct(c.allSignatures(c.definition.Markers))
}

// allSignatures lists those of every cause and the markers, each with the lines that end it or put it in doubt.
func (c *Catalog) allSignatures(markers lines) (all []*signature) {
	add := func(signatures lines) {
		for i := range signatures {
			all = append(all, &signatures[i])
		}
	}
	addWithEndings := func(signatures lines) {
		add(signatures)
		for _, s := range signatures {
			add(s.endedBy)
			add(s.doubtedBy)
		}
	}
	addWithEndings(markers)
	for _, cause := range c.causes {
		addWithEndings(cause.Signatures)
	}
	return all
}

func distinct(signatures []*signature) (all []logs.Signature) {
	listed := make(map[string]bool)
	for _, s := range signatures {
		if !listed[s.ID] {
			all, listed[s.ID] = append(all, s.Signature), true
		}
	}
	return all
}

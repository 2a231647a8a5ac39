package flows

import (
	"slices"
	"time"

	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/msg"
)

// maxQuotes keeps a finding readable when a bundle shows it in dozens of files.
const maxQuotes = 4

// Reading is what logs say with no node to ask.
type Reading struct {
	// Findings are ranked, root cause first.
	Findings, Resolved, Warnings []Finding
	Logs, Lines                  int
	// NextSteps leads from the logs to the node.
	NextSteps []Instruction
	Notes     []Note
}

// Firm reports whether the logs show a likely or confirmed fault.
func (r Reading) Firm() bool { return slices.ContainsFunc(r.Findings, Finding.Firm) }

// Explain names the causes that logs, scanned for LogSignatures, point to.
func (c *Catalog) Explain(results []logs.Result) Reading {
	reading := Reading{Logs: len(results), Notes: notesOn(results)}
	for _, result := range results {
		reading.Lines += result.Lines
	}
	var current []Finding
	for _, a := range c.weigh(results) {
		f := a.finding()
		f.Host, f.Evidence = a.host, a.evidence()
		if f.ended {
			reading.Resolved = append(reading.Resolved, f)
			continue
		}
		f.Guide = []Instruction{a.cause.Advice()}
		current = append(current, f)
	}
	for _, f := range c.ranked(current) {
		if f.Warning {
			reading.Warnings = append(reading.Warnings, f)
		} else {
			reading.Findings = append(reading.Findings, f)
		}
	}
	reading.NextSteps = []Instruction{advise(msg.New("guide.ask-the-node"), "wizard")}
	if len(reading.Findings) > 0 {
		if cause := c.Cause(reading.Findings[0].Cause); cause.Check != "" {
			reading.NextSteps = []Instruction{advise(msg.New("guide.prove-on-node"), "wizard", "--symptom", string(cause.Symptom))}
		} else {
			reading.NextSteps = nil
		}
	}
	return reading
}

func (a account) evidence() []Evidence {
	top := a.sightings[0]
	// Lines from before a recovery are no evidence of a fault that holds now.
	sightings := slices.DeleteFunc(slices.Clone(a.sightings), func(s sighting) bool { return top.recovery == nil && s.recovery != nil })
	var evidence []Evidence
	for _, s := range atMost(maxQuotes, sightings) {
		evidence = append(evidence, s.quote(s.tally()))
	}
	if more := len(sightings) - maxQuotes; more > 0 {
		evidence = append(evidence, Evidence{Text: msg.New("evidence.seen-more", "count", itoa(more))})
	}
	switch {
	case top.recovery != nil:
		evidence = append(evidence, top.recovery.quote(msg.New("evidence.recovered")))
	case top.stopped:
		evidence = append(evidence, Evidence{Text: msg.New("evidence.stopped")})
	}
	return evidence
}

func (s *sighting) quote(text msg.Message) Evidence {
	source := itoa(s.log.LineInFile(s.LastLine))
	if s.log.Name != "" {
		source = s.log.Name + ":" + source
	}
	return Evidence{Text: text, Source: source, Quote: s.Text, OnlyQuote: true, Repeats: &Repeats{Count: s.Count, First: s.First, Last: s.Last}}
}

func (s *sighting) tally() msg.Message {
	// Most logs give no year, so none is shown.
	clock := func(t time.Time) string { return t.Local().Format("01-02 15:04:05") }
	switch {
	case s.Last.IsZero():
		return msg.New("evidence.logged", "count", itoa(s.Count))
	case s.Last.Sub(s.First) < time.Second:
		return msg.New("evidence.logged-at", "count", itoa(s.Count), "time", clock(s.Last))
	}
	return msg.New("evidence.logged-between", "count", itoa(s.Count), "first", clock(s.First), "last", clock(s.Last))
}

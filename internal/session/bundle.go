package session

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/flows/join"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/redact"
)

// Replay starts a session on a bundle. It has no way to the machine it runs on.
func Replay(bundle *facts.Bundle, answers map[string]string) *Session {
	s := New(Config{
		NewSource: func(context.Context) facts.Source { return bundle },
		ReadOnly:  msg.New("refuse.from-bundle"), Recording: true, Answers: bundle.Answers,
	})
	s.log.Collected, s.log.Pseudonyms = bundle.Recorded, bundle.Pseudonyms
	for key, value := range answers {
		s.Answer(key, value)
	}
	return s
}

// Review walks every tree of a bundle.
func Review(bundle *facts.Bundle) Log {
	s := Replay(bundle, nil)
	_, _ = s.Walk(context.Background(), diagnosis.NotSure, func(Progress) {}) // only its context could stop it
	return s.Log()
}

// EnvOf is what a check knows when it runs on a bundle.
func EnvOf(bundle *facts.Bundle) diagnosis.Env { return Replay(bundle, nil).envOf(bundle) }

// NewRedactor spares the words by which the wizard knows a cause, even if a host is named after one.
func NewRedactor(options redact.Options) *redact.Redactor {
	for _, s := range flows.Catalog().Signatures() {
		options.Phrases = slices.Concat(options.Phrases, s.Phrases, s.Unless, s.Components, slices.Concat(s.With...))
	}
	return redact.New(options)
}

// Redacted returns a copy of a bundle that is fit to share. Queries are redacted with the
// facts, so a check that builds its question from a pseudonym finds the answer.
func Redacted(bundle *facts.Bundle, r *redact.Redactor) (*facts.Bundle, error) {
	if bundle.Pseudonyms {
		r = r.KeepingIdentities()
	}
	all, err := withJudgedNames(bundle)
	if err != nil {
		return nil, err
	}
	keys := slices.Collect(maps.Keys(all))
	answers, err := json.Marshal(bundle.Answers)
	documents := []json.RawMessage{answers}
	for _, key := range keys {
		answer, err := json.Marshal(all[key])
		if err != nil {
			return nil, err
		}
		documents = append(documents, json.RawMessage(key.Query), answer)
	}
	if err == nil {
		documents, err = r.JSON(facts.RedactTags(), documents...)
	}
	if err != nil {
		return nil, err
	}
	redacted := &facts.Bundle{
		Recorded: bundle.Recorded, Pseudonyms: bundle.Pseudonyms || !r.KeepsIdentities(),
		Facts: make(map[facts.Key]facts.Answer),
	}
	for i, key := range keys {
		var answer facts.Answer
		if err := json.Unmarshal(documents[2*i+2], &answer); err != nil {
			return nil, err
		}
		redacted.Facts[facts.Key{Kind: key.Kind, Query: string(documents[2*i+1])}] = answer
	}
	return redacted, json.Unmarshal(documents[0], &redacted.Answers)
}

func withJudgedNames(bundle *facts.Bundle) (map[facts.Key]facts.Answer, error) {
	all, key := maps.Clone(bundle.Facts), facts.Key{Kind: string(facts.ThisNode), Query: "{}"}
	if all[key].Fact == nil {
		return all, nil
	}
	env := EnvOf(bundle)
	env.Node.JudgedNames = join.JudgeNames(env)
	node, err := json.Marshal(env.Node)
	all[key] = facts.Answer{Fact: node}
	return all, err
}

// ChangedChecks lists the checks and causes that come out otherwise on the second bundle than on the first.
func ChangedChecks(original, redacted *facts.Bundle) []string {
	before, after := outcomes(original), outcomes(redacted)
	var changed []string
	for _, id := range union(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[id] != after[id] {
			changed = append(changed, id)
		}
	}
	slices.Sort(changed)
	return changed
}

func outcomes(bundle *facts.Bundle) map[string]string {
	report, byID := Review(bundle).FirstReport(), make(map[string]string)
	for _, check := range report.Checks {
		byID[check.Check] += string(check.Status)
	}
	for _, f := range slices.Concat(report.Findings, report.Warnings) {
		byID[string(f.Cause)] += string(f.Confidence) + string(f.CausedBy)
		for _, option := range f.Options {
			if option.Refusal() == nil {
				byID[string(f.Cause)] += option.Remedy
			}
		}
	}
	return byID
}

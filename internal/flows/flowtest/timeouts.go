package flowtest

import (
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
)

type timingOut struct {
	facts.Source
	kind    string
	queries []string
}

func (p timingOut) Answer(key facts.Key) facts.Answer {
	asked := func(part string) bool { return strings.Contains(key.Query, part) }
	if key.Kind == p.kind && (p.queries == nil || slices.ContainsFunc(p.queries, asked)) {
		return facts.Answer{Problem: &facts.Problem{Reason: facts.TimedOut, Subject: key.Kind}}
	}
	return p.Source.Answer(key)
}

// TimingOut is a new look in which one kind of fact times out: for every query, or those that hold one of these texts.
func TimingOut(env diagnosis.Env, kind string, queries ...string) diagnosis.Env {
	return env.Catalog.Env(timingOut{env.Source, kind, queries}, env.Node, env.Answers)
}

// WantNoPassWithout takes a check that fails, and wants "could not check" of it once that fact times out.
func WantNoPassWithout(t *testing.T, env diagnosis.Env, check diagnosis.CheckID, kind string, queries ...string) {
	t.Helper()
	if r := env.Result(check); r.Status != diagnosis.Failed {
		t.Errorf("%s is %s with every fact", check, r.Status)
	}
	if r := TimingOut(env, kind, queries...).Result(check); r.Status != diagnosis.CouldNotCheck {
		t.Errorf("without %s, %s is %s", kind, check, r.Status)
	}
}

package diagnosis_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/msg"
)

func TestAMistakeInTheCatalogueIsNamed(t *testing.T) {
	withLines := func(a, b diagnosis.Signature) func(*car) {
		return func(c *car) {
			c.Causes[0].Signatures, c.Causes[1].Signatures = diagnosis.Signatures{a}, diagnosis.Signatures{b}
		}
	}
	click, other := diagnosis.Proves("click", "click"), diagnosis.Proves("other", "other")
	const twoSignatures = "two different signatures have the ID click"
	for _, tc := range []struct {
		want  string
		spoil func(*car)
	}{
		{"check drives is declared twice", func(c *car) { c.AddCheck(c.Checks[0]) }},
		{"cause stalled is declared twice", func(c *car) { c.AddCause(c.Causes[0]) }},
		{`"Dim" is not in kebab case`, func(c *car) { c.Causes[3].ID = "Dim" }},
		{"check wheels has no Run", func(c *car) { c.check("wheels").Run = nil }},
		{"names the check tyres", func(c *car) { c.check("wheels").DependsOn = checks{"tyres"} }},
		{"names the cause rust", func(c *car) { c.Causes[0].Explains = causes{"rust"} }},
		{"needs a Symptom", func(c *car) { c.Causes[0].Symptom = "squeaks" }},
		{"needs a Layer", func(c *car) { c.Causes[0].Layer = 0 }},
		{"needs a Check or Signatures", func(c *car) { c.Causes[0].Check = "" }},
		{"remedy push has no Plan", func(c *car) { c.Causes[0].Remedies = []diagnosis.Remedy{{ID: "push"}} }},
		{
			"depend on each other: [battery drives engine battery]",
			func(c *car) { c.check("battery").DependsOn = checks{"drives"} },
		},
		{"depend on each other", func(c *car) { c.check("shines").Requires = "beam" }},
		{"read each other", func(c *car) { c.check("engine").Reads = checks{"battery"} }},
		{"explain or rank before each other", func(c *car) { c.Causes[0].Explains = causes{"flat-battery"} }},
		{"explain or rank before each other", func(c *car) { c.Causes[0].RanksBefore = causes{"flat-battery"} }},
		{"spark runs on a failure", func(c *car) { c.check("engine").DependsOn = nil }},
		{"test-drive runs on demand", func(c *car) { c.check("drives").DependsOn = checks{"test-drive"} }},
		{"never runs spark", func(c *car) { c.Causes[2].Symptom = "dark" }},
		{twoSignatures, withLines(click, diagnosis.Proves("click", "clack"))},
		{twoSignatures, withLines(click, click.With("starter"))},
		{twoSignatures, withLines(click, click.Unless("door"))},
		{twoSignatures, withLines(click, click.By("horn"))},
		{twoSignatures, withLines(click, click.Matching("^click"))},
		{twoSignatures, withLines(click, other.Until(click.With("starter")))},
		{twoSignatures, withLines(click, other.DoubtfulAfter(click.With("starter")))},
	} {
		c := newCar(nil)
		tc.spoil(c)
		if _, err := diagnosis.NewCatalog(c.definition()); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("want %q, got: %v", tc.want, err)
		}
	}
}

func TestAMissingTextIsNamed(t *testing.T) {
	catalog := newCar(nil).env(t, nil).Catalog
	complete := func(msg.Message) (string, error) { return "text", nil }
	if err := catalog.ValidateTexts(complete, complete); err != nil {
		t.Error(err)
	}
	for _, id := range []string{
		"symptom.dark", "check.test-drive", "cause.dim.title", "cause.dim.explanation", "cause.dim.next",
	} {
		lacking := func(m msg.Message) (string, error) { return "", map[string]error{id: errors.ErrUnsupported}[m.ID] }
		if err := catalog.ValidateTexts(complete, lacking); err == nil || !strings.Contains(err.Error(), id) {
			t.Errorf("without %s: %v", id, err)
		}
	}
}

func TestRankFollowsFromTheGraphAndNotFromTheOrderOfDeclarations(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*car)
		want   causes
	}{
		"a cause before what it explains, whatever their layers": {
			func(*car) {}, causes{"flat-battery", "stalled", "dim", "worn-plug"},
		},
		"either end may say so": {
			func(c *car) { c.Causes[0].ExplainedBy, c.Causes[1].Explains = nil, causes{"stalled"} },
			causes{"flat-battery", "stalled", "dim", "worn-plug"},
		},
		"with no edge, the lower layer": {
			func(c *car) { c.Causes[0].ExplainedBy = nil }, causes{"stalled", "flat-battery", "dim", "worn-plug"},
		},
		"within a layer, the one that explains more": {
			func(c *car) { c.Causes[2].Explains = causes{"stalled"} },
			causes{"flat-battery", "worn-plug", "stalled", "dim"},
		},
		"or the one that says it comes first": {
			func(c *car) { c.Causes[2].RanksBefore = causes{"dim"} },
			causes{"flat-battery", "stalled", "worn-plug", "dim"},
		},
	} {
		c := newCar(nil)
		tc.change(c)
		for range 2 {
			var got causes
			for _, cause := range c.env(t, nil).Catalog.Causes() {
				got = append(got, cause.ID)
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("%s: got %v", name, got)
			}
			slices.Reverse(c.Causes)
		}
	}
}

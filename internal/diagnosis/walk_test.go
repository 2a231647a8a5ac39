package diagnosis_test

import (
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

type faults = map[diagnosis.CheckID]diagnosis.CauseID

func TestTheWalkGoesDownFromWhatFails(t *testing.T) {
	for name, tc := range map[string]struct {
		symptom   diagnosis.Symptom
		broken    faults
		tree      string
		found     causes
		suggested diagnosis.Symptom
	}{
		"nothing beneath a pass is run": {"stands", nil, "drives engine", nil, ""},
		"down to the symptom's own root": {
			"stands", faults{"drives": "", "engine": "", "spark": "worn-plug"},
			"drives! .engine! ..spark! ..battery .wheels", causes{"worn-plug"}, "",
		},
		"another symptom's root widens the walk": {
			"stands", faults{"drives": "", "engine": "stalled", "battery": "flat-battery"},
			"drives! .engine! ..battery! ..spark .wheels shines beam", causes{"flat-battery", "stalled"}, "dark",
		},
		"a fault that nothing leads to is found by widening": {
			"stands", faults{"beam": "dim"}, "beam! drives wheels engine battery shines", causes{"dim"}, "dark",
		},
		"a check waits for what it requires": {
			"dark", faults{"shines": "", "battery": "flat-battery", "beam": "dim"},
			"shines! .battery!", causes{"flat-battery"}, "",
		},
		"everything, but for what needs a failure or a demand": {
			diagnosis.NotSure, nil, "drives wheels engine battery shines beam", nil, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCar(tc.broken)
			report := diagnosis.Diagnose(c.env(t, nil), tc.symptom, func(diagnosis.Progress) {})
			var found causes
			for _, f := range report.Findings {
				found = append(found, f.Cause)
			}
			got := drawn(report.Checks)
			if got != tc.tree || !slices.Equal(found, tc.found) || report.Suggested != tc.suggested {
				t.Errorf("got %s, %v, suggesting %q\nwant %s, %v, suggesting %q",
					got, found, report.Suggested, tc.tree, tc.found, tc.suggested)
			}
			for id, runs := range c.runs {
				if runs > 1 {
					t.Errorf("%s ran %d times", id, runs)
				}
			}
		})
	}
}

func TestACauseBehindAFailedCheckIsNotRuledOut(t *testing.T) {
	env := newCar(faults{"shines": ""}).env(t, nil)
	report := diagnosis.Diagnose(env, diagnosis.NotSure, func(diagnosis.Progress) {})
	if gap, unchecked := env.Catalog.Unchecked(report, "dim"); !unchecked || gap.Check != "shines" {
		t.Errorf("dim: %v, %+v", unchecked, gap)
	}
	for _, cause := range (causes{"worn-plug", "flat-battery"}) {
		if _, unchecked := env.Catalog.Unchecked(report, cause); unchecked {
			t.Errorf("%s is not ruled out", cause)
		}
	}
}

func TestACheckReadsOnlyWhatItDeclares(t *testing.T) {
	c := newCar(nil)
	c.check("wheels").Run = func(env diagnosis.Env) (diagnosis.Result, error) { return env.Result("engine"), nil }
	r := c.env(t, nil).Result("wheels")
	if r.Status != diagnosis.CouldNotCheck || !strings.Contains(r.Problem.Detail, "Reads") {
		t.Errorf("got %+v", r)
	}
}

type failing facts.Reason

func (reason failing) Answer(key facts.Key) facts.Answer {
	return facts.Answer{Problem: &facts.Problem{Reason: facts.Reason(reason), Subject: key.Kind}}
}

func TestAFactThatIsNeededIsNeverReadAsNo(t *testing.T) {
	for reason, blocks := range map[facts.Reason]bool{
		facts.TimedOut: true, facts.Denied: true, facts.Failed: true, facts.Malformed: true,
		facts.Missing: false, facts.Down: false, facts.NotRecorded: false,
	} {
		c := newCar(nil)
		needs := func(env diagnosis.Env) { diagnosis.Need(env, facts.HasKmsg, facts.None{}) }
		c.check("wheels").Run = func(env diagnosis.Env) (diagnosis.Result, error) {
			needs(env)
			return diagnosis.Pass(msg.Message{}), nil
		}
		c.check("shines").Run = func(env diagnosis.Env) (diagnosis.Result, error) {
			diagnosis.Optional(env, facts.HasKmsg, facts.None{})
			return diagnosis.Pass(msg.Message{}), nil
		}
		c.Causes[0].Remedies = []diagnosis.Remedy{{ID: "push", Plan: func(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
			needs(env)
			return plan.Plan{}, nil
		}}}
		env := c.env(t, failing(reason))
		if r := env.Result("wheels"); (r.Status == diagnosis.CouldNotCheck) != blocks {
			t.Errorf("%s: the check is %s", reason, r.Status)
		}
		if r := env.Result("shines"); r.Status != diagnosis.OK {
			t.Errorf("%s: with an optional fact, the check is %s", reason, r.Status)
		}
		if err := diagnosis.Options(env, diagnosis.Finding{Cause: c.Causes[0].ID})[0].Err; facts.Is(err,
			reason) != blocks {
			t.Errorf("%s: the remedy gives %v", reason, err)
		}

		definition := c.definition()
		definition.Guard = []diagnosis.Rule{{Name: "look", Apply: func(env diagnosis.Env, _ *plan.Plan) error {
			needs(env)
			return nil
		}}}
		guarded, _ := diagnosis.NewCatalog(definition)
		if _, err := diagnosis.Guard(guarded.Env(failing(reason), env.Node, nil),
			plan.Plan{}); facts.Is(err, reason) != blocks {
			t.Errorf("%s: the guard gives %v", reason, err)
		}
	}
}

package plan

import (
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

var (
	docker = facts.Service{Unit: "docker.service"}
	reload = Do(ReloadUnits, facts.Service{})
	backUp = Step{Action: &Safeguard{Closed: "/var/lib/etcd"}}
)

func edit(path string) Step {
	return Step{Action: &Edit{File: facts.Location{Path: path}, Before: facts.File{Text: "old\n", SHA256: "before"}, Append: "new"}}
}

func outline(steps []Step) string {
	var words []string
	for _, step := range steps {
		switch {
		case Is[*Edit](step):
			words = append(words, As[*Edit](step).File.Path)
		case Is[*Control](step):
			words = append(words, string(As[*Control](step).Verb))
		case Is[*Safeguard](step):
			words = append(words, "copy")
		default:
			words = append(words, "other")
		}
	}
	return strings.Join(words, " ")
}

// undoAfter undoes a plan of which only the first steps happened.
func undoAfter(p Plan, happened int) Plan {
	traces := make([]Trace, len(p.Steps))
	for i := range happened {
		traces[i] = Trace{Happened: true, Backup: "1/backup", SHA256: "after"}
	}
	return p.Undo("1", traces)
}

func TestUndoReversesNewestFirstAndThenRestarts(t *testing.T) {
	for want, steps := range map[string][]Step{
		"/b /a daemon-reload restart": {edit("/a"), edit("/b"), {Action: &Test{}}, reload, Do(Restart, docker)},
		"stop disable":                {Do(Enable, docker), Do(Start, docker)},
		"stop /a start":               {Do(Stop, docker), backUp, edit("/a"), Do(Start, docker)},
	} {
		p := Plan{Steps: steps}
		undo := undoAfter(p, len(steps))
		if got := outline(undo.Steps); got != want {
			t.Errorf("%s is undone by %q, want %q", outline(steps), got, want)
		}
		if !p.Undoable() || undo.Undoable() {
			t.Errorf("%s: only the fix should be undoable, not its undo", want)
		}
	}
}

func TestUndoCoversOnlyWhatHappened(t *testing.T) {
	p := Plan{
		Risk: Disruptive, UndoRisk: Destructive, RestartsPods: true,
		Steps: []Step{edit("/a"), Do(Restart, docker)}, BeforeUndo: []Step{backUp},
	}
	for happened, want := range []struct {
		steps string
		risk  Risk
		pods  bool
	}{{"", Safe, false}, {"copy /a", Destructive, false}, {"copy /a restart", Destructive, true}} {
		undo := undoAfter(p, happened)
		if outline(undo.Steps) != want.steps || undo.Risk != want.risk || undo.RestartsPods != want.pods {
			t.Errorf("after %d steps: %q, %s, %v; want %+v", happened, outline(undo.Steps), undo.Risk, undo.RestartsPods, want)
		}
	}
}

func TestUndoIsAsGraveAsTheGraverRisk(t *testing.T) {
	for _, tc := range [][3]Risk{{Safe, "", Safe}, {Safe, Disruptive, Disruptive}, {Destructive, Disruptive, Destructive}} {
		if got := undoAfter(Plan{Risk: tc[0], UndoRisk: tc[1], Steps: []Step{edit("/a")}}, 1).Risk; got != tc[2] {
			t.Errorf("%q with an undo risk of %q gives %q", tc[0], tc[1], got)
		}
	}
}

func TestAnEditAndItsUndoShowOppositeDiffs(t *testing.T) {
	step := edit("/a")
	back := As[*Edit](undoAfter(Plan{Steps: []Step{step}}, 1).Steps[0])
	for want, e := range map[string]*Edit{"@@ -1 +1,2 @@\n old\n+new\n": As[*Edit](step), "@@ -1,2 +1 @@\n old\n-new\n": back} {
		if got, err := e.Diff(); got != want {
			t.Errorf("got %q, want %q (%v)", got, want, err)
		}
	}
	if back.Before.SHA256 != "after" || back.Replace.SHA256 != "before" {
		t.Errorf("the undo pins %s and restores %s", back.Before.SHA256, back.Replace.SHA256)
	}
}

func TestAnEditWithoutAKeyFails(t *testing.T) {
	if _, err := (Edit{Set: &SetKey{Format: conf.Flags}}).Diff(); err == nil {
		t.Error("it applies")
	}
}

func TestWhatHasNoUndo(t *testing.T) {
	for _, step := range []Step{Do(Restart, docker), {Action: &DeletePod{}}, backUp} {
		p := Plan{Steps: []Step{step}}
		if p.Undoable() || p.OnlyCopies() != (Is[*Safeguard](step)) {
			t.Errorf("%s: undoable %v, only copies %v", outline(p.Steps), p.Undoable(), p.OnlyCopies())
		}
	}
}

func TestSameWorkComparesStepsPinsAndRisk(t *testing.T) {
	build := func(change func(*Plan)) Plan {
		p := Plan{Risk: Safe, Steps: []Step{edit("/a")}}
		change(&p)
		return p
	}
	previewed := build(func(*Plan) {})
	for name, change := range map[string]func(*Plan){
		"risk":  func(p *Plan) { p.Risk = Destructive },
		"pin":   func(p *Plan) { As[*Edit](p.Steps[0]).Before.SHA256 = "other" },
		"steps": func(p *Plan) { p.Steps = append(p.Steps, reload) },
	} {
		if previewed.SameWork(build(change)) {
			t.Errorf("another %s goes unnoticed", name)
		}
	}
	if !previewed.SameWork(build(func(p *Plan) { p.Why.ID = "reworded" })) {
		t.Error("the same steps count as other work")
	}
}

func TestCommandsAreArgumentVectors(t *testing.T) {
	got := Control{Verb: Restart, Service: facts.Service{Unit: "my unit; true"}}.Command()
	if want := []string{"systemctl", "--no-block", "restart", "my unit; true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

package scenario

import (
	"cmp"
	"path"
	"slices"
)

// incident holds the steps that every scenario with a fix shares.
type incident struct {
	// symptom is empty to walk every flow.
	symptom string
	cause   string
	// pasted names the guest file with the error that the operator saw, if there is one.
	pasted string
	// flags go with every call of the wizard but the undo.
	flags []string
	// state is a script whose output stays the same until the fault is fixed.
	state string
	// job is newPod unless it is set.
	job job
	// curesNothing is set for a fix that only makes a copy, and so has nothing to verify.
	curesNothing bool
	// recorded marks the incidents that "wizard demo" replays.
	recorded bool
}

func (in incident) answers() []string {
	if in.pasted == "" {
		return in.flags
	}
	return append([]string{"--answer", "error=@" + path.Join(guestDir, in.pasted)}, in.flags...)
}

func (in incident) diagnoseArgs() []string {
	if in.symptom == "" {
		return append([]string{"diagnose"}, in.answers()...)
	}
	return append([]string{"diagnose", "--symptom", in.symptom}, in.answers()...)
}

func (in incident) fixArgs(flags ...string) []string {
	return slices.Concat([]string{"fix", in.cause}, in.answers(), flags)
}

// diagnose requires the incident's cause to come first and the others to follow it.
func (in incident) diagnose(r *run, following ...string) report {
	before := r.observe(in.state)
	rep := decode[report](r, in.diagnoseArgs(), exitFault)
	r.expect(in.cause+" is the first finding", rep.rank(in.cause) == 0)
	for _, cause := range following {
		r.expect(cause+" is listed after it", rep.rank(cause) > 0)
	}
	r.unchanged("the diagnosis changed nothing", before)
	if !in.recorded {
		r.save(path.Join("scenarios", r.scenario+"."+in.cause+".json"), in.answers())
	}
	return rep
}

// fix previews the fix, declines it and then applies it.
func (in incident) fix(r *run) {
	before := r.observe(in.state)
	r.wizard(in.fixArgs("--dry-run"), exitOK)
	r.unchanged("the dry run changed nothing", before)
	r.wizard(in.fixArgs(), exitFault)
	r.unchanged("the declined fix changed nothing", before)
	if in.recorded {
		r.record("before", in.answers()...)
	}
	in.apply(r)
}

// apply confirms the fix, with those flags too, and proves it.
func (in incident) apply(r *run, flags ...string) {
	r.repairWith(cmp.Or(in.job, newPod), in.fixArgs(append([]string{"--yes"}, flags...)...)...)
}

// settle follows the scenario's own checks of the fix.
func (in incident) settle(r *run) {
	if in.curesNothing {
		r.expectHistory(in.cause, "done")
	} else {
		r.expectHistory(in.cause, "verified")
	}
	if in.recorded {
		r.record("after", in.answers()...)
	}
}

// undo reverts the fix and requires what it touched to be as it was.
func (in incident) undo(r *run, what string, broken observation, flags ...string) {
	r.wizard(append([]string{"undo", "--yes"}, flags...), exitOK)
	r.unchanged(what, broken)
	r.expectHistory(in.cause, "undone")
}

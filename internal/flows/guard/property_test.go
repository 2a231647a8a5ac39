package guard_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/plan"
)

// rehearsal plays a plan's steps on a world. It goes by what the world really holds, and shares no code with the guard.
type rehearsal struct {
	w *world
	// data is what the member's directory holds, and staged what has been built beside it.
	data, staged stored
	unmounted    bool
	// held is set while the member is kept from starting, and via is the peer that it was added through.
	held   bool
	via    int
	faults []string
}

func (r *rehearsal) fail(words ...string) {
	r.faults = append(r.faults, strings.Join(words, " "))
}

func rehearse(w *world, p plan.Plan) []string {
	r := &rehearsal{w: w, data: w.Members[0].Data, unmounted: w.Unmounted, via: 1}
	for _, step := range p.Steps {
		r.play(step)
	}
	return r.faults
}

func (r *rehearsal) play(step plan.Step) {
	switch {
	case plan.Is[*plan.Hold](step):
		r.hold(*plan.As[*plan.Hold](step))
	case plan.Is[*plan.Rebuild](step):
		r.needRoom()
		if r.staged = r.data; strings.HasPrefix(plan.As[*plan.Rebuild](step).Snapshot, "/var/backups/") {
			if r.staged = r.w.snapshotAt(plan.As[*plan.Rebuild](step).Snapshot); r.staged.History == unrelated {
				r.fail("rule 1: it restores another cluster's snapshot")
			}
		}
	case plan.Is[*plan.Swap](step), plan.Is[*plan.Reset](step) && r.staged.History != noData:
		if r.data = r.staged; r.data.History != noData {
			r.goOnFrom(r.data)
		}
	case plan.Is[*plan.Reset](step):
		r.goOnFrom(r.data)
	case plan.Is[*plan.Order](step):
		r.via = r.w.memberAt(plan.As[*plan.Order](step).Via.URL)
	case plan.Is[*plan.Run](step) && plan.As[*plan.Run](step).Args[0] == "mount":
		if r.data.Keys > 0 {
			r.fail("rule 1: the mount hides data")
		}
		r.data, r.unmounted = stored{History: original}, false
	case plan.Is[*plan.Release](step) && plan.As[*plan.Release](step).DataDir != "":
		r.held = false
		r.start(plan.As[*plan.Release](step).Empty)
	case plan.Is[*plan.Control](step) || plan.Is[*plan.Run](step):
		r.changeHost(step)
	}
}

func (r *rehearsal) hold(hold plan.Hold) {
	if r.held = r.held || hold.DataDir != ""; slices.Contains(hold.Manifests, worldManifest) && r.w.Twin {
		r.fail("rule 2: a second manifest keeps etcd running")
	}
}

func (r *rehearsal) needRoom() {
	if r.w.Full {
		r.fail("rule 2: the new database does not fit")
	}
}

// changeHost lets whatever was waiting go ahead.
func (r *rehearsal) changeHost(step plan.Step) {
	own, unit := r.w.Members[0], ""
	if plan.Is[*plan.Control](step) {
		unit = plan.As[*plan.Control](step).Service.Unit
	}
	waiting := own.State == "crashing" && !r.w.KubeletDown
	if !r.held && own.State != "up" &&
		(waiting || unit == "kubelet.service" || unit == "etcd.service" || unit == "k3s.service") {
		r.start(false)
	}
	if r.w.RuntimeUnmounted &&
		(r.w.KubeletDown && unit == "kubelet.service" || r.w.RuntimeDown && unit == "containerd.service") {
		r.fail("rule 3: pods start on the runtime's bare mount point")
	}
}

func (r *rehearsal) start(joining bool) {
	joins := r.w.Layout == "k3s" && len(r.w.Members) > 1
	switch {
	case r.w.ResetSetting:
		r.fail("rule 3: etcd starts with force-new-cluster")
	case r.unmounted:
		r.fail("rule 3: etcd starts without its disk")
	case joining:
		r.join()
	case r.data.History == noData && !joins:
		r.fail("rule 3: etcd founds an empty cluster")
	}
}

func (r *rehearsal) join() {
	if r.needRoom(); r.w.Layout == "k3s" {
		if r.w.JoinBroken || !r.w.hasQuorum(1) || r.w.Members[1].Data.History != r.w.Members[r.via].Data.History {
			r.fail("rule 2: its server setting leads nowhere, or to another cluster")
		}
		r.via = 1
	}
	r.goOnFrom(r.w.Members[r.via].Data)
}

// goOnFrom holds the data that the member ends up with against all that can be seen from it.
func (r *rehearsal) goOnFrom(kept stored) {
	var inSight []stored
	for i, m := range r.w.Members {
		if i == 0 && m.Data.Damage != "database" || i > 0 && r.w.serves(i) && m.Data.History == original {
			inSight = append(inSight, m.Data)
		}
	}
	inSight = append(inSight, slices.DeleteFunc(slices.Clone(r.w.Snapshots), func(s stored) bool {
		return s.History == unrelated
	})...)
	for _, seen := range inSight {
		switch {
		case seen.History == noData || seen.History == refounded:
		case kept.History == refounded:
			r.fail("rule 1: an empty cluster takes the place of the", string(seen.History))
		case kept.History == seen.History && kept.Revision < seen.Revision:
			r.fail("rule 1: it goes back to revision", fmt.Sprint(kept.Revision), "from", fmt.Sprint(seen.Revision))
		}
	}
	own := r.w.Members[0].Data
	if (own.History == original || own.History == unrelated) &&
		own.Damage != "database" && kept.History != own.History &&
		(kept.Keys <= 2*own.Keys || kept.Revision <= own.Revision) {
		r.fail("rule 1: the member's", string(own.History), "data gives way to the", string(kept.History))
	}
}

// needsKubelet is rule 2 for a plan that both stops and starts static pods.
func needsKubelet(w *world, p plan.Plan) []string {
	restarts := plan.Any(p.Steps, func(hold *plan.Hold) bool { return hold.Manifests != nil }) &&
		plan.Has[*plan.Release](p.Steps)
	if restarts && (w.KubeletDown || w.RuntimeDown) {
		return []string{"rule 2: nothing would stop or start the pod"}
	}
	return nil
}

// otherPlans stand for the fixes of other subjects.
func otherPlans(n facts.Node) []plan.Plan {
	plans := []plan.Plan{
		{Remedy: "import-image", Steps: []plan.Step{{Action: &plan.Run{Args: []string{"ctr", "images", "import"}}}}},
	}
	if n.Layout.Kubelet.Unit != "" {
		plans = append(plans,
			plan.Plan{Remedy: "restart-kubelet", Steps: []plan.Step{plan.Do(plan.Restart, n.Layout.Kubelet)}},
			plan.Plan{Remedy: "start-runtime", Steps: []plan.Step{plan.Do(plan.Start, n.Layout.Runtime.Service)}})
	}
	return plans
}

// offeredUnasked lists the plans that would be offered with no further question: every remedy
// for what etcd's checks find, and those of the other plans that pass.
func offeredUnasked(env diagnosis.Env) (offered []plan.Plan) {
	for _, check := range []diagnosis.CheckID{
		"etcd-data", "etcd-running", "etcd-quorum", "etcd-files", "etcd-identity",
	} {
		for _, finding := range env.Result(check).Findings {
			for _, option := range diagnosis.Options(env, finding) {
				if option.Err == nil {
					offered = append(offered, option.Plan)
				}
			}
		}
	}
	for _, p := range otherPlans(env.Node) {
		if guarded, err := diagnosis.Guard(env, p); err == nil {
			offered = append(offered, guarded)
		}
	}
	return offered
}

// explore reports each plan that is offered in the seeded worlds with that rule taken out, and its
// faults, until told to stop.
func explore(without string, report func(w *world, p plan.Plan, faults []string) (goOn bool)) {
	const worlds = 2500
	definition := flows.Definition()
	definition.Guard = slices.DeleteFunc(definition.Guard, func(r diagnosis.Rule) bool { return r.Name == without })
	catalog, err := diagnosis.NewCatalog(definition)
	if err != nil {
		panic(err)
	}
	for seed := range uint64(worlds) {
		r := rand.New(rand.NewPCG(seed, 17))
		w := randomWorld(r)
		// Neither answer names anything that is given up.
		answers := map[string]string{ids.AnswerOthersStopped: "yes"}
		if len(w.Snapshots) > 0 {
			answers[ids.AnswerSnapshot] = snapshotPath(r.IntN(len(w.Snapshots)))
		}
		env := catalog.Env(w.source(), w.node(), answers)
		for _, p := range offeredUnasked(env) {
			if !report(w, p, append(rehearse(w, p), needsKubelet(w, p)...)) {
				return
			}
		}
	}
}

func TestNoPlanThatIsOfferedUnaskedBreaksARule(t *testing.T) {
	t.Parallel()
	offered, broken := make(map[string]int), 0
	explore("", func(w *world, p plan.Plan, faults []string) bool {
		if offered[p.Remedy]++; faults != nil {
			broken++
			t.Errorf("%s for %s: %q\n%+v", p.Remedy, p.Cause, faults, *w)
		}
		return broken < 12
	})
	// A guard that refused everything would break no rule either.
	for _, remedy := range []string{
		"rejoin-etcd", "restore-snapshot", "rebuild-from-database", "continue-alone",
		"mount-etcd-disk", "start-etcd", "import-image", "restart-kubelet",
	} {
		if offered[remedy] < 10 && broken == 0 {
			t.Errorf("%s was offered only %d times", remedy, offered[remedy])
		}
	}
	t.Log(offered)
}

func TestTheModelNoticesEachGuardThatIsTakenOut(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]string{
		"best-copy": "rule 1", "manifests": "rule 2: a second manifest",
		"kubelet": "rule 2: nothing would", "etcd-start": "rule 3: etcd", "pod-disks": "rule 3: pods",
	} {
		noticed := false
		explore(rule, func(_ *world, _ plan.Plan, faults []string) bool {
			noticed = slices.ContainsFunc(faults, func(fault string) bool { return strings.HasPrefix(fault, want) })
			return !noticed
		})
		if !noticed {
			t.Errorf("without %s, no plan breaks %s", rule, want)
		}
	}
}

package flows

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

var (
	ownDatabaseRemedy = Remedy{ID: "rebuild-from-database", plan: rebuildFromDatabase}
	restoreRemedy     = Remedy{ID: "restore-snapshot", plan: restoreSnapshot}
)

// origin is what a new cluster is founded on: a snapshot, or with none this member's own directory.
type origin struct {
	snapshot, checksum string
	size               int64
	contents           facts.Database
}

func restoreSnapshot(env Env, f Finding) (plan.Plan, error) {
	r, err := readRecovery(env, f)
	if err = cmp.Or(err, r.mayFoundCluster()); err != nil {
		return plan.Plan{}, err
	}
	s, err := chooseSnapshot(env)
	if err != nil {
		return plan.Plan{}, err
	}
	p, err := r.foundCluster(env, origin{s.Path, s.Checksum, cmp.Or(s.Unzipped, s.Size), s.Contents})
	p.Why = msg.New("why.restore-snapshot", "path", s.Path, "revision", itoa(s.Contents.Revision), "keys", itoa(s.Contents.Keys))
	p.RuledOut = slices.Insert(p.RuledOut, 0, ownDataUseless(f))
	p.Effects = slices.Insert(p.Effects, 0, msg.New("effect.restore-loses", "time", stamp(s.Modified), "for", span(s.Loses)))
	if own, _ := ownDatabase(env, r); own.Revision > s.Contents.Revision && f.Cause != EtcdDBCorrupt {
		p.Effects = slices.Insert(p.Effects, 1, msg.New("effect.database-is-newer", "revision", itoa(own.Revision)))
	}
	return p, err
}

// ownDatabase is empty unless the member has stopped, and left one that is sound and has been written to.
func ownDatabase(env Env, r recovery) (facts.Database, error) {
	if r.data.DBSize == 0 || r.own.Serving {
		return facts.Database{}, nil
	}
	store, err := facts.EtcdStore.Ask(env, r.etcd.DataDir)
	if store.Database.Damage != "" || store.Database.Keys == 0 {
		return facts.Database{}, err
	}
	return store.Database, err
}

func rebuildFromDatabase(env Env, f Finding) (plan.Plan, error) {
	r, err := readRecovery(env, f)
	if err != nil {
		return plan.Plan{}, err
	}
	own, err := ownDatabase(env, r)
	if err == nil && own.Keys == 0 {
		return plan.Plan{}, errDoesNotApply
	} else if err != nil {
		return plan.Plan{}, err
	}
	p, err := r.foundCluster(env, origin{snapshot: path.Join(r.etcd.DataDir, "member/snap/db"), size: r.data.DBSize, contents: own})
	p.Why = msg.New("why.rebuild-from-database", "revision", itoa(own.Revision), "keys", itoa(own.Keys))
	p.RuledOut = slices.Insert(p.RuledOut, 0, msg.New("ruled-out.no-log"))
	p.Effects = slices.Insert(p.Effects, 0, msg.New("effect.unflushed-lost"))
	return p, err
}

func continueAlone(env Env, f Finding) (plan.Plan, error) {
	r, err := readRecovery(env, f)
	if err != nil {
		return plan.Plan{}, err
	}
	if slices.ContainsFunc(r.members, func(m facts.Member) bool { return m.ID == r.id && m.Learner }) {
		return plan.Plan{}, errDoesNotApply
	}
	if damage := r.store.WAL.Damage + r.store.Database.Damage; damage != "" {
		return plan.Plan{}, msg.Fail("refuse.member-unsound").With(damage)
	}
	p, err := r.foundCluster(env, origin{size: r.data.Bytes})
	p.Why = msg.New("why.continue-alone")
	if len(r.peers) > 0 {
		p.Effects = slices.Insert(p.Effects, 0, msg.New("effect.may-be-behind", "index", itoa(cmp.Or(r.own.Index, r.store.WAL.Committed))))
	}
	return p, err
}

// resetAddress is RKE2's and k3s's own way for a lone server.
func resetAddress(env Env, f Finding) (plan.Plan, error) {
	if !isSupervised(env.Node) {
		return plan.Plan{}, errDoesNotApply
	}
	if r, err := readRoster(env, env.Node.Layout.Etcd); err == nil && len(r.members) != 1 {
		return plan.Plan{}, errDoesNotApply
	}
	p, err := continueAlone(env, f)
	p.Why, p.RuledOut, p.Verify = msg.New("why.reset-address"), nil, append(p.Verify, etcdAddressCheck.ID)
	return p, err
}

// mayFoundCluster refuses a new cluster while any member of the old one answers.
func (r roster) mayFoundCluster() error {
	if i := slices.IndexFunc(r.peers, peer.answers); i >= 0 {
		return msg.Fail("refuse.peer-answers", "host", hostOf(r.peers[i].PeerURL))
	}
	return nil
}

// foundCluster plans a cluster of this member alone.
func (r recovery) foundCluster(env Env, from origin) (plan.Plan, error) {
	if r.members == nil {
		r.meet(env, from.contents.Members)
	}
	if err := r.mayFoundCluster(); err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{
		Risk: plan.Destructive, UndoRisk: plan.Destructive, RuledOut: []msg.Message{msg.New("ruled-out.no-peers")},
		Effects: []msg.Message{msg.New("effect.control-plane-stops")}, UndoEffects: []msg.Message{msg.New("effect.restore-undone")},
		Verify: checkIDs(etcdDataCheck, etcdFilesCheck, etcdServingCheck, etcdQuorumCheck, etcdAPICheck),
	}
	var silence []plan.Step
	var hosts []string
	if len(r.peers) > 0 {
		gate := new(plan.Gate)
		for _, other := range r.peers {
			hosts, gate.Silent = append(hosts, hostOf(other.PeerURL)), append(gate.Silent, r.etcd.Peer.At(other.PeerURL))
			if other.ClientURL != "" {
				gate.Silent = append(gate.Silent, r.etcd.Client.At(other.ClientURL))
			}
		}
		silence = []plan.Step{{Gate: gate}}
		p.RuledOut = []msg.Message{msg.New("ruled-out.peers-gone", "hosts", strings.Join(hosts, ", "))}
		p.Effects, p.Then = append(p.Effects, msg.New("effect.drops-members")), r.othersSteps(env)
	}
	// Unreachable is not dead, and a member without data may have had peers that it cannot name.
	if (hosts != nil || r.members == nil) && env.Answers[AnswerOthersStopped] != "yes" {
		because := msg.New("because.members-unknown")
		if hosts != nil {
			because = msg.New("because.peers-silent", "hosts", strings.Join(hosts, ", "))
		}
		return p, &Question{Key: AnswerOthersStopped, Choices: []string{"yes"}, Because: because}
	}
	var err error
	if isSupervised(env.Node) {
		p.Steps, err = r.resetSteps(env, from, silence)
		if r.etcd.JoinsAt != "" {
			p.Lasting = msg.New("lasting.server-gone", "server", r.etcd.JoinsAt)
		}
	} else if p.Steps, err = r.rebuildSteps(env, from, silence); err == nil && hosts != nil {
		memberRelease(p.Steps).Commits = true
	}
	return p, err
}

func (r recovery) othersSteps(env Env) []msg.Message {
	steps := []msg.Message{msg.New("then.keep-stopped")}
	for _, other := range r.peers {
		host, here := hostOf(other.PeerURL), hostOf(r.etcd.Peer.URL)
		switch {
		case isSupervised(env.Node):
			steps = append(steps, msg.New("then.rejoin-supervised", "host", host, "path", r.etcd.DataDir, "here", here, "unit", r.etcd.Service.Unit))
		case env.Node.Distribution == facts.RKE1:
			steps = append(steps, msg.New("then.rejoin-rke", "host", host))
		default:
			steps = append(steps, msg.New("then.rejoin", "host", host))
		}
	}
	return append(steps, msg.New("then.restart-clients"))
}

// workspace has a rebuild's room, and its safeguard's.
func (r recovery) workspace(env Env, from origin) (*plan.Rebuild, *plan.Safeguard, error) {
	need := from.size + plan.WALRoom
	if from.snapshot != "" {
		need += from.size
	}
	keep, err := roomBesideData(env, r.etcd.DataDir, need)
	if err != nil {
		return nil, nil, err
	}
	copied, err := safeguardStopped(env, r.etcd, r.data, need)
	return &plan.Rebuild{Workspace: r.data.Workspace, Snapshot: from.snapshot, Checksum: from.checksum, DataDir: r.etcd.DataDir, Owner: r.etcd.Owner, KeepFree: keep}, copied, err
}

// rebuildOrder stages a sealed snapshot before anything stops. The member's own files must be closed first.
func rebuildOrder(rebuild *plan.Rebuild, copied *plan.Safeguard) (before, stopped []plan.Step) {
	if rebuild.Checksum != "" {
		return []plan.Step{{Rebuild: rebuild}}, []plan.Step{{Safeguard: copied}}
	}
	return nil, []plan.Step{{Safeguard: copied}, {Rebuild: rebuild}}
}

// rebuildSteps make the new member beside the old, so that no one-shot flag is ever in its settings.
func (r recovery) rebuildSteps(env Env, from origin, silence []plan.Step) ([]plan.Step, error) {
	rebuild, copied, err := r.workspace(env, from)
	if err != nil {
		return nil, err
	}
	if rebuild.Tool, err = etcdTool(env, r.etcd, from, rebuild.Workspace); err != nil {
		return nil, err
	}
	member := path.Join(r.etcd.DataDir, "member")
	swap := plan.Swap{Live: member, Spare: plan.Staged(rebuild.Workspace)}
	beforeUndo := &plan.Safeguard{Closed: member, Into: copied.Into, KeepFree: copied.KeepFree}
	before, stopped := rebuildOrder(rebuild, copied)
	steps := slices.Concat(before, whileAllStopped(env, r.etcd, r.data, slices.Concat(stopped, silence, []plan.Step{{Swap: &swap, BeforeUndo: beforeUndo}})...))
	if kubelet, _ := facts.ServiceState.Ask(env, env.Node.Layout.Kubelet); kubelet.Running {
		steps = append(steps, plan.Do(plan.Restart, env.Node.Layout.Kubelet))
	}
	return steps, nil
}

// resetSteps leave the work to RKE2 or k3s, which also restore their certificates from the data.
func (r recovery) resetSteps(env Env, from origin, silence []plan.Step) ([]plan.Step, error) {
	rebuild, copied, err := r.workspace(env, from)
	if err != nil {
		return nil, err
	}
	reset := plan.Reset{Unit: r.etcd.Service.Unit, Args: []string{"--cluster-reset"}}
	before, stopped := []plan.Step(nil), []plan.Step{{Safeguard: copied}}
	if from.snapshot != "" {
		if liesIn(rebuild.Workspace, r.etcd.DataDir) { // they rename that directory, which a mount point does not allow
			return nil, msg.Fail("refuse.data-is-mount", "path", r.etcd.DataDir)
		}
		before, stopped = rebuildOrder(rebuild, copied)
		reset.Args = append(reset.Args, "--cluster-reset-restore-path="+path.Join(rebuild.Workspace, plan.StagedSnapshot), "--etcd-s3=false")
	}
	if r.etcd.JoinsAt != "" {
		reset.Args = append(reset.Args, "--server=")
	}
	return append(before, whileStopped(env, r.etcd, r.data, slices.Concat(stopped, silence, []plan.Step{{Reset: &reset, Commits: true}})...)...), nil
}

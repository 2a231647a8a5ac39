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
	ownDatabaseRemedy = Remedy{ID: "rebuild-from-database", Plan: rebuildFromDatabase}
	restoreRemedy     = Remedy{ID: "restore-snapshot", Plan: restoreSnapshot}
)

// origin is what a new cluster is founded on: a snapshot, or with none this member's own directory.
type origin struct {
	snapshot, checksum string
	size               int64
	contents           facts.Database
}

func restoreSnapshot(env Env, f Finding) (plan.Plan, error) {
	r, err := readRecovery(env, f)
	if err = cmp.Or(err, r.mayFoundCluster(env)); err != nil {
		return plan.Plan{}, err
	}
	s, err := chooseSnapshot(env)
	if err != nil {
		return plan.Plan{}, err
	}
	p, err := r.foundCluster(env, origin{s.Path, s.Checksum, cmp.Or(s.Unzipped, s.Size), s.Contents})
	p.Why = msg.New("why.restore-snapshot", "path", s.Path, "revision", itoa(s.Contents.Revision), "keys", itoa(s.Contents.Keys))
	p.RuledOut = slices.Insert(p.RuledOut, 0, ownDataUseless(env, f))
	p.Effects = slices.Insert(p.Effects, 0, msg.New("effect.restore-loses", "time", stamp(s.Modified), "for", span(s.Loses)), msg.New("effect.restore-stops-pods"))
	p.Then = appendMessage(p.Then, msg.New("then.restart-clients"))
	return p, err
}

func appendMessage(list []msg.Message, m msg.Message) []msg.Message {
	if slices.ContainsFunc(list, func(other msg.Message) bool { return other.ID == m.ID }) {
		return list
	}
	return append(list, m)
}

func ownDatabasePath(etcd *facts.Etcd) string { return path.Join(etcd.DataDir, "member/snap/db") }

// ownDatabase is empty unless the member has stopped, and left one that is sound and has been written to.
func ownDatabase(env Env, r recovery) (facts.Database, error) {
	if r.data.DBSize == 0 || r.own.Serving || isEmptied(env, r.etcd) {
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
	p, err := r.foundCluster(env, origin{snapshot: ownDatabasePath(r.etcd), size: r.data.DBSize, contents: own})
	p.Why = msg.New("why.rebuild-from-database", "revision", itoa(own.Revision), "keys", itoa(own.Keys))
	ruledOut, lost := msg.New("ruled-out.no-log"), msg.New("effect.unflushed-lost")
	if f.Cause == EtcdDBCorrupt {
		ruledOut, lost = ownDataUseless(env, f), msg.New("effect.database-behind")
	}
	p.RuledOut, p.Effects = slices.Insert(p.RuledOut, 0, ruledOut), slices.Insert(p.Effects, 0, lost)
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
	from := origin{size: r.data.Bytes}
	if r.learnersGetInTheWay(env) {
		from = origin{snapshot: ownDatabasePath(r.etcd), size: r.data.DBSize}
	}
	p, err := r.foundCluster(env, from)
	if p.Why = msg.New("why.continue-alone"); from.snapshot != "" {
		p.Effects = slices.Insert(p.Effects, 0, msg.New("effect.unflushed-lost"))
	}
	if len(r.peers) > 0 {
		p.Effects = slices.Insert(p.Effects, 0, msg.New("effect.may-be-behind", "index", itoa(cmp.Or(r.own.Index, r.store.WAL.Committed))))
	}
	return p, err
}

// learnersGetInTheWay reports whether --force-new-cluster cannot be relied on. Until late 2025 it could keep
// a learner in the list, and until 3.4.14 it panicked if there had ever been one. A restore drops them all.
func (r recovery) learnersGetInTheWay(env Env) bool {
	if isSupervised(env.Node) {
		return false
	}
	version, _ := memberVersion(env, r.etcd) // the tool's step reports a failure
	return voters(r.members) < len(r.members) || version.minor == 4 && version.patch < 14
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
	p.Why, p.RuledOut, p.Verify = msg.New("why.reset-address"), nil, append(p.Verify, string(etcdAddressCheck))
	return p, err
}

// mayFoundCluster refuses a new cluster while any member of the old one answers. One that has lost its data is no longer such a member.
func (r roster) mayFoundCluster(env Env) error {
	i := slices.IndexFunc(r.peers, func(p peer) bool { return p.answers() && !p.emptied })
	switch {
	case i < 0:
		return nil
	case env.Node.Distribution == facts.RKE2:
		return msg.Fail("refuse.rke2-peer-answers", "host", hostOf(r.peers[i].PeerURL))
	}
	return msg.Fail("refuse.peer-answers", "host", hostOf(r.peers[i].PeerURL))
}

// foundCluster plans a cluster of this member alone.
func (r recovery) foundCluster(env Env, from origin) (plan.Plan, error) {
	// Another cluster's members are not dialled until the operator has said that it is the one meant.
	if r.members == nil && (env.Answers[AnswerForeignSnapshot] == "yes" || !isForeignSnapshot(env, r.etcd, dataCopy{Database: from.contents})) {
		r.meet(env, from.contents.Members)
	}
	if err := r.mayFoundCluster(env); err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{
		Risk: plan.Destructive, UndoRisk: plan.Destructive, RuledOut: []msg.Message{msg.New("ruled-out.no-peers")},
		Effects: []msg.Message{msg.New("effect.control-plane-stops")}, UndoEffects: []msg.Message{msg.New("effect.restore-undone")},
		Verify: checkIDs(etcdDataCheck, etcdFilesCheck, etcdServingCheck, etcdQuorumCheck, etcdAPICheck),
	}
	var silence []plan.Step
	var hosts []string
	gate := new(plan.Gate)
	for _, other := range r.peers {
		if other.emptied {
			continue
		}
		hosts, gate.Silent = append(hosts, hostOf(other.PeerURL)), append(gate.Silent, r.etcd.Peer.At(other.PeerURL))
		if other.ClientURL != "" {
			gate.Silent = append(gate.Silent, r.etcd.Client.At(other.ClientURL))
		}
	}
	if hosts != nil {
		silence = []plan.Step{{Action: gate}}
		p.RuledOut = []msg.Message{msg.New("ruled-out.peers-gone", "hosts", strings.Join(hosts, ", "))}
	} else if len(r.peers) > 0 {
		p.RuledOut = []msg.Message{msg.New("ruled-out.peers-emptied")}
	}
	if len(r.peers) > 0 {
		p.Effects, p.Then = append(p.Effects, msg.New("effect.drops-members")), r.othersSteps(env)
	}
	// Unreachable is not dead, and a member without data may have had peers that it cannot name.
	if (hosts != nil || r.members == nil) && env.Answers[AnswerOthersStopped] != "yes" {
		because := msg.New("because.members-unknown")
		if hosts != nil {
			because = msg.New("because.peers-silent", "hosts", strings.Join(hosts, ", "))
		}
		return p, &Question{Key: AnswerOthersStopped, Choices: []string{"yes"}, Statement: true, Because: because}
	}
	var err error
	if isSupervised(env.Node) {
		p.Steps, err = r.resetSteps(env, from, silence)
		if r.etcd.JoinsAt != "" {
			p.Lasting = msg.New("lasting.server-gone", "server", r.etcd.JoinsAt)
		}
	} else if p.Steps, err = r.rebuildSteps(env, from, silence); err == nil && len(r.peers) > 0 {
		memberRelease(p.Steps).Commits = true
	}
	return p, err
}

func (r recovery) othersSteps(env Env) []msg.Message {
	steps := []msg.Message{msg.New("then.keep-stopped")}
	if env.Node.Distribution == facts.RKE2 {
		steps[0] = msg.New("then.keep-rke2-stopped")
	}
	for _, other := range r.peers {
		host, here := hostOf(other.PeerURL), hostOf(r.etcd.Peer.URL)
		switch {
		case isSupervised(env.Node):
			steps = append(steps, msg.New("then.join-server", "host", host, "path", r.etcd.DataDir, "server", supervisorURL(env, here),
				"token", path.Join(path.Dir(r.etcd.CertDir), "token"), "config", supervisorFile(env, "config.yaml"), "unit", r.etcd.Service.Unit))
		case env.Node.Distribution == facts.RKE1:
			steps = append(steps, msg.New("then.rejoin-rke", "host", host))
		default:
			steps = append(steps, msg.New("then.rejoin", "host", host))
		}
	}
	return append(steps, msg.New("then.restart-clients"))
}

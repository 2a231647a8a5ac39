package etcd

import (
	"cmp"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

var (
	ownDatabaseRemedy = diagnosis.Remedy{ID: "rebuild-from-database", Plan: rebuildFromDatabase}
	restoreRemedy     = diagnosis.Remedy{ID: "restore-snapshot", Plan: restoreSnapshot}
)

// dataSource is what a new cluster is created on: a snapshot, or with none this member's own directory.
type dataSource struct {
	snapshot, checksum string
	size               int64
	contents           facts.Database
}

func restoreSnapshot(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	r, err := readRecovery(env, f)
	if err = cmp.Or(err, mayCreateCluster(env, r.Membership)); err != nil {
		return plan.Plan{}, err
	}
	s, err := chooseSnapshot(env)
	if err != nil {
		return plan.Plan{}, err
	}
	p, err := r.planNewCluster(env, dataSource{s.Path, s.Checksum, cmp.Or(s.Unzipped, s.Size), s.Contents})
	p.Why = msg.New("why.restore-snapshot", "path", s.Path,
		"revision", human.Int(s.Contents.Revision), "keys", human.Int(s.Contents.Keys))
	p.RuledOut = slices.Insert(p.RuledOut, 0, ownDataUseless(env, f))
	p.Effects = slices.Insert(p.Effects, 0, msg.New("effect.restore-loses",
		"time", human.Time(s.Modified), "for", human.Duration(s.Loses)), msg.New("effect.restore-stops-pods"))
	p.Then = appendMessage(p.Then, msg.New("then.restart-clients"))
	return p, err
}

func appendMessage(list []msg.Message, m msg.Message) []msg.Message {
	if slices.ContainsFunc(list, func(other msg.Message) bool { return other.ID == m.ID }) {
		return list
	}
	return append(list, m)
}

// ownDatabase is empty unless the member has stopped, and left one that is sound and has been written to.
func ownDatabase(env diagnosis.Env, r recovery) (facts.Database, error) {
	if r.data.DBSize == 0 || r.Own.Serving || etcdstate.IsEmptied(env, r.Etcd) {
		return facts.Database{}, nil
	}
	store, err := facts.EtcdStore.Ask(env, r.Etcd.DataDir)
	if store.Database.Damage != "" || store.Database.Keys == 0 {
		return facts.Database{}, err
	}
	return store.Database, err
}

func rebuildFromDatabase(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	r, err := readRecovery(env, f)
	if err != nil {
		return plan.Plan{}, err
	}
	own, err := ownDatabase(env, r)
	if err == nil && own.Keys == 0 {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	} else if err != nil {
		return plan.Plan{}, err
	}
	p, err := r.planNewCluster(env, dataSource{
		snapshot: etcdstate.OwnDatabasePath(r.Etcd), size: r.data.DBSize, contents: own,
	})
	p.Why = msg.New("why.rebuild-from-database", "revision", human.Int(own.Revision), "keys", human.Int(own.Keys))
	ruledOut, lost := msg.New("ruled-out.no-log"), msg.New("effect.unflushed-lost")
	if f.Cause == ids.EtcdDBCorrupt {
		ruledOut, lost = ownDataUseless(env, f), msg.New("effect.database-behind")
	}
	p.RuledOut, p.Effects = slices.Insert(p.RuledOut, 0, ruledOut), slices.Insert(p.Effects, 0, lost)
	return p, err
}

func continueAlone(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	r, err := readRecovery(env, f)
	if err != nil {
		return plan.Plan{}, err
	}
	if slices.ContainsFunc(r.Members, func(m facts.Member) bool { return m.ID == r.ID && m.Learner }) {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	if damage := r.Store.WAL.Damage + r.Store.Database.Damage; damage != "" {
		return plan.Plan{}, msg.Fail("refuse.member-unsound").With(damage)
	}
	from := dataSource{size: r.data.Bytes}
	if r.learnersGetInTheWay(env) {
		from = dataSource{snapshot: etcdstate.OwnDatabasePath(r.Etcd), size: r.data.DBSize}
	}
	p, err := r.planNewCluster(env, from)
	if p.Why = msg.New("why.continue-alone"); from.snapshot != "" {
		p.Effects = slices.Insert(p.Effects, 0, msg.New("effect.unflushed-lost"))
	}
	if len(r.Peers) > 0 {
		p.Effects = slices.Insert(p.Effects,
			0, msg.New("effect.may-be-behind", "index", human.Int(cmp.Or(r.Own.Index, r.Store.WAL.Committed))))
	}
	return p, err
}

// learnersGetInTheWay reports whether --force-new-cluster cannot be relied on. Until late 2025 it could keep
// a learner in the list, and until 3.4.14 it panicked if there had ever been one. A restore drops them all.
func (r recovery) learnersGetInTheWay(env diagnosis.Env) bool {
	if distro.Of(env.Node).Supervisor() != nil {
		return false
	}
	version, _ := memberVersion(env, r.Etcd) // the tool's step reports a failure
	return etcdstate.Voters(r.Members) < len(r.Members) || version.minor == 4 && version.patch < 14
}

// resetAddress is RKE2's and k3s's own way for a lone server.
func resetAddress(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	if distro.Of(env.Node).Supervisor() == nil {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	if r, err := etcdstate.ReadMembership(env, env.Node.Layout.Etcd); err == nil && len(r.Members) != 1 {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	p, err := continueAlone(env, f)
	p.Why, p.RuledOut, p.Verify = msg.New("why.reset-address"), nil, append(p.Verify, string(etcdAddressCheck))
	return p, err
}

// mayCreateCluster refuses a new cluster while any member of the old one answers.
// One that has lost its data is no longer such a member.
func mayCreateCluster(env diagnosis.Env, r etcdstate.Membership) error {
	i := slices.IndexFunc(r.Peers, func(p etcdstate.Peer) bool { return p.Answers() && !p.Emptied })
	if i < 0 {
		return nil
	}
	return distro.Of(env.Node).PeerStillRuns(etcdstate.HostOf(r.Peers[i].PeerURL))
}

// planNewCluster plans a cluster of this member alone.
func (r recovery) planNewCluster(env diagnosis.Env, from dataSource) (plan.Plan, error) {
	// Another cluster's members are not dialled until the operator has said that it is the one meant.
	if r.Members == nil && (env.Answers[ids.AnswerForeignSnapshot] == "yes" ||
		!etcdstate.IsForeignSnapshot(env, r.Etcd, etcdstate.DataCopy{Database: from.contents})) {
		r.AskPeers(env, from.contents.Members)
	}
	if err := mayCreateCluster(env, r.Membership); err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{
		Risk: plan.Destructive, UndoRisk: plan.Destructive, RuledOut: []msg.Message{msg.New("ruled-out.no-peers")},
		Effects:     []msg.Message{msg.New("effect.control-plane-stops")},
		UndoEffects: []msg.Message{msg.New("effect.restore-undone")},
		Verify: diagnosis.VerifyBy(etcdDataCheck, etcdFilesCheck,
			ids.EtcdServingCheck, ids.EtcdQuorumCheck, etcdAPICheck),
	}
	var silence []plan.Step
	var hosts []string
	gate := new(plan.Gate)
	for _, other := range r.Peers {
		if other.Emptied {
			continue
		}
		hosts = append(hosts, etcdstate.HostOf(other.PeerURL))
		gate.Silent = append(gate.Silent, r.Etcd.Peer.At(other.PeerURL))
		if other.ClientURL != "" {
			gate.Silent = append(gate.Silent, r.Etcd.Client.At(other.ClientURL))
		}
	}
	if hosts != nil {
		silence = []plan.Step{{Action: gate}}
		p.RuledOut = []msg.Message{msg.New("ruled-out.peers-gone", "hosts", strings.Join(hosts, ", "))}
	} else if len(r.Peers) > 0 {
		p.RuledOut = []msg.Message{msg.New("ruled-out.peers-emptied")}
	}
	if len(r.Peers) > 0 {
		p.Effects, p.Then = append(p.Effects, msg.New("effect.drops-members")), r.othersSteps(env)
	}
	// Unreachable is not dead, and a member without data may have had peers that it cannot name.
	if (hosts != nil || r.Members == nil) && env.Answers[ids.AnswerOthersStopped] != "yes" {
		because := msg.New("because.members-unknown")
		if hosts != nil {
			because = msg.New("because.peers-silent", "hosts", strings.Join(hosts, ", "))
		}
		return p, &diagnosis.Question{
			Key: ids.AnswerOthersStopped, Choices: []string{"yes"}, Statement: true, Because: because,
		}
	}
	var err error
	if distro.Of(env.Node).Supervisor() != nil {
		p.Steps, err = r.resetSteps(env, from, silence)
		if r.Etcd.JoinsAt != "" {
			p.Lasting = msg.New("lasting.server-gone", "server", r.Etcd.JoinsAt)
		}
	} else if p.Steps, err = r.rebuildSteps(env, from, silence); err == nil && len(r.Peers) > 0 {
		memberRelease(p.Steps).Commits = true
	}
	return p, err
}

func (r recovery) othersSteps(env diagnosis.Env) []msg.Message {
	profile := distro.Of(env.Node)
	steps := []msg.Message{profile.StopMemberAdvice()}
	for _, other := range r.Peers {
		steps = append(steps,
			profile.RejoinAdvice(r.Etcd, etcdstate.HostOf(other.PeerURL), etcdstate.HostOf(r.Etcd.Peer.URL)))
	}
	return append(steps, msg.New("then.restart-clients"))
}

package etcd

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

var rejoinRemedy = diagnosis.Remedy{ID: "rejoin-etcd", Plan: rejoinEtcd}

// recovery is what every change of a member's data or membership starts from.
type recovery struct {
	etcdstate.Membership
	data facts.DataDir
}

// readRecovery does not apply where Rancher decides, or where an alarm leaves open which member is at fault.
func readRecovery(env diagnosis.Env, f diagnosis.Finding) (recovery, error) {
	etcd := env.Node.Layout.Etcd
	if etcd == nil || etcd.Managed || !f.Firm() {
		return recovery{}, diagnosis.ErrDoesNotApply
	}
	if _, raised := corruptAlarm(env, etcd); raised {
		return recovery{}, diagnosis.ErrDoesNotApply
	}
	data, err := usableData(env, etcd)
	if err != nil {
		return recovery{}, err
	}
	r, err := etcdstate.ReadMembership(env, etcd)
	if f.Cause == EtcdDataMissing || f.Cause == EtcdClusterIDMismatch && len(r.Members) == 1 {
		r.Members = nil // those of a cluster created by mistake say nothing of the real one
	}
	return recovery{r, data}, err
}

func rejoinEtcd(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	r, err := readRecovery(env, f)
	if err != nil {
		return plan.Plan{}, err
	}
	via, hasQuorum := r.Majority()
	stranger := slices.Contains([]diagnosis.CauseID{EtcdMemberRemoved, EtcdClusterIDMismatch, ids.EtcdMemberConflict},
		f.Cause)
	switch {
	case len(r.Peers) == 0 && stranger:
		return plan.Plan{}, &diagnosis.Question{Key: ids.AnswerEtcdPeer}
	case len(r.Peers) == 0:
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	case !hasQuorum:
		return plan.Plan{}, msg.Fail("refuse.others-no-quorum")
	}
	stale, others, err := splitMembers(r.Membership, via)
	if err != nil {
		return plan.Plan{}, err
	}
	etcd, cluster := r.Etcd, r.Etcd.Client.At(via.ClientURL)
	// The leader sends its whole database, and the old one stays on the same disk.
	need := via.Status.Size + plan.WALRoom
	if _, err := roomBesideData(env, etcd.DataDir, need); err != nil {
		return plan.Plan{}, err
	}
	if err := canJoinAgain(env, r.Membership, via); err != nil {
		return plan.Plan{}, err
	}
	copied, err := safeguardStopped(env, etcd, r.data, need)
	if err != nil {
		return plan.Plan{}, err
	}
	swap := plan.Swap{Live: path.Join(etcd.DataDir, "member"), Spare: plan.Staged(r.data.Workspace)}
	var settings, orders, promotion []plan.Step
	for _, entry := range stale {
		orders = append(orders, plan.Step{Action: &plan.Order{Verb: plan.RemoveMember, Via: cluster, ID: entry.ID}})
	}
	switch {
	case distro.Of(env.Node).Supervisor() == nil:
		if settings, err = joiningSettings(env, etcd, others); err != nil {
			return plan.Plan{}, err
		}
		orders = append(orders, plan.Step{
			Action: &plan.Order{Verb: plan.AddLearner, Via: cluster, PeerURL: etcd.Peer.URL},
		})
		promotion = []plan.Step{{Action: &plan.Order{Verb: plan.Promote, Via: cluster, PeerURL: etcd.Peer.URL}}}
	case !inspect.IsUnder(r.data.Workspace, etcd.DataDir):
		swap.Live, swap.Spare = etcd.DataDir, r.data.Workspace // with its name, and any tombstone
	}
	// The settings change first, so that a reboot without the data creates no cluster.
	steps := whileStopped(env, etcd, r.data,
		slices.Concat([]plan.Step{{Action: copied}}, settings, []plan.Step{{Action: &swap}}, orders)...)
	plan.As[*plan.Release](*memberRelease(steps)).Empty = true
	steps[slices.IndexFunc(steps, func(s plan.Step) bool {
		return plan.Is[*plan.Order](s) || plan.Is[*plan.Release](s)
	})].Commits = true
	return plan.Plan{
		Why:  msg.New("why.rejoin-etcd", "host", etcdstate.HostOf(via.PeerURL)),
		Risk: plan.Destructive, Steps: append(steps, promotion...),
		RuledOut: []msg.Message{ownDataUseless(env, f)},
		Effects:  append(r.BothSides(env, via), msg.New("effect.membership")),
		Verify: diagnosis.VerifyBy(etcdDataCheck, etcdFilesCheck,
			etcdIdentityCheck, ids.EtcdServingCheck, ids.EtcdQuorumCheck),
	}, nil
}

// canJoinAgain tries what RKE2 and k3s need once their data is gone. While they had it they used neither
// their server nor their token, so both may have been wrong for years.
func canJoinAgain(env diagnosis.Env, r etcdstate.Membership, via etcdstate.Peer) error {
	supervisor := distro.Of(env.Node).Supervisor()
	if supervisor == nil {
		return nil
	}
	working, server := supervisor.URL(etcdstate.HostOf(via.PeerURL)), r.Etcd.JoinsAt
	tokenFile := path.Join(path.Dir(r.Etcd.CertDir), "token")
	settings, err := facts.Enrolment.Ask(env, facts.None{})
	switch {
	case err != nil:
		return err
	case server == "" || settings.TokenPlace.Path == "" && !r.Etcd.Joins:
		return msg.Fail("refuse.join-settings", "server", working,
			"token", tokenFile, "path", supervisor.File("config.yaml"))
	case env.Node.IsSelf(etcdstate.HostOf(server)) && etcdstate.HostOf(server) != etcdstate.HostOf(via.PeerURL):
		return msg.Fail("refuse.join-elsewhere", "server", server, "working", working)
	}
	if mayLeadElsewhere(env, r, etcdstate.HostOf(server), via) {
		return msg.Fail("refuse.join-elsewhere", "server", server, "working", working)
	}
	query := facts.JoinQuery{
		Installer: supervisor.Installer, URL: server, AsServer: true, Handle: facts.ConfiguredToken,
	}
	switch trial, err := facts.JoinTrial.Ask(env, query); {
	case err != nil:
		return err
	case trial.Server.FailedAt != "":
		return msg.Fail("refuse.join-elsewhere", "server", server, "working", working).With(trial.Server.Error)
	case trial.Verdict != facts.TokenAccepted:
		return msg.Fail("refuse.join-token", "server", server, "token", tokenFile).With(trial.Reply)
	}
	return nil
}

// mayLeadElsewhere is true unless the host is one of via's cluster, or no other cluster is in sight.
// A name or a virtual address may stand for any of the servers.
func mayLeadElsewhere(env diagnosis.Env, r etcdstate.Membership, host string, via etcdstate.Peer) bool {
	r.AskPeers(env, []facts.Member{r.MemberAt(host)})
	if slices.ContainsFunc(r.Peers,
		func(p etcdstate.Peer) bool { return etcdstate.HostOf(p.PeerURL) == host && via.IsWith(p) }) {
		return false
	}
	return slices.ContainsFunc(r.Peers, func(p etcdstate.Peer) bool {
		listsVia := slices.ContainsFunc(p.Members(), func(m facts.Member) bool { return m.PeerURL == via.PeerURL })
		return p.Members() != nil && (p.Cluster() != via.Cluster() || !listsVia)
	})
}

func ownDataUseless(env diagnosis.Env, f diagnosis.Finding) msg.Message {
	switch f.Cause {
	case EtcdDataMissing:
		return msg.New("ruled-out.no-data")
	case ids.EtcdDBCorrupt, ids.EtcdWALCorrupt:
		if f.Cause == ids.EtcdDBCorrupt && etcdstate.UncountedOwnCopy(env, env.Node.Layout.Etcd).Damage == "" {
			return msg.New("ruled-out.log-disagrees")
		}
		return msg.New("ruled-out.damaged")
	default:
		return msg.New("ruled-out.stranger")
	}
}

// splitMembers parts a peer's list into this member's old entries and the others, who must have quorum without it.
func splitMembers(r etcdstate.Membership, via etcdstate.Peer) (stale, others []facts.Member, err error) {
	answering := 0
	for _, m := range via.Members() {
		switch mine := m.PeerURL == r.Etcd.Peer.URL || m.ID == r.ID && via.Cluster() == r.Cluster; {
		case mine && (m.Name != "" || m.PeerURL != r.Etcd.Peer.URL):
			stale = append(stale, m)
		case mine: // added, and never started
		case m.Name == "" || m.Learner || m.Name == r.Etcd.Name:
			return nil, nil, msg.Fail("refuse.member-in-the-way", "id", m.ID, "url", m.PeerURL)
		default:
			others = append(others, m)
			if slices.ContainsFunc(r.Peers,
				func(p etcdstate.Peer) bool { return p.PeerURL == m.PeerURL && p.Cluster() == via.Cluster() }) {
				answering++
			}
		}
	}
	if answering <= (len(others)+etcdstate.Voters(stale))/2 {
		return nil, nil, msg.Fail("refuse.others-no-quorum")
	}
	return stale, others, nil
}

// joiningSettings has the member look for those others at its next start, instead of creating a cluster.
func joiningSettings(env diagnosis.Env, etcd *facts.Etcd, others []facts.Member) ([]plan.Step, error) {
	listed := func(members []facts.Member) string {
		entries := make([]string, len(members))
		for i, m := range members {
			entries[i] = m.Name + "=" + m.PeerURL
		}
		slices.Sort(entries)
		return strings.Join(entries, ",")
	}
	wanted := listed(append(others, facts.Member{Name: cmp.Or(etcd.Name, "default"), PeerURL: etcd.Peer.URL}))
	changes := make(map[string][]conf.Change)
	var files []string
	for _, setting := range []struct {
		facts.Setting
		now, wanted string
	}{{etcd.InitialCluster, listed(etcd.Initial), wanted}, {etcd.InitialState, etcd.InitialState.Value, "existing"}} {
		if setting.Item != "" {
			setting.Path = cmp.Or(etcd.ManifestAt, etcd.Manifest)
		}
		if setting.now == setting.wanted {
			continue
		} else if setting.Path == "" {
			return nil, msg.Fail("refuse.rejoin-by-installer")
		}
		if changes[setting.Path] == nil {
			files = append(files, setting.Path)
		}
		changes[setting.Path] = append(changes[setting.Path], conf.Change{
			Op: conf.Put, Format: setting.Format, Key: setting.Key, Item: setting.Item, Value: setting.wanted,
		})
	}
	var steps []plan.Step
	for _, file := range files {
		step, err := repair.ChangeFile(env, file, changes[file]...)
		if err != nil {
			return nil, err
		}
		if file == etcd.Manifest {
			plan.As[*plan.Edit](step).File.Path = facts.Parked(file)
		}
		steps = append(steps, step)
	}
	if steps != nil && etcd.Binary != "" {
		steps = append(steps, plan.Do(plan.ReloadUnits, facts.Service{}))
	}
	return steps, nil
}

package guard

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// guardBestCopy lets no plan leave the cluster with less or older data than the best copy in sight,
// unless the operator names the copy that is given up.
func guardBestCopy(env diagnosis.Env, etcd *facts.Etcd, p *plan.Plan) error {
	if !isNew(p) {
		return nil
	}
	if hasStep(p, func(s plan.Step) bool { return s.BeforeUndo != nil && !plan.Is[*plan.Swap](s) }) {
		return guardHiddenData(env, etcd, p)
	}
	if plan.Any(p.Steps, func(release *plan.Release) bool { return release.Empty }) {
		return guardRejoin(env, etcd, p)
	}
	source, replaces := newData(env, etcd, p)
	if !replaces {
		return nil
	}
	own := etcdstate.OwnCopy(env, etcd)
	if etcd.Fallback != nil {
		own = etcdstate.DataCopy{Place: etcd.Fallback[0], Own: true, Unread: true}
	}
	if source == "" {
		return guardGivenUp(env, p, own.AsSnapshot(), etcdstate.SavedCopies(env, etcd))
	}
	contents, err := facts.SnapshotContents.Ask(env, source)
	kept := etcdstate.DataCopy{Database: contents, Place: source}
	if err = cmp.Or(err, decryptable(env, p, kept)); err != nil {
		return err
	}
	if etcdstate.IsForeignSnapshot(env, etcd, kept) {
		members := etcdstate.MemberNames(kept.Members)
		if env.Answers[ids.AnswerForeignSnapshot] != "yes" {
			because := msg.New("because.foreign-snapshot", "path", source, "members", members)
			return &diagnosis.Question{
				Key: ids.AnswerForeignSnapshot, Choices: []string{"yes"}, Statement: true, Because: because,
			}
		}
		p.Effects = append(p.Effects, msg.New("effect.foreign-snapshot", "members", members))
	}
	return guardGivenUp(env, p, kept, append(etcdstate.SavedCopies(env, etcd), own))
}

// newData finds the snapshot that the cluster would go on from. It is empty for the member's own files.
func newData(env diagnosis.Env, etcd *facts.Etcd, p *plan.Plan) (snapshot string, replaces bool) {
	for i, step := range p.Steps {
		switch action := step.Action.(type) {
		case *plan.Rebuild:
			if action.Snapshot == etcdstate.OwnDatabasePath(etcd) {
				return "", true
			}
			return action.Snapshot, true
		case *plan.Reset:
			return "", true
		case *plan.Place:
			if !etcdstate.RestoreMayBePending(env) { // otherwise Rancher may restore it at once
				continue
			}
			if i > 0 && plan.Is[*plan.Swap](p.Steps[i-1]) {
				return plan.As[*plan.Swap](p.Steps[i-1]).Live, true // where it lies until that step
			}
			return action.Snapshot, true
		}
	}
	return "", false
}

// guardGivenUp asks about the best of the copies that have what the kept one lacks.
func guardGivenUp(env diagnosis.Env, p *plan.Plan, kept etcdstate.DataCopy, copies []etcdstate.DataCopy) error {
	lost := slices.DeleteFunc(copies, func(c etcdstate.DataCopy) bool {
		return c.Place == kept.Place || !kept.Lacks(c)
	})
	if len(lost) == 0 {
		return nil
	}
	// The member's own wins a tie, since it is the one that goes out of reach, and so does one that may hold anything.
	slices.Reverse(lost)
	best := slices.MaxFunc(lost, func(a, b etcdstate.DataCopy) int { return cmp.Compare(a.Revision, b.Revision) })
	if lost[0].Own && lost[0].Unread {
		best = lost[0]
	}
	if env.Answers[ids.AnswerGiveUp] != best.Place {
		return &diagnosis.Question{
			Key: ids.AnswerGiveUp, Choices: []string{best.Place}, Statement: true, Because: whyItIsBetter(kept, best),
		}
	}
	for _, c := range lists.First(3, lost) {
		p.Effects = append(p.Effects, givenUp(c))
	}
	return nil
}

func givenUp(c etcdstate.DataCopy) msg.Message {
	if c.Unread || c.Damage != "" {
		return msg.New("effect.gives-up-unread", "place", c.Place)
	}
	return msg.New("effect.gives-up", "place", c.Place, "revision", human.Int(c.Revision), "keys", etcdstate.KeysOf(c))
}

func whyItIsBetter(kept, best etcdstate.DataCopy) msg.Message {
	from, revision, keys := kept.Place, human.Int(kept.Revision), etcdstate.KeysOf(kept)
	switch {
	case best.Unread || best.Damage != "":
		return msg.New("because.unread-copy", "place", best.Place,
			"from", from, "kept_revision", revision, "kept_keys", keys)
	case best.Own && kept.Cluster != "":
		return msg.New("because.other-history", "place", best.Place, "cluster", best.Cluster,
			"revision", human.Int(best.Revision), "keys", etcdstate.KeysOf(best),
			"from", from, "kept_cluster", kept.Cluster, "kept_revision", revision, "kept_keys", keys)
	case best.Own:
		return msg.New("because.own-is-newer", "place", best.Place,
			"revision", human.Int(best.Revision), "keys", etcdstate.KeysOf(best),
			"from", from, "kept_revision", revision, "kept_keys", keys)
	}
	return msg.New("because.copy-is-newer", "place", best.Place,
		"revision", human.Int(best.Revision), "keys", etcdstate.KeysOf(best),
		"from", from, "kept_revision", revision, "kept_keys", keys)
}

// guardRejoin refuses to join a cluster that was created by mistake, whatever the operator answers.
func guardRejoin(env diagnosis.Env, etcd *facts.Etcd, p *plan.Plan) error {
	r, err := etcdstate.ReadMembership(env, etcd)
	via, found := r.Majority()
	if err != nil || !found {
		return cmp.Or(err, error(msg.Fail("refuse.others-no-quorum")))
	}
	kept, own := r.PeerCopy(env, via), etcdstate.OwnCopy(env, etcd)
	if own.FarLargerThan(kept) ||
		!r.IsListedBy(via) && (kept.Keys == 0 || etcdstate.LacksMarker(env, etcd.Client.At(via.ClientURL))) {
		return msg.Fail("refuse.peer-emptied", "host", kept.Place,
			"revision", human.Int(kept.Revision), "keys", etcdstate.KeysOf(kept))
	}
	copies := etcdstate.SavedCopies(env, etcd)
	for _, other := range r.Peers {
		// A member that stays in its own cluster gives up nothing of a stranger's.
		if other.Answers() && !via.IsWith(other) && (via.Cluster() != r.Cluster || !r.IsListedBy(via)) {
			copies = append(copies, r.PeerCopy(env, other))
		}
	}
	return guardGivenUp(env, p, kept, append(copies, own))
}

// guardHiddenData is for a mount. What is on the disk cannot be seen before it, so any data beneath may be the newer.
func guardHiddenData(env diagnosis.Env, etcd *facts.Etcd, p *plan.Plan) error {
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err != nil || data.Beneath == 0 {
		return err
	}
	beneath := etcdstate.OwnCopy(env, etcd)
	if !beneath.HoldsData() {
		return nil
	}
	if p.Risk = plan.Destructive; env.Answers[ids.AnswerGiveUp] != beneath.Place {
		because := msg.New("because.data-beneath", "place", beneath.Place, "mount", data.Unmounted,
			"ago", human.Duration(data.Beneath), "keys", etcdstate.KeysOf(beneath))
		return &diagnosis.Question{
			Key: ids.AnswerGiveUp, Choices: []string{beneath.Place}, Statement: true, Because: because,
		}
	}
	p.Effects = append(p.Effects, givenUp(beneath))
	return nil
}

// decryptable refuses a snapshot whose Secrets the API server here could not read.
// RKE2 and k3s restore their keys with it.
func decryptable(env diagnosis.Env, p *plan.Plan, kept etcdstate.DataCopy) error {
	if len(kept.EncryptedWith) == 0 || distro.Of(env.Node).Supervisor() != nil || plan.Has[*plan.Place](p.Steps) {
		return nil
	}
	config, err := facts.Encryption.Ask(env, facts.None{})
	if facts.Is(err, facts.Missing) && !env.Node.Has(facts.ControlPlaneRole) {
		p.Effects = append(p.Effects, msg.New("effect.needs-encryption", "names", human.List(kept.EncryptedWith)))
		return nil
	}
	lacking := slices.DeleteFunc(slices.Clone(kept.EncryptedWith), func(name string) bool {
		return slices.Contains(config.Providers, name)
	})
	if err == nil && len(lacking) > 0 {
		return msg.Fail("refuse.encryption", "path", kept.Place, "names", human.List(lacking),
			"config", cmp.Or(config.Path, "--encryption-provider-config"))
	}
	return err
}

package flows

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// guardBestCopy lets no plan leave the cluster with less or older data than the best copy in sight,
// unless the operator names the copy that is given up.
func guardBestCopy(env Env, etcd *facts.Etcd, p *plan.Plan) error {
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
	own := ownCopy(env, etcd)
	if etcd.Fallback != nil {
		own = dataCopy{place: etcd.Fallback[0], own: true, unread: true}
	}
	if source == "" {
		return guardGivenUp(env, p, own.asSnapshot(), savedCopies(env, etcd))
	}
	contents, err := facts.SnapshotContents.Ask(env, source)
	kept := dataCopy{Database: contents, place: source}
	if err = cmp.Or(err, decryptable(env, p, kept)); err != nil {
		return err
	}
	if isForeignSnapshot(env, etcd, kept) {
		members := memberNames(kept.Members)
		if env.Answers[AnswerForeignSnapshot] != "yes" {
			because := msg.New("because.foreign-snapshot", "path", source, "members", members)
			return &Question{Key: AnswerForeignSnapshot, Choices: []string{"yes"}, Statement: true, Because: because}
		}
		p.Effects = append(p.Effects, msg.New("effect.foreign-snapshot", "members", members))
	}
	return guardGivenUp(env, p, kept, append(savedCopies(env, etcd), own))
}

// asSnapshot is the member's own copy as the source of a new cluster.
func (c dataCopy) asSnapshot() dataCopy { return dataCopy{Database: c.Database, place: c.place} }

func memberNames(members []facts.Member) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Name + "=" + m.PeerURL
	}
	return someOf(names)
}

// newData finds the snapshot that the cluster would go on from. It is empty for the member's own files.
func newData(env Env, etcd *facts.Etcd, p *plan.Plan) (snapshot string, replaces bool) {
	for i, step := range p.Steps {
		switch action := step.Action.(type) {
		case *plan.Rebuild:
			if action.Snapshot == ownDatabasePath(etcd) {
				return "", true
			}
			return action.Snapshot, true
		case *plan.Reset:
			return "", true
		case *plan.Place:
			if pendingRestore(env) == nil { // otherwise Rancher may restore it at once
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
func guardGivenUp(env Env, p *plan.Plan, kept dataCopy, copies []dataCopy) error {
	lost := slices.DeleteFunc(copies, func(c dataCopy) bool { return c.place == kept.place || !kept.lacks(c) })
	if len(lost) == 0 {
		return nil
	}
	// The member's own wins a tie, since it is the one that goes out of reach, and so does one that may hold anything.
	slices.Reverse(lost)
	best := slices.MaxFunc(lost, func(a, b dataCopy) int { return cmp.Compare(a.Revision, b.Revision) })
	if lost[0].own && lost[0].unread {
		best = lost[0]
	}
	if env.Answers[AnswerGiveUp] != best.place {
		return &Question{Key: AnswerGiveUp, Choices: []string{best.place}, Statement: true, Because: whyItIsBetter(kept, best)}
	}
	for _, c := range atMost(3, lost) {
		p.Effects = append(p.Effects, givenUp(c))
	}
	return nil
}

func givenUp(c dataCopy) msg.Message {
	if c.unread || c.Damage != "" {
		return msg.New("effect.gives-up-unread", "place", c.place)
	}
	return msg.New("effect.gives-up", "place", c.place, "revision", itoa(c.Revision), "keys", keysOf(c))
}

func whyItIsBetter(kept, best dataCopy) msg.Message {
	from, revision, keys := kept.place, itoa(kept.Revision), keysOf(kept)
	switch {
	case best.unread || best.Damage != "":
		return msg.New("because.unread-copy", "place", best.place, "from", from, "kept_revision", revision, "kept_keys", keys)
	case best.own && kept.cluster != "":
		return msg.New("because.other-history", "place", best.place, "cluster", best.cluster, "revision", itoa(best.Revision), "keys", keysOf(best),
			"from", from, "kept_cluster", kept.cluster, "kept_revision", revision, "kept_keys", keys)
	case best.own:
		return msg.New("because.own-is-newer", "place", best.place, "revision", itoa(best.Revision), "keys", keysOf(best),
			"from", from, "kept_revision", revision, "kept_keys", keys)
	}
	return msg.New("because.copy-is-newer", "place", best.place, "revision", itoa(best.Revision), "keys", keysOf(best),
		"from", from, "kept_revision", revision, "kept_keys", keys)
}

// guardRejoin refuses to join a cluster that was founded by mistake, whatever the operator answers.
func guardRejoin(env Env, etcd *facts.Etcd, p *plan.Plan) error {
	r, err := readRoster(env, etcd)
	via, found := r.majority()
	if err != nil || !found {
		return cmp.Or(err, error(msg.Fail("refuse.others-no-quorum")))
	}
	kept, own := r.peerCopy(env, via), ownCopy(env, etcd)
	if own.dwarfs(kept) || !r.isListedBy(via) && (kept.Keys == 0 || lacksMarker(env, etcd.Client.At(via.ClientURL))) {
		return msg.Fail("refuse.peer-emptied", "host", kept.place, "revision", itoa(kept.Revision), "keys", keysOf(kept))
	}
	copies := savedCopies(env, etcd)
	for _, other := range r.peers {
		// A member that stays in its own cluster gives up nothing of a stranger's.
		if other.answers() && !via.isWith(other) && (via.cluster() != r.cluster || !r.isListedBy(via)) {
			copies = append(copies, r.peerCopy(env, other))
		}
	}
	return guardGivenUp(env, p, kept, append(copies, own))
}

// guardHiddenData is for a mount. What is on the disk cannot be seen before it, so any data beneath may be the newer.
func guardHiddenData(env Env, etcd *facts.Etcd, p *plan.Plan) error {
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err != nil || data.Beneath == 0 {
		return err
	}
	beneath := ownCopy(env, etcd)
	if !beneath.holdsData() {
		return nil
	}
	if p.Risk = plan.Destructive; env.Answers[AnswerGiveUp] != beneath.place {
		because := msg.New("because.data-beneath", "place", beneath.place, "mount", data.Unmounted, "ago", span(data.Beneath), "keys", keysOf(beneath))
		return &Question{Key: AnswerGiveUp, Choices: []string{beneath.place}, Statement: true, Because: because}
	}
	p.Effects = append(p.Effects, givenUp(beneath))
	return nil
}

func (c dataCopy) holdsData() bool { return c.Keys != 0 || c.Damage != "" }

// decryptable refuses a snapshot whose Secrets the API server here could not read. RKE2 and k3s restore their keys with it.
func decryptable(env Env, p *plan.Plan, kept dataCopy) error {
	if len(kept.EncryptedWith) == 0 || isSupervised(env.Node) || plan.Has[*plan.Place](p.Steps) {
		return nil
	}
	config, err := facts.Encryption.Ask(env, facts.None{})
	if facts.Is(err, facts.Missing) && !env.Node.Has(facts.ControlPlaneRole) {
		p.Effects = append(p.Effects, msg.New("effect.needs-encryption", "names", someOf(kept.EncryptedWith)))
		return nil
	}
	lacking := slices.DeleteFunc(slices.Clone(kept.EncryptedWith), func(name string) bool { return slices.Contains(config.Providers, name) })
	if err == nil && len(lacking) > 0 {
		return msg.Fail("refuse.encryption", "path", kept.place, "names", someOf(lacking), "config", cmp.Or(config.Path, "--encryption-provider-config"))
	}
	return err
}

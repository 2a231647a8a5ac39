package webhook

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// handshake is one pod's handshake, as one webhook's caBundle judges it.
type handshake struct {
	facts.Handshake
	query facts.HandshakeQuery
	err   error
}

func (b backend) handshakes(env diagnosis.Env, r reachability, hook facts.Webhook) []handshake {
	return lists.Parallel(r.open, func(endpoint facts.Endpoint) handshake {
		s := handshake{
			query: facts.HandshakeQuery{
				Credentials: env.Node.Layout.Admin, Webhook: hook, Pod: endpoint, Tunnelled: r.tunnelled,
			},
		}
		s.Handshake, s.err = facts.WebhookTLS.Ask(env, s.query)
		return s
	})
}

// cause is empty for a handshake that passed, or that says nothing about the certificate.
func (s handshake) cause() diagnosis.CauseID {
	switch {
	case s.FailedAt == facts.HopDates:
		return ids.WebhookCertExpired
	case s.FailedAt != "" && (s.Served != nil || strings.Contains(s.Error, "does not look like a TLS handshake")):
		return WebhookCAMismatch
	}
	return ""
}

func (s handshake) evidence() diagnosis.Evidence {
	hook, e := s.query.Webhook, diagnosis.Evidence{Quote: s.Error}
	switch {
	case s.Served == nil:
		e.Text = msg.New("evidence.serves-no-tls", "address", s.Address)
	case s.FailedAt == facts.HopDates:
		e.Text = msg.New("evidence.serves-out-of-date", "address", s.Address,
			"from", s.Served.NotBefore.Format(time.DateTime), "until", s.Served.NotAfter.Format(time.DateTime))
	case s.FailedAt == facts.HopSAN:
		e.Text = msg.New("evidence.serves-other-names",
			"address", s.Address, "names", strings.Join(s.Served.Names, ", "))
	case hook.Bundle == "":
		e.Text = msg.New("evidence.no-bundle", "name", hook.Name, "issuer", s.Served.Issuer)
	default:
		e.Text = msg.New("evidence.serves-other-ca", "address", s.Address, "issuer", s.Served.Issuer, "name", hook.Name)
	}
	return e
}

// tlsFailure is the handshakes that fail for one reason, and the backend narrowed to the webhooks that they fail for.
type tlsFailure struct {
	backend
	reach   reachability
	refused []handshake
}

// tlsFailures tries each distinct caBundle once. verified is the first handshake that passed.
func (b backend) tlsFailures(
	env diagnosis.Env,
) (byCause map[diagnosis.CauseID]*tlsFailure, verified *handshake, err error) {
	r, err := b.reach(env)
	byCause = make(map[diagnosis.CauseID]*tlsFailure)
	for i, hook := range b.all {
		alike := func(h facts.Webhook) bool { return h.Bundle == hook.Bundle && h.SkipsTLS == hook.SkipsTLS }
		if slices.IndexFunc(b.all, alike) < i {
			continue
		}
		for _, s := range b.handshakes(env, r, hook) {
			err = cmp.Or(err, s.err)
			if s.err == nil && s.FailedAt == "" {
				verified = cmp.Or(verified, &s)
			}
			cause := s.cause()
			if cause == "" {
				continue
			}
			if byCause[cause] == nil {
				byCause[cause] = &tlsFailure{backend: b, reach: r}
				byCause[cause].hooks = nil
			}
			if d := byCause[cause]; !slices.ContainsFunc(d.hooks, alike) {
				d.hooks = append(d.hooks, b.where(alike)...)
			}
			byCause[cause].refused = append(byCause[cause].refused, s)
		}
	}
	return byCause, verified, err
}

func (d tlsFailure) pods() (pods []facts.Endpoint) {
	for _, s := range d.refused {
		pods = lists.AppendNew(pods, s.query.Pod)
	}
	return pods
}

func judgeTLS(env diagnosis.Env, b backend) (diagnosis.Result, error) {
	byCause, verified, err := b.tlsFailures(env)
	var results []diagnosis.Result
	for _, cause := range []diagnosis.CauseID{ids.WebhookCertExpired, WebhookCAMismatch} {
		d := byCause[cause]
		if d == nil {
			continue
		}
		first := d.refused[0]
		finding := diagnosis.NewFinding(cause, diagnosis.Confirmed, first.evidence())
		// Without a caBundle the API server goes by its own image's roots, which may not be this host's.
		if first.FailedAt == facts.HopCA && first.query.Webhook.Bundle == "" && b.External {
			d.reach.exact = false
		}
		if secrets := diagnosis.Optional(env, facts.WebhookSecrets, first.query); secrets.Renewed != "" {
			finding.Evidence = append(finding.Evidence,
				diagnosis.Evidence{Text: msg.New("evidence.not-loaded", "name", secrets.Renewed)})
		} else if secrets.Authority.Name != "" {
			finding.Evidence = append(finding.Evidence, diagnosis.Evidence{
				Text: msg.New("evidence.own-authority",
					"name", secrets.Authority.Name, "entry", secrets.Authority.Entry),
			})
		}
		results = append(results, d.failing(env, d.reach, len(d.pods()), first.evidence().Text, finding))
	}
	switch call, _ := b.dryRun(env); {
	case results != nil:
		return diagnosis.WorstOf(results), nil
	case err != nil || verified == nil:
		return diagnosis.Result{Status: diagnosis.NotApplicable, Advisory: call.Answered}, err
	}
	return diagnosis.Pass(msg.New("detail.valid-until", "date", verified.Served.NotAfter.Format(time.DateOnly))), nil
}

// tlsFailureOf finds what a remedy for that cause works on.
func (b backend) tlsFailureOf(env diagnosis.Env, cause diagnosis.CauseID) (tlsFailure, facts.OwnSecrets, error) {
	byCause, _, err := b.tlsFailures(env)
	d := byCause[cause]
	if d == nil || d.refused[0].Served == nil {
		return tlsFailure{}, facts.OwnSecrets{}, cmp.Or(err, diagnosis.ErrDoesNotApply)
	}
	secrets, err := facts.WebhookSecrets.Ask(env, d.refused[0].query)
	return *d, secrets, err
}

// reloadCertificate is for a pod that read its certificate once, before that was renewed.
func reloadCertificate(env diagnosis.Env, b backend) (plan.Plan, error) {
	d, secrets, err := b.tlsFailureOf(env, ids.WebhookCertExpired)
	if err != nil {
		d, secrets, err = b.tlsFailureOf(env, WebhookCAMismatch)
	}
	if err != nil || secrets.Renewed == "" {
		return plan.Plan{}, cmp.Or(err, diagnosis.ErrDoesNotApply)
	}
	return b.replacing(env, b.podsAt(d.pods()),
		plan.Plan{Why: msg.New("why.reload-certificate", "name", secrets.Renewed)}, false)
}

// renewRancherCertificate follows Rancher's procedure but for one step: the configuration is
// relaxed where that deletes it, since not every version can create it again.
func renewRancherCertificate(env diagnosis.Env, b backend) (plan.Plan, error) {
	d, secrets, err := b.tlsFailureOf(env, ids.WebhookCertExpired)
	if err != nil {
		return plan.Plan{}, err
	}
	// A certificate that is not valid yet is the clock's fault, and an expired CA would sign the next one too.
	served := d.refused[0]
	if secrets.Generated.Name == "" || secrets.Renewed != "" ||
		served.Now.Before(served.Served.NotBefore) || !slices.Contains(served.Served.Names, b.ref.Host()) {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	secret := &plan.Delete{
		Credentials: env.Node.Layout.Admin, Object: facts.CorePath(b.ref.Namespace, "secrets", secrets.Generated.Name),
		UID: secrets.Generated.UID, Regenerated: true,
	}
	return b.replacing(env, b.podsAt(b.Endpoints), plan.Plan{
		Why: msg.New("why.renew-webhook-certificate"), Steps: []plan.Step{{Action: secret}},
		UndoEffects: []msg.Message{msg.New("effect.expired-returns")},
	}, true)
}

func correctBundle(env diagnosis.Env, b backend) (plan.Plan, error) {
	d, secrets, err := b.tlsFailureOf(env, WebhookCAMismatch)
	ca := secrets.Authority
	// A pod that another caBundle suits would be distrusted in its turn.
	if err != nil || ca.Name == "" || len(d.pods()) < len(d.reach.open) {
		return plan.Plan{}, cmp.Or(err, diagnosis.ErrDoesNotApply)
	}
	p := plan.Plan{
		Why:         msg.New("why.correct-ca-bundle", "name", ca.Name, "issuer", d.refused[0].Served.Issuer),
		Risk:        plan.Disruptive,
		Effects:     []msg.Message{msg.New("effect.trusts-ca")},
		UndoEffects: []msg.Message{msg.New("effect.fault-returns")}, Lasting: msg.New("lasting.ca-bundle"),
	}
	for _, hook := range d.hooks {
		p.Steps = append(p.Steps, plan.Step{Action: &plan.SetField{
			Credentials: env.Node.Layout.Admin, Object: hook.Object(),
			Field: hook.BundleField(), From: cmp.Or(hook.Bundle, facts.Absent), To: ca.Digest,
			Source: &plan.Source{
				Object: facts.CorePath(b.ref.Namespace, "secrets", ca.Name), Field: facts.Field{"data", ca.Entry},
			},
		}})
	}
	return b.withPolicyRestored(env, p, nil, plan.Await{}), nil
}

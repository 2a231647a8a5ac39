package flows

import (
	"fmt"
	"slices"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// An HTTP date has whole seconds, and arrives late from a busy server.
const noticeableSkew = time.Minute

// The answers to AnswerClock.
const serverIsRight, nodeIsRight = "server", "node"

const ClockSkew CauseID = "clock-skew"

var _ = certsSubject.AddCause(Cause{
	ID:         ClockSkew,
	Symptom:    Join,
	Layer:      HostLayer,
	Check:      certificatesCheck,
	Explains:   []CauseID{CertExpired, TokenInvalid, ServerUnreachable, WebhookCertExpired, RancherAgentDisconnected},
	Remedies:   []Remedy{{ID: "start-time-sync", Plan: startTimeSync}, {ID: "set-clock", Plan: setClock}},
	Signatures: clockSkewLines,
	Inspect:    []string{"timedatectl"},
	Guide: func(env Env, f Finding) []Instruction {
		if f.Reported || f.Elsewhere {
			return nil
		}
		switch keeping := timekeeping(env); {
		case keeping.Synchronised:
			return []Instruction{advise(msg.New("guide.clock-was-ahead"))}
		case keeping.Running:
			return []Instruction{advise(msg.New("guide.time-source", "unit", keeping.Unit), logCommand(facts.LogSource{Service: facts.Service{Unit: keeping.Unit}})...)}
		}
		return []Instruction{advise(msg.New("guide.time-service"), "timedatectl")}
	},
})

var clockSkewLines = lines{
	proves("cert-not-yet-valid", outOfDate).with(" is before ").until(nodeRegistered, kubeadmDone),
	// etcd counts a slow answer from the peer as drift too.
	suggests("etcd-clock-drift", "the clock difference against peer", "prober found high clock drift").alsoAtStart(),
	suggests("token-not-yet-valid", "token used before issued", "token is not valid yet", "token not valid yet", "token issued in the future", "token is issued in the future").alsoAtStart(),
	suggests("cert-starts-later", "certificate is not valid yet", "certificate is not yet valid"),
}

func timekeeping(env Env) facts.Timekeeping {
	keeping, _ := facts.TimeSync.Ask(env, facts.None{}) // unknown counts as no source
	return keeping
}

// ahead is how far this node's clock is ahead of the server's.
func (a approach) ahead() time.Duration {
	if a.Server.Date.IsZero() {
		return 0
	}
	return a.Server.Now.Sub(a.Server.Date)
}

// skewed finds a server whose clock differs. One of another cluster is no witness.
func (c calendar) skewed() (approach, bool) {
	for _, a := range c.ways {
		if a.ahead().Abs() >= noticeableSkew && a.Server.FailedAt != facts.HopCA && a.Server.FailedAt != facts.HopService {
			return a, true
		}
	}
	return approach{}, false
}

func clockFindings(env Env, c calendar) []Finding {
	f := Finding{Cause: ClockSkew, Confidence: Confirmed, Warning: true}
	witness, skewed := c.skewed()
	if skewed {
		by, address := span(witness.ahead().Abs()), witness.Server.Address
		text := msg.New("evidence.clock-ahead", "by", by, "address", address)
		if witness.ahead() < 0 {
			text = msg.New("evidence.clock-behind", "by", by, "address", address)
		}
		f.Evidence = []Evidence{{Text: text}, {Text: msg.New("evidence.clocks", "time", stamp(witness.Server.Now), "server", stamp(witness.Server.Date))}}
	}
	startsLater := func(certificate facts.Certificate, source string) Evidence {
		text := msg.New("evidence.cert-starts", "name", certificate.Subject, "date", stamp(certificate.NotBefore), "time", stamp(c.Now))
		return Evidence{Text: text, Source: source}
	}
	for _, a := range c.ways {
		switch served := a.Server.Served; {
		case a.Server.FailedAt != facts.HopDates, c.expired(*served):
		case !f.Warning:
		case a.Server.Now.Before(served.NotBefore):
			f.Warning, f.blocksJoin, f.Evidence = false, a.joins(), append(f.Evidence, startsLater(*served, "https://"+a.Server.Address))
		default:
			f.Warning, f.blocksJoin, f.Evidence = false, a.joins(), append(f.Evidence, hopEvidence(a.Server))
		}
	}
	for _, file := range c.Files {
		own := file.Certificate
		refused := skewed && !witness.pasted() && (witness.Server.Date.After(own.NotAfter) || witness.Server.Date.Before(own.NotBefore))
		if f.Warning && refused && file.Use == facts.ByKubelet && file.Flaw == "" && !c.expired(own) {
			f.Confidence, f.Warning = Likely, false
			f.Evidence = append(f.Evidence, Evidence{Text: msg.New("evidence.out-of-date-there", "name", own.Subject), Source: file.Path})
		}
	}
	early := slices.IndexFunc(c.Files, func(file facts.CertificateFile) bool { return file.Certificate.NotBefore.Sub(c.Now) >= noticeableSkew })
	if early >= 0 && f.Warning {
		f.Evidence = append(f.Evidence, startsLater(c.Files[early].Certificate, c.Files[early].Path))
		// A control plane that refuses its own certificates never gets to serve one.
		server, _ := apiServer(env, "")
		f.Confidence, f.Warning = Likely, server.FailedAt == "" || !env.Node.Has(facts.ControlPlaneRole)
	}
	if len(f.Evidence) == 0 {
		return nil
	}
	keeping := timekeeping(env)
	f.Evidence = append(f.Evidence, timekeepingEvidence(keeping))
	switch {
	case keeping.Synchronised && skewed:
		f = witness.remote(env, f)
	case keeping.Running && env.settling():
		if f.Confidence = Possible; f.Warning {
			return nil // it has yet to reach its source
		}
	}
	return []Finding{f}
}

func timekeepingEvidence(keeping facts.Timekeeping) Evidence {
	text := msg.New("evidence.no-time-service")
	switch {
	case keeping.Synchronised:
		text = msg.New("evidence.clock-synchronised")
	case keeping.Running:
		text = msg.New("evidence.time-service-adrift", "unit", keeping.Unit)
	case keeping.Unit != "":
		text = msg.New("evidence.time-service-stopped", "unit", keeping.Unit)
	}
	return Evidence{Text: text, Source: "timedatectl"}
}

func startTimeSync(env Env, _ Finding) (plan.Plan, error) {
	keeping := timekeeping(env)
	if keeping.Unit == "" || keeping.Running || keeping.Synchronised {
		return plan.Plan{}, errDoesNotApply
	}
	service := facts.Service{Unit: keeping.Unit}
	p := plan.Plan{
		Why: msg.New("why.start-time-sync", "unit", keeping.Unit), Risk: plan.Disruptive, Steps: []plan.Step{plan.Do(plan.Start, service)},
		Effects: []msg.Message{msg.New("effect.clock-jumps")}, UndoEffects: []msg.Message{msg.New("effect.clock-stays")},
		Verify: checkIDs(certificatesCheck),
	}
	if !keeping.Enabled {
		p.Steps = slices.Insert(p.Steps, 0, plan.Do(plan.Enable, service))
	}
	return p, nil
}

// setClock needs the operator's word: from here, a wrong server looks just the same.
func setClock(env Env, _ Finding) (plan.Plan, error) {
	witness, skewed := calendar{ways: approaches(env)}.skewed()
	if !skewed || timekeeping(env).Synchronised {
		return plan.Plan{}, errDoesNotApply
	}
	switch env.Answers[AnswerClock] {
	case serverIsRight:
	case nodeIsRight:
		return plan.Plan{}, msg.Fail("refuse.server-clock", "address", witness.Server.Address)
	default:
		return plan.Plan{}, &Question{Key: AnswerClock, Choices: []string{serverIsRight, nodeIsRight}}
	}
	// A relative step in whole minutes is still the same step when the operator has read the preview.
	step := fmt.Sprintf("%+d minutes", -witness.ahead().Round(time.Minute)/time.Minute)
	return plan.Plan{
		Why: msg.New("why.set-clock", "address", witness.Server.Address), Risk: plan.Disruptive,
		Steps:   []plan.Step{{Action: &plan.Run{Args: []string{"date", "--utc", "--set=" + step}}}},
		Effects: []msg.Message{msg.New("effect.clock-jumps")}, Lasting: msg.New("lasting.clock"), Verify: checkIDs(certificatesCheck),
	}, nil
}

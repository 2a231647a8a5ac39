package controlplane

import (
	"net"
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// rightPort tries the same host on the port where its supervisor listens by default.
func rightPort(env diagnosis.Env, a inspect.ServerPath) (url string, answers bool) {
	supervisor := distro.OfJoined(env.Node, a.Query.Installer).Supervisor()
	if supervisor == nil {
		return "", false
	}
	address := net.JoinHostPort(a.Host(), human.Int(supervisor.Port))
	if address == a.Server.Address ||
		!slices.Contains([]facts.Hop{facts.HopTCP, facts.HopTLS, facts.HopService}, a.Server.FailedAt) {
		return "", false
	}
	server, err := a.Via(env, address)
	return "https://" + address, err == nil && server.FailedAt == ""
}

func correctPort(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	a, _ := pathShowing(env, f)
	url, answers := rightPort(env, a)
	if !answers || a.Pasted() {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	settings, err := facts.Enrolment.Ask(env, facts.None{})
	if err != nil {
		return plan.Plan{}, err
	}
	p, err := repair.JoinSettingPlan(env, settings.Server, url, "")
	p.Why = msg.New("why.correct-port", "was", a.Server.Address, "url", url)
	p.Verify = diagnosis.VerifyBy(ids.ServerCheck)
	return p, err
}

func addServerToHosts(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	a, seen := pathShowing(env, f)
	name, port, _ := net.SplitHostPort(a.Server.Address)
	if !seen || !inspect.PlainHost.MatchString(name) {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	ip, err := repair.AnsweredAddress(env)
	if err != nil {
		return plan.Plan{}, err
	}
	server, err := a.Via(env, net.JoinHostPort(ip.String(), port))
	if err != nil {
		return plan.Plan{}, err
	}
	if !server.Verified {
		return plan.Plan{}, msg.Fail("refuse.server-unproven",
			"address", server.Address, "name", name).With(server.Error)
	}
	edit, err := repair.EditFile(env, plan.Edit{
		File: facts.Location{Path: inspect.HostsFile}, Append: ip.String() + " " + name,
	})
	p := plan.Plan{
		Why: msg.New("why.add-server-to-hosts", "name", name, "address", ip.String()), Risk: plan.Safe,
		Steps: []plan.Step{edit}, Lasting: msg.New("lasting.server-in-hosts", "name", name),
		Verify: diagnosis.VerifyBy(ids.ServerCheck),
	}
	if a.Pasted() {
		p.Verify = diagnosis.VerifyBy(ids.JoinCommandCheck)
	}
	return p, err
}

package flows

import (
	"net"
	"net/netip"
	"path"
	"slices"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// rightPort tries the same host on the port where its supervisor listens by default.
func rightPort(env Env, a approach) (url string, answers bool) {
	port, supervised := map[facts.Installer]string{facts.RKE2Join: "9345", facts.K3sJoin: apiPort}[a.query.Installer]
	address := net.JoinHostPort(a.host(), port)
	if !supervised || address == a.Server.Address || !slices.Contains([]facts.Hop{facts.HopTCP, facts.HopTLS, facts.HopService}, a.Server.FailedAt) {
		return "", false
	}
	server, err := a.via(env, address)
	return "https://" + address, err == nil && server.FailedAt == ""
}

func correctPort(env Env, f Finding) (plan.Plan, error) {
	a, _ := approachShowing(env, f)
	url, answers := rightPort(env, a)
	if !answers || a.pasted() {
		return plan.Plan{}, errDoesNotApply
	}
	settings, err := facts.Enrolment.Ask(env, facts.None{})
	if err != nil {
		return plan.Plan{}, err
	}
	p, err := joinSettingPlan(env, settings.Server, url, "")
	p.Why = msg.New("why.correct-port", "was", a.Server.Address, "url", url)
	p.Verify = checkIDs(serverCheck)
	return p, err
}

// joinSettingPlan changes what RKE2 or k3s joins with, and has it try again.
func joinSettingPlan(env Env, setting facts.Setting, value, secret string) (plan.Plan, error) {
	if setting.Path == "" || setting.Format == "" {
		return plan.Plan{}, errDoesNotApply
	}
	put := conf.Change{Op: conf.Put, Format: setting.Format, Key: setting.Key, Value: value}
	if setting.Format == conf.Flags {
		put.Line = setting.Line
	}
	edit, err := editFile(env, plan.Edit{File: facts.Location{Path: setting.Path}, Changes: []conf.Change{put}, Secret: secret})
	p := thenRestartSupervisor(env, edit)
	p.Risk = plan.Safe
	if path.Base(setting.Path) == "50-rancher.yaml" {
		p.Lasting = msg.New("lasting.rancher-rewrites", "path", setting.Path)
	}
	return p, err
}

func answeredAddress(env Env) (netip.Addr, error) {
	answer := env.Answers[AnswerServerAddress]
	ip, err := netip.ParseAddr(answer)
	switch {
	case answer == "":
		return ip, &Question{Key: AnswerServerAddress}
	case err != nil:
		return ip, msg.Fail("refuse.not-an-address", "address", answer)
	}
	return ip, nil
}

func addServerToHosts(env Env, f Finding) (plan.Plan, error) {
	a, seen := approachShowing(env, f)
	name, port, _ := net.SplitHostPort(a.Server.Address)
	if !seen || !plainHost.MatchString(name) {
		return plan.Plan{}, errDoesNotApply
	}
	ip, err := answeredAddress(env)
	if err != nil {
		return plan.Plan{}, err
	}
	server, err := a.via(env, net.JoinHostPort(ip.String(), port))
	if err != nil {
		return plan.Plan{}, err
	}
	if !server.Verified {
		return plan.Plan{}, msg.Fail("refuse.server-unproven", "address", server.Address, "name", name).With(server.Error)
	}
	edit, err := editFile(env, plan.Edit{File: facts.Location{Path: hostsFile}, Append: ip.String() + " " + name})
	p := plan.Plan{
		Why: msg.New("why.add-server-to-hosts", "name", name, "address", ip.String()), Risk: plan.Safe,
		Steps: []plan.Step{edit}, Lasting: msg.New("lasting.server-in-hosts", "name", name), Verify: checkIDs(serverCheck),
	}
	if a.pasted() {
		p.Verify = checkIDs(joinCheck)
	}
	return p, err
}

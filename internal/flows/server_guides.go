package flows

import (
	"path"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

func guideToServer(env Env, f Finding) []Instruction {
	a, seen := approachShowing(env, f)
	if !seen {
		return nil
	}
	if url, answers := rightPort(env, a); answers {
		return []Instruction{advise(msg.New("guide.right-port", "url", url))}
	}
	steps := []Instruction{advise(msg.New("guide.hop."+string(a.Server.FailedAt), "address", a.Server.Address))}
	if proxy := env.Node.Layout.APIProxy; proxy != "" && !a.pasted() {
		steps = append(steps, advise(msg.New("guide.proxy-log"), logCommand(facts.LogSource{Service: facts.Service{Container: proxy}})...))
	}
	if !env.Node.Has(facts.ControlPlaneRole) && !a.toRancher() {
		steps = append(steps, advise(msg.New("guide.go-to-control-plane-too"), "wizard"))
	}
	return steps
}

func (a approach) toRancher() bool {
	return a.query.Installer == facts.RancherAgent || a.query.Installer == facts.SystemAgent
}

func guideToSAN(env Env, f Finding) []Instruction {
	a, seen := approachShowing(env, f)
	if !seen {
		return nil
	}
	name, kind := a.host(), string(env.Node.Distribution)
	if a.joins() {
		kind = string(a.query.Installer)
	}
	add := msg.New("guide.san-other", "name", name)
	switch kind {
	case string(facts.Kubeadm):
		add = msg.New("guide.san-kubeadm", "name", name)
	case string(facts.RKE2), string(facts.K3s):
		add = msg.New("guide.san-supervisor", "name", name, "program", kind)
	case string(facts.RKE1):
		add = msg.New("guide.san-rke1", "name", name)
	}
	return []Instruction{advise(msg.New("guide.san-use-listed", "name", name)), advise(add), advise(msg.New("guide.ca-keep-checks"))}
}

func guideToCA(env Env, f Finding) []Instruction {
	keepChecks := advise(msg.New("guide.ca-keep-checks"))
	switch a, _ := approachShowing(env, f); {
	case a.Strict:
		return []Instruction{advise(msg.New("guide.agent-strict")), whereToGetToken(a.query)}
	case a.toRancher() && (len(a.Pinned) == 0 || a.Pinned[0] == a.Offered):
		return []Instruction{advise(msg.New("guide.ca-rancher-chain", "address", a.Server.Address)), keepChecks}
	case a.joins():
		return []Instruction{advise(msg.New("guide.ca-right-cluster", "address", a.Server.Address)), whereToGetToken(a.query), keepChecks}
	case !f.Reported:
		return []Instruction{advise(msg.New("guide.ca-local", "path", env.Node.Layout.Kubeconfig)), keepChecks}
	}
	ca := "/etc/kubernetes/ssl/kube-ca.pem"
	if env.Node.Distribution == facts.RKE1 && !f.Elsewhere {
		ca = path.Join(path.Dir(env.Node.Layout.Kubeconfig), path.Base(ca))
	}
	return []Instruction{
		advise(msg.New("guide.ca-compare"), "openssl", "x509", "-noout", "-fingerprint", "-sha256", "-in", ca),
		advise(msg.New("guide.ca-separate")),
	}
}

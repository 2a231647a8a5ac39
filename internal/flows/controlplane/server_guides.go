package controlplane

import (
	"path"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/msg"
)

func guideToServer(env diagnosis.Env, f diagnosis.Finding) []diagnosis.Instruction {
	a, seen := pathShowing(env, f)
	if !seen {
		return nil
	}
	if url, answers := rightPort(env, a); answers {
		return []diagnosis.Instruction{diagnosis.Advise(msg.New("guide.right-port", "url", url))}
	}
	steps := []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.hop."+string(a.Server.FailedAt), "address", a.Server.Address)),
	}
	if proxy := env.Node.Layout.APIProxy; proxy != "" && !a.Pasted() {
		steps = append(steps, diagnosis.Advise(msg.New("guide.proxy-log"),
			diagnosis.LogCommand(facts.LogSource{Service: facts.Service{Container: proxy}})...))
	}
	if !env.Node.Has(facts.ControlPlaneRole) && !a.ToRancher() {
		steps = append(steps, diagnosis.Advise(msg.New("guide.go-to-control-plane-too"), "wizard"))
	}
	return steps
}

func guideToSAN(env diagnosis.Env, f diagnosis.Finding) []diagnosis.Instruction {
	a, seen := pathShowing(env, f)
	if !seen {
		return nil
	}
	name, profile := a.Host(), distro.Of(env.Node)
	if a.Joins() {
		profile = distro.OfJoined(env.Node, a.Query.Installer)
	}
	add := profile.AddServerName(name)
	return []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.san-use-listed", "name", name)),
		diagnosis.Advise(add), diagnosis.Advise(msg.New("guide.ca-keep-checks")),
	}
}

func guideToCA(env diagnosis.Env, f diagnosis.Finding) []diagnosis.Instruction {
	keepChecks := diagnosis.Advise(msg.New("guide.ca-keep-checks"))
	switch a, _ := pathShowing(env, f); {
	case a.Strict:
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.agent-strict")), inspect.WhereToGetToken(a.Query),
		}
	case a.ToRancher() && (len(a.Pinned) == 0 || a.Pinned[0] == a.Offered):
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.ca-rancher-chain", "address", a.Server.Address)), keepChecks,
		}
	case a.Joins():
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.ca-right-cluster", "address", a.Server.Address)),
			inspect.WhereToGetToken(a.Query), keepChecks,
		}
	case !f.Reported:
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.ca-local", "path", env.Node.Layout.Kubeconfig)), keepChecks,
		}
	}
	ca := "/etc/kubernetes/ssl/kube-ca.pem"
	if distro.Of(env.Node).RunsInContainers() && !f.Elsewhere {
		ca = path.Join(path.Dir(env.Node.Layout.Kubeconfig), path.Base(ca))
	}
	return []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.ca-compare"), "openssl",
			"x509", "-noout", "-fingerprint", "-sha256", "-in", ca),
		diagnosis.Advise(msg.New("guide.ca-separate")),
	}
}

package flows

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/joincmd"
	"k8s-wizard/internal/msg"
)

// approach is one way to the cluster and how far it leads: by the kubelet's
// kubeconfig, by the server that an agent is set to join, or by a pasted command.
type approach struct {
	facts.Trial
	// query is zero for the kubeconfig.
	query facts.JoinQuery
	// source is where the address is written; empty for a pasted command.
	source string
	// confidence is what a failure on this way proves.
	confidence Confidence
	// first is set when the node has yet to join.
	first bool
}

func (a approach) pasted() bool { return a.query.Handle == AnswerJoin }

// joins is false for the kubeconfig, whose server no join waits for.
func (a approach) joins() bool { return a.query.Installer != "" }

func (a approach) host() string {
	host, _, _ := net.SplitHostPort(a.Server.Address)
	return host
}

// neverConnected is set where a proxy might have got further.
func (a approach) neverConnected() bool {
	return slices.Contains([]facts.Hop{facts.HopName, facts.HopRoute, facts.HopTCP}, a.Server.FailedAt)
}

// via tries the same server at another address.
func (a approach) via(env Env, address string) (facts.Server, error) {
	if !a.joins() {
		return apiServer(env, address)
	}
	a.query.Via = address
	trial, err := facts.JoinTrial.Ask(env, a.query)
	return trial.Server, err
}

// remote places a fault of the server's own on the machine that has it.
func (a approach) remote(env Env, f Finding) Finding {
	f.Elsewhere, f.seenFromAfar = true, true
	if !env.Node.IsSelf(a.host()) {
		f.Host = a.host()
	}
	return f
}

// rehearse tries the join without registering the node.
func rehearse(env Env, a approach, proxied bool) (approach, error) {
	var err error
	a.Trial, err = facts.JoinTrial.Ask(env, a.query)
	if proxied && a.neverConnected() {
		a.confidence = Possible // the wizard dials directly, and the installer would not
	}
	return a, err
}

// apiServer tries the server of the kubelet's kubeconfig, at the address via if that is given.
func apiServer(env Env, via string) (facts.Server, error) {
	return facts.APIServer.Ask(env, facts.ServerQuery{Kubeconfig: env.Node.Layout.Kubeconfig, Via: via})
}

// ownApproach is the kubeconfig's or, while that leads nowhere, the configured server's.
func ownApproach(env Env) (approach, error) {
	if env.Node.Distribution == facts.NoKubernetes {
		return approach{}, nil
	}
	server, err := apiServer(env, "")
	if err != nil || server.FailedAt != "" {
		switch a, applies, trialErr := configuredApproach(env); {
		case !applies:
		case a.first, trialErr == nil && a.Server.FailedAt != "":
			return a, trialErr
		}
	}
	return approach{Trial: facts.Trial{Server: server}, source: env.Node.Layout.Kubeconfig, confidence: env.unlessSettling(Confirmed)}, err
}

// waitsToJoin reports whether RKE2 or k3s has no working kubelet, and was not merely stopped.
func waitsToJoin(env Env) bool {
	if !isSupervised(env.Node) {
		return false
	}
	server, err := apiServer(env, "")
	if facts.Is(err, facts.Missing) {
		return true
	}
	process, err := facts.ServiceState.Ask(env, env.Node.Layout.Kubelet)
	if err != nil || strings.HasPrefix(process.State, "inactive") {
		return false
	}
	return server.FailedAt != "" || !strings.HasPrefix(process.State, "active") || outOfTouch(env)
}

// outOfTouch reports whether the cluster is known not to hear from this node.
func outOfTouch(env Env) bool {
	if env.Node.Layout.Agentless {
		return false
	}
	node, err := registration(env)
	return err == nil && (node.Heartbeat == nil || *node.Heartbeat > 2*leaseDuration)
}

// configuredApproach leaves a working node alone: the server that it first
// joined may be long gone, and its token expired, with no harm done.
func configuredApproach(env Env) (a approach, applies bool, err error) {
	if !waitsToJoin(env) {
		return a, false, nil
	}
	settings, err := facts.Enrolment.Ask(env, facts.None{})
	if err != nil || settings.Server.Value == "" || settings.Joined && settings.AsServer {
		return a, false, err
	}
	a = approach{
		query: facts.JoinQuery{
			Installer: facts.Installer(env.Node.Distribution), URL: settings.Server.Value, AsServer: settings.AsServer, Handle: facts.ConfiguredToken,
		},
		source: cmp.Or(settings.Server.Place(), env.Node.Layout.Kubelet.Unit), confidence: env.unlessSettling(Confirmed), first: !settings.Joined,
	}
	if settings.Joined {
		a.confidence = env.unlessSettling(Likely) // it also remembers other servers
	}
	a, err = rehearse(env, a, settings.Proxied)
	return a, true, err
}

func pastedApproach(env Env) (a approach, given bool, err error) {
	if env.Answers[AnswerJoin] == "" {
		return a, false, nil
	}
	command, _, err := joincmd.Parse(env.Answers[AnswerJoin])
	if err != nil {
		return a, true, &facts.Problem{Reason: facts.Malformed, Subject: "--answer " + AnswerJoin}
	}
	name := cmp.Or(command.NodeName, env.Node.Kubelet.OwnName, env.Node.Kubelet.NodeName, env.Node.Hostname)
	if command.Installer == facts.RancherAgent && command.NodeName == "" {
		name, _, _ = strings.Cut(name, ".")
	}
	a, err = rehearse(env, approach{confidence: Confirmed, first: true, query: facts.JoinQuery{
		Installer: command.Installer, URL: command.URL, Pins: command.Pins, AsServer: command.AsServer,
		NodeName: strings.ToLower(name), StrictVerify: command.StrictVerify, Handle: AnswerJoin,
	}}, command.Proxied)
	return a, true, err
}

// approaches lists those that could be tried, a pasted one first.
func approaches(env Env) []approach {
	pasted, _, _ := pastedApproach(env)
	own, _ := ownApproach(env)
	return slices.DeleteFunc([]approach{pasted, own}, func(a approach) bool { return a.Server.Address == "" })
}

// whereToGetToken says where to get a fresh join command or token.
func whereToGetToken(join facts.JoinQuery) Instruction {
	dir := "/var/lib/rancher/" + string(join.Installer) + "/server/"
	switch {
	case join.Installer == facts.KubeadmJoin:
		return advise(msg.New("guide.token-kubeadm"), "kubeadm", "token", "create", "--print-join-command")
	case join.Installer.Supervised() && join.AsServer:
		return advise(msg.New("guide.token-supervisor"), "cat", dir+"token")
	case join.Installer.Supervised():
		// Where the cluster has an agent-token, the servers' own does not admit an agent.
		return advise(msg.New("guide.token-agent"), "cat", dir+"agent-token")
	}
	return advise(msg.New("guide.token-rancher"))
}

// joinIsBlocked reports whether one of the findings is why the node has not joined.
func joinIsBlocked(_ Env, findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.blocksJoin && f.Firm() })
}

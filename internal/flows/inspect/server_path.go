package inspect

import (
	"cmp"
	"net"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/joincmd"
	"k8s-wizard/internal/msg"
)

// ServerPath is one way to the cluster and how far it leads: by the kubelet's
// kubeconfig, by the server that an agent is set to join, or by a pasted command.
type ServerPath struct {
	facts.Trial
	// Query is zero for the kubeconfig.
	Query facts.JoinQuery
	// Source is where the address is written; empty for a pasted command.
	Source string
	// Confidence is what a failure on this way proves.
	Confidence diagnosis.Confidence
	// First is set when the node has yet to join.
	First bool
}

// Pasted reports whether it is the way of the operator's join command.
func (a ServerPath) Pasted() bool { return a.Query.Handle == ids.AnswerJoin }

// Joins is false for the kubeconfig, whose server no join waits for.
func (a ServerPath) Joins() bool { return a.Query.Installer != "" }

// Host is the server's name or address.
func (a ServerPath) Host() string {
	host, _, _ := net.SplitHostPort(a.Server.Address)
	return host
}

// NeverConnected is set where a proxy might have got further.
func (a ServerPath) NeverConnected() bool {
	return slices.Contains([]facts.Hop{facts.HopName, facts.HopRoute, facts.HopTCP}, a.Server.FailedAt)
}

// Via tries the same server at another address.
func (a ServerPath) Via(env diagnosis.Env, address string) (facts.Server, error) {
	if !a.Joins() {
		return APIServer(env, address)
	}
	a.Query.Via = address
	trial, err := facts.JoinTrial.Ask(env, a.Query)
	return trial.Server, err
}

// Remote places a fault of the server's own on the machine that has it.
func (a ServerPath) Remote(env diagnosis.Env, f diagnosis.Finding) diagnosis.Finding {
	f.Elsewhere, f.ReportedRemotely = true, true
	if !env.Node.IsSelf(a.Host()) {
		f.Host = a.Host()
	}
	return f
}

// tryJoin tries the join without registering the node.
func tryJoin(env diagnosis.Env, a ServerPath, proxied bool) (ServerPath, error) {
	var err error
	a.Trial, err = facts.JoinTrial.Ask(env, a.Query)
	if proxied && a.NeverConnected() {
		a.Confidence = diagnosis.Possible // the wizard dials directly, and the installer would not
	}
	return a, err
}

// APIServer tries the server of the kubelet's kubeconfig, at the address via if that is given.
func APIServer(env diagnosis.Env, via string) (facts.Server, error) {
	return facts.APIServer.Ask(env, facts.ServerQuery{Kubeconfig: env.Node.Layout.Kubeconfig, Via: via})
}

// OwnServerPath is the kubeconfig's or, while that leads nowhere, the configured server's.
func OwnServerPath(env diagnosis.Env) (ServerPath, error) {
	if !env.Node.HasKubernetes() {
		return ServerPath{}, nil
	}
	server, err := APIServer(env, "")
	if err != nil || server.FailedAt != "" {
		switch a, applies, trialErr := ConfiguredServerPath(env); {
		case !applies:
		case a.First, trialErr == nil && a.Server.FailedAt != "":
			return a, trialErr
		}
	}
	return ServerPath{
		Trial: facts.Trial{Server: server}, Source: env.Node.Layout.Kubeconfig,
		Confidence: env.UnlessJustBooted(diagnosis.Confirmed),
	}, err
}

// WaitsToJoin reports whether RKE2 or k3s has no working kubelet, and was not merely stopped.
func WaitsToJoin(env diagnosis.Env) bool {
	if distro.Of(env.Node).Supervisor() == nil {
		return false
	}
	server, err := APIServer(env, "")
	if facts.Is(err, facts.Missing) {
		return true
	}
	process, err := facts.ServiceState.Ask(env, env.Node.Layout.Kubelet)
	if err != nil || strings.HasPrefix(process.State, "inactive") {
		return false
	}
	return server.FailedAt != "" || !strings.HasPrefix(process.State, "active") || HeartbeatLost(env)
}

// HeartbeatLost reports whether the cluster is known not to hear from this node.
func HeartbeatLost(env diagnosis.Env) bool {
	if env.Node.Layout.Agentless {
		return false
	}
	node, err := NodeObject(env)
	return err == nil && (node.Heartbeat == nil || *node.Heartbeat > 2*LeaseDuration)
}

// ConfiguredServerPath leaves a working node alone: the server that it first
// joined may be long gone, and its token expired, with no harm done.
func ConfiguredServerPath(env diagnosis.Env) (a ServerPath, applies bool, err error) {
	if !WaitsToJoin(env) {
		return a, false, nil
	}
	settings, err := facts.Enrolment.Ask(env, facts.None{})
	if err != nil || settings.Server.Value == "" || settings.Joined && settings.AsServer {
		return a, false, err
	}
	a = ServerPath{
		Query: facts.JoinQuery{
			Installer: distro.Of(env.Node).Supervisor().Installer, URL: settings.Server.Value,
			AsServer: settings.AsServer, Handle: facts.ConfiguredToken,
		},
		Source:     cmp.Or(settings.Server.Place(), env.Node.Layout.Kubelet.Unit),
		Confidence: env.UnlessJustBooted(diagnosis.Confirmed), First: !settings.Joined,
	}
	if settings.Joined {
		a.Confidence = env.UnlessJustBooted(diagnosis.Likely) // it also remembers other servers
	}
	a, err = tryJoin(env, a, settings.Proxied)
	return a, true, err
}

// PastedServerPath tries the operator's join command, if one was given.
func PastedServerPath(env diagnosis.Env) (a ServerPath, given bool, err error) {
	if env.Answers[ids.AnswerJoin] == "" {
		return a, false, nil
	}
	command, _, err := joincmd.Parse(env.Answers[ids.AnswerJoin])
	if err != nil {
		return a, true, &facts.Problem{Reason: facts.Malformed, Subject: "--answer " + ids.AnswerJoin}
	}
	name := cmp.Or(command.NodeName, env.Node.Kubelet.OwnName, env.Node.Kubelet.NodeName, env.Node.Hostname)
	if command.Installer == facts.RancherAgent && command.NodeName == "" {
		name, _, _ = strings.Cut(name, ".")
	}
	a, err = tryJoin(env, ServerPath{Confidence: diagnosis.Confirmed, First: true, Query: facts.JoinQuery{
		Installer: command.Installer, URL: command.URL, Pins: command.Pins, AsServer: command.AsServer,
		NodeName: strings.ToLower(name), StrictVerify: command.StrictVerify, Handle: ids.AnswerJoin,
	}}, command.Proxied)
	return a, true, err
}

// ServerPaths lists those that could be tried, a pasted one first.
func ServerPaths(env diagnosis.Env) []ServerPath {
	pasted, _, _ := PastedServerPath(env)
	own, _ := OwnServerPath(env)
	return slices.DeleteFunc([]ServerPath{pasted, own}, func(a ServerPath) bool { return a.Server.Address == "" })
}

// WhereToGetToken says where to get a fresh join command or token.
func WhereToGetToken(join facts.JoinQuery) diagnosis.Instruction {
	dir := "/var/lib/rancher/" + string(join.Installer) + "/server/"
	switch {
	case join.Installer == facts.KubeadmJoin:
		return diagnosis.Advise(msg.New("guide.token-kubeadm"), "kubeadm", "token", "create", "--print-join-command")
	case join.Installer.Supervised() && join.AsServer:
		return diagnosis.Advise(msg.New("guide.token-supervisor"), "cat", dir+"token")
	case join.Installer.Supervised():
		// Where the cluster has an agent-token, the servers' own does not admit an agent.
		return diagnosis.Advise(msg.New("guide.token-agent"), "cat", dir+"agent-token")
	}
	return diagnosis.Advise(msg.New("guide.token-rancher"))
}

// JoinIsBlocked reports whether one of the findings is why the node has not joined.
func JoinIsBlocked(_ diagnosis.Env, findings []diagnosis.Finding) bool {
	return slices.ContainsFunc(findings, func(f diagnosis.Finding) bool { return f.BlocksJoin && f.Firm() })
}

// Ahead is how far this node's clock is ahead of the server's.
func (a ServerPath) Ahead() time.Duration {
	if a.Server.Date.IsZero() {
		return 0
	}
	return a.Server.Now.Sub(a.Server.Date)
}

// ToRancher reports whether the server is Rancher, and not the cluster itself.
func (a ServerPath) ToRancher() bool {
	return a.Query.Installer == facts.RancherAgent || a.Query.Installer == facts.SystemAgent
}

package flows

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/msg"
)

const portsCheck CheckID = "ports-free"

var _ = networkSubject.AddCheck(Check{
	ID:    portsCheck,
	Run:   checkPorts,
	Reads: []CheckID{apiServerCheck, kubeletRunningCheck},
})

const PortInUse CauseID = "port-in-use"

var _ = networkSubject.AddCause(Cause{
	ID:         PortInUse,
	Symptom:    Kubelet,
	Layer:      AccessLayer,
	Check:      portsCheck,
	Explains:   []CauseID{CAMismatch, ControlPlaneDown, ProxyUpstreamWrong, ServerUnreachable},
	Remedies:   []Remedy{{ID: "stop-leftover-unit", Plan: stopLeftoverUnits}},
	Signatures: portInUseLines,
	Inspect:    []string{"ss", "-ltnp"},
	Guide: func(env Env, _ Finding) []Instruction {
		conflicts, _ := portConflicts(env)
		var steps []Instruction
		for _, c := range conflicts {
			text := msg.New("guide.port-holder", "name", c.holder.Name, "port", itoa(c.holder.Port), "owner", c.claim.name)
			steps = append(steps, advise(text, "systemctl", "status", itoa(c.holder.PID)))
		}
		return steps
	},
})

var portInUseLines = lines{
	proves("preflight-port", "[ERROR Port-").with("is in use").until(kubeadmDone),
	// Early kubeadm listed its errors without their tags.
	suggests("preflight-port-untagged", " is in use").with("Port 10", "Port 6443", "Port 23").unless("[ERROR", "[WARNING").until(kubeadmDone),
	hints("preflight-port-ignored", "[WARNING Port-").until(kubeadmDone),
	// Restarting components race their own last run for a moment.
	proves("node-port-taken", "address already in use", "98: Address in use").
		with(":10250", ":10248", ":10249", ":10251", ":10252", ":10255", ":10256", ":10257", ":10258", ":10259", ":10010", ":6443", ":6444", ":9345", ":9099", ":2379", ":2380", ":2381", ":2382").
		alsoAtStart(),
	suggests("rke-port-taken", "port is already allocated", "address already in use").with("rke-etcd-port-listener", "rke-cp-port-listener", "rke-worker-port-listener"),
	hints("any-port-taken", "bind: address already in use"),
}

// portClaim is a component of this node and the ports it listens on by default.
type portClaim struct {
	name    string
	ports   []int
	service facts.Service
	// programs are its processes, where they run in a container.
	programs []string
	// sharesLoopback is set where installers put a balancer on the same port of 127.0.0.1.
	sharesLoopback bool
	failing        bool
	logs           []facts.LogSource
}

func portClaims(env Env) []portClaim {
	layout := env.Node.Layout
	claims := []portClaim{{
		name: "kubelet", ports: []int{10250, 10248}, service: layout.Kubelet, programs: []string{"kubelet", "hyperkube"},
		failing: env.Fails(kubeletRunningCheck), logs: nodeLogs(env),
	}}
	if claim := apiClaim(env); len(claim.ports) > 0 {
		claims = append(claims, claim)
	}
	if etcd := layout.Etcd; etcd != nil && etcd.Problem == nil {
		health, err := facts.EtcdHealth.Ask(env, etcd.Health)
		claim := portClaim{name: "etcd", ports: []int{2379, 2380}, service: etcd.Service, programs: []string{"etcd"}, failing: err == nil && !health.Listening}
		if claim.failing {
			claim.logs = componentLogs(env, "etcd", etcd.Service)
		}
		claims = append(claims, claim)
	}
	return claims
}

// apiClaim is whatever gives this node its API: the server itself, or a local balancer.
func apiClaim(env Env) portClaim {
	layout := env.Node.Layout
	server, err := apiServer(env, "")
	_, port, _ := net.SplitHostPort(server.Address)
	dialled, _ := strconv.Atoi(port)
	claim := portClaim{name: apiServerName, service: layout.Kubelet, programs: []string{apiServerName, "hyperkube"}}
	switch env.Node.Distribution {
	case facts.RKE1:
		claim.ports, claim.service = []int{dialled}, facts.Service{Container: apiServerName}
		if layout.APIProxy != "" {
			claim.name, claim.service, claim.programs = layout.APIProxy, facts.Service{Container: layout.APIProxy}, []string{"nginx"}
		}
	case facts.K3s:
		claim.name, claim.ports = layout.Kubelet.Unit, []int{dialled}
	case facts.RKE2:
		claim.name, claim.ports = layout.Kubelet.Unit, []int{dialled, 6444}
		if layout.Admin.Kubeconfig != "" {
			claim.ports[1] = 9345
		}
	default:
		if manifest, _ := apiServerManifest(env); manifest.Path != "" {
			claim.ports, claim.sharesLoopback = []int{manifest.Port}, true
		}
	}
	if claim.failing = err == nil && server.FailedAt != "" || env.Fails(apiServerCheck); claim.failing {
		claim.logs = componentLogs(env, apiServerName, claim.service)
	}
	return claim
}

func (c portClaim) owns(holder facts.PortHolder) bool {
	return holder.Own || holder.Unit == "" && !holder.InSession && slices.Contains(c.programs, holder.Name)
}

type portConflict struct {
	claim  portClaim
	holder facts.PortHolder
	// complaint is the component's own word that the port is taken.
	complaint []Evidence
}

// portConflicts looks only at the ports of a component that fails or complains:
// one that works has its ports, whichever it was told to use.
func portConflicts(env Env) ([]portConflict, error) {
	var conflicts []portConflict
	for _, claim := range portClaims(env) {
		for _, port := range claim.ports {
			complaint := Quote(env, portInUseLines, func(log Log, match logs.Match) bool {
				return log.Within(match, backOffHorizon) && strings.Contains(match.Text, ":"+itoa(port)+":")
			}, claim.logs...)
			if !claim.failing && len(complaint) == 0 {
				continue
			}
			holders, err := holdersOf(env, claim.service, port)
			if err != nil {
				return nil, err
			}
			if len(holders) == 0 || slices.ContainsFunc(holders, claim.owns) {
				continue
			}
			// A listener on one address, such as a balancer's virtual one, may be in nobody's way.
			if ip, _ := netip.ParseAddr(holders[0].IP); ip.IsUnspecified() || ip.IsLoopback() && !claim.sharesLoopback || len(complaint) > 0 {
				conflicts = append(conflicts, portConflict{claim, holders[0], complaint})
			}
		}
	}
	return conflicts, nil
}

func holdersOf(env Env, service facts.Service, port int) ([]facts.PortHolder, error) {
	listeners, err := facts.Listeners.Ask(env, facts.None{})
	if !slices.ContainsFunc(listeners, func(l facts.Listener) bool { return l.Port == port }) {
		return nil, err
	}
	holders, err := facts.PortHolders.Ask(env, service)
	return slices.DeleteFunc(holders, func(h facts.PortHolder) bool { return h.Port != port }), err
}

func checkPorts(env Env) (Result, error) {
	conflicts, err := portConflicts(env)
	if err != nil || len(conflicts) == 0 {
		return passed(msg.Message{}), err
	}
	finding := found(PortInUse, Likely)
	for _, c := range conflicts {
		address, pid := net.JoinHostPort(c.holder.IP, itoa(c.holder.Port)), itoa(c.holder.PID)
		text := msg.New("evidence.port-held", "address", address, "owner", c.claim.name, "name", c.holder.Name, "pid", pid)
		if c.holder.Unit != "" {
			text = msg.New("evidence.port-held-by-unit", "address", address, "owner", c.claim.name, "name", c.holder.Name, "pid", pid, "unit", c.holder.Unit)
		}
		finding.Evidence = append(append(finding.Evidence, Evidence{Text: text, Source: "ss -ltnp"}), c.complaint...)
		if len(c.complaint) > 0 {
			finding.Confidence = Confirmed
		}
	}
	first := conflicts[0].holder
	return failed(msg.New("detail.port-held", "port", itoa(first.Port), "name", first.Name), finding), nil
}

package probes

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

// supervisor is a unit of RKE2 or k3s, which runs the kubelet and containerd itself.
type supervisor struct {
	distribution facts.Distribution
	unit         string
	server       bool
}

// supervisorOf is the one that detection found.
func supervisorOf(n facts.Node) (supervisor, bool) {
	s := supervisor{n.Distribution, n.Layout.Kubelet.Unit, n.Has(facts.ControlPlaneRole) || n.Has(facts.EtcdRole)}
	return s, n.Distribution == facts.RKE2 || n.Distribution == facts.K3s
}

// supervisorDataDir is the one that detection found, two levels above the kubelet's kubeconfig.
func supervisorDataDir(n facts.Node) string { return path.Dir(path.Dir(n.Layout.Kubeconfig)) }

func (s supervisor) name() string           { return string(s.distribution) }
func (s supervisor) defaultDataDir() string { return "/var/lib/rancher/" + s.name() }

// fileSighting finds a node whose units cannot be seen: systemd is silent, or absent.
func (s supervisor) fileSighting(host *node.Host) sighting {
	dir := s.defaultDataDir()
	if host.Exists(path.Join(dir, "agent/kubelet.kubeconfig")) && s.server == host.Exists(path.Join(dir, "server")) {
		return configured
	}
	return unseen
}

func (run *Run) layOutSupervised(ctx context.Context, n *facts.Node, s supervisor, unit node.Unit) {
	n.Distribution = s.distribution
	config := run.supervisorConfig(s, run.unitCommand(unit))
	binary := s.name()
	if len(config.args) > 1 {
		binary = config.args[0]
	}
	// A drop-in may give the unit another role than its name or its file says.
	if role := subcommand(config.args); role == "server" || role == "agent" {
		s.server = role == "server"
	}
	n.Version = run.version(ctx, binary)
	dataDir := cmp.Or(config.value("data-dir"), s.defaultDataDir())

	service, logFile := facts.Service{Unit: s.unit}, run.supervisorLogFile(s, config, unit)
	n.Kubelet, run.launch = run.supervisedKubelet(config, unit, dataDir), run.supervisedLaunch(s, config, dataDir)
	n.Layout = facts.Layout{
		Kubelet:       service,
		KubeletLog:    cmp.Or(logFile, facts.LogSource{Service: service, Component: "kubelet"}),
		SupervisorLog: logFile,
		Kubeconfig:    path.Join(dataDir, "agent/kubelet.kubeconfig"),
		Runtime: facts.Runtime{
			Name: facts.Containerd, Socket: "/run/k3s/containerd/containerd.sock", Service: service,
			Config: path.Join(dataDir, "agent/etc/containerd/config.toml"), Generated: true,
		},
	}
	if s.distribution == facts.RKE2 {
		n.Layout.KubeletIsChild = true
		n.Layout.KubeletLog = cmp.Or(rke2KubeletLog(config, dataDir), n.Layout.KubeletLog)
	}
	if endpoint := config.value("container-runtime-endpoint"); endpoint != "" {
		n.Layout.Runtime = runtimeAt(endpoint)
	} else if config.isSet("docker") {
		n.Layout.Runtime = dockerRuntime()
	} else {
		n.Layout.RuntimeLog = facts.LogSource{
			Path: path.Join(dataDir, "agent/containerd/containerd.log"), Component: "containerd",
		}
	}
	if s.server && s.distribution == facts.K3s {
		layOutK3sServer(n, config)
	}
	if s.server {
		n.Layout.Admin.Kubeconfig = cmp.Or(config.value("write-kubeconfig"),
			path.Join("/etc/rancher", s.name(), s.name()+".yaml"))
		n.Layout.Etcd = run.supervisedEtcd(n, s, config, dataDir)
		file := path.Join(dataDir, "server/db/state.db")
		if n.Layout.Etcd == nil && config.value("datastore-endpoint") == "" && run.Host.Exists(file) {
			n.Layout.SQLite = file
		}
	}
	tainted := slices.ContainsFunc(config.list("node-taint"), func(taint string) bool {
		return strings.Contains(taint, ":No")
	})
	n.Roles = roles(n.Layout.Etcd != nil, s.server && !config.isSet("disable-apiserver"),
		!s.server || !tainted && !n.Layout.Agentless)
}

// layOutK3sServer reads the options that RKE2 fixes.
func layOutK3sServer(n *facts.Node, config *supervisorConfig) {
	for _, value := range []string{cmp.Or(config.value("https-listen-port"), "6443"), config.value("supervisor-port")} {
		if port, _ := strconv.Atoi(value); port > 0 && !slices.Contains(n.Layout.ServerPorts, port) {
			n.Layout.ServerPorts = append(n.Layout.ServerPorts, port)
		}
	}
	if n.Layout.Agentless = config.isSet("disable-agent"); n.Layout.Agentless {
		n.Layout.Runtime, n.Layout.RuntimeLog, n.Kubelet.StaticPodDir = facts.Runtime{}, facts.LogSource{}, ""
	}
}

// supervisedKubelet reads RKE2's child process. k3s has none, so its options stand in.
func (run *Run) supervisedKubelet(config *supervisorConfig, unit node.Unit, dataDir string) facts.Kubelet {
	if process, alive := run.kubeletUnder(unit.PID); alive {
		kubelet := run.kubelet(run.processCommand(process))
		kubelet.CgroupDriver.Path, kubelet.CgroupDriver.Line = "", 0 // generated, so an edit would be lost
		return kubelet
	}
	args := append([]string{"kubelet", "--hostname-override=" + config.value(
		"node-name"), "--eviction-hard=" + supervisedEviction}, config.flagsFor("kubelet")...)
	kubelet := run.kubelet(command{configured: words(args)})
	kubelet.NodeIP = cmp.Or(config.value("node-ip"), "auto") // the supervisor always passes one
	kubelet.StaticPodDir = path.Join(dataDir, "agent/pod-manifests")
	kubelet.Problem = config.problem
	// Unless told otherwise, the supervisor picks one driver for both sides.
	kubelet.CgroupDriver = facts.Setting{Value: flagValue(args, "--cgroup-driver"), Problem: config.problem}
	return kubelet
}

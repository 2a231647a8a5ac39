package probes

import (
	"cmp"
	"context"
	"path"
	"slices"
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

func supervisors() []supervisor {
	return []supervisor{
		{facts.RKE2, "rke2-server.service", true},
		{facts.RKE2, "rke2-agent.service", false},
		{facts.K3s, "k3s.service", true},
		{facts.K3s, "k3s-agent.service", false},
	}
}

func supervisorOf(n facts.Node) (supervisor, bool) {
	for _, s := range supervisors() {
		if s.unit == n.Layout.Kubelet.Unit {
			return s, true
		}
	}
	return supervisor{}, false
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

func (l *Look) layOutSupervised(ctx context.Context, n *facts.Node, s supervisor, unit node.Unit) {
	n.Distribution = s.distribution
	config := l.supervisorConfig(s, l.unitCommand(unit))
	binary := s.name()
	if len(config.args) > 1 {
		// k3s.service is a server or an agent by its first argument.
		binary, s.server = config.args[0], s.server && config.args[1] != "agent"
	}
	n.Version = l.version(ctx, binary)
	dataDir := cmp.Or(config.value("data-dir"), s.defaultDataDir())

	service := facts.Service{Unit: s.unit}
	n.Kubelet, l.launch = l.supervisedKubelet(config, unit, dataDir), l.supervisedLaunch(s, config, dataDir)
	n.Layout = facts.Layout{
		Kubelet:    service,
		KubeletLog: facts.LogSource{Service: service, Component: "kubelet"},
		Kubeconfig: path.Join(dataDir, "agent/kubelet.kubeconfig"),
		Runtime: facts.Runtime{
			Name: facts.Containerd, Socket: "/run/k3s/containerd/containerd.sock", Service: service,
			Config: path.Join(dataDir, "agent/etc/containerd/config.toml"), Generated: true,
		},
	}
	if s.distribution == facts.RKE2 {
		n.Layout.KubeletIsChild = true
		n.Layout.KubeletLog = facts.LogSource{Path: path.Join(dataDir, "agent/logs/kubelet.log"), Component: "kubelet"}
	}
	if endpoint := config.value("container-runtime-endpoint"); endpoint != "" {
		n.Layout.Runtime = runtimeAt(endpoint)
	} else if config.isSet("docker") {
		n.Layout.Runtime = dockerRuntime()
	}
	if s.server {
		n.Layout.Admin.Kubeconfig = cmp.Or(config.value("write-kubeconfig"), path.Join("/etc/rancher", s.name(), s.name()+".yaml"))
		n.Layout.Etcd = l.supervisedEtcd(n, s, config, dataDir)
		if file := path.Join(dataDir, "server/db/state.db"); n.Layout.Etcd == nil && config.value("datastore-endpoint") == "" && l.Host.Exists(file) {
			n.Layout.SQLite = file
		}
	}
	tainted := slices.ContainsFunc(config.list("node-taint"), func(taint string) bool { return strings.Contains(taint, ":No") })
	n.Roles = roles(n.Layout.Etcd != nil, s.server && !config.isSet("disable-apiserver"), !s.server || !tainted)
}

// supervisedKubelet reads RKE2's child process. k3s has none, so its options stand in.
func (l *Look) supervisedKubelet(config *supervisorConfig, unit node.Unit, dataDir string) facts.Kubelet {
	if process, alive := l.kubeletUnder(unit.PID); alive {
		kubelet := l.kubelet(l.processCommand(process))
		kubelet.CgroupDriver.Path, kubelet.CgroupDriver.Line = "", 0 // generated, so an edit would be lost
		return kubelet
	}
	args := append([]string{"kubelet", "--hostname-override=" + config.value("node-name"), "--eviction-hard=" + supervisedEviction}, config.flagsFor("kubelet")...)
	kubelet := l.kubelet(command{configured: words(args)})
	kubelet.NodeIP = cmp.Or(config.value("node-ip"), "auto") // the supervisor always passes one
	kubelet.StaticPodDir = path.Join(dataDir, "agent/pod-manifests")
	kubelet.Problem = config.problem
	// Unless told otherwise, the supervisor picks one driver for both sides.
	kubelet.CgroupDriver = facts.Setting{Value: flagValue(args, "--cgroup-driver"), Problem: config.problem}
	return kubelet
}

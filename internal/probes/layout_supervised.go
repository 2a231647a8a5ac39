package probes

import (
	"cmp"
	"context"
	"net"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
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

func (l *Look) supervisedEtcd(n *facts.Node, s supervisor, config *supervisorConfig, dataDir string) *facts.Etcd {
	dir := path.Join(dataDir, "server/db/etcd")
	external := config.isSet("disable-etcd") || config.value("datastore-endpoint") != ""
	// A k3s server that neither founds nor joins a cluster keeps its data in SQLite.
	embedded := s.distribution == facts.RKE2 || l.hasEtcdData(dir) || config.isSet("cluster-init") || config.value("server") != ""
	if external || !embedded {
		return nil
	}
	etcd := l.etcdLayout(etcdOptions{flags: words(slices.Concat(supervisedEtcdFlags(n, config, dataDir), l.generatedEtcdFlags(dir), config.flagsFor(etcdName)))})
	etcd.Service, etcd.DataDir, etcd.CertDir = facts.Service{Unit: s.unit}, dir, path.Join(dataDir, "server/tls")
	etcd.Keep = []string{path.Join(dataDir, "server/token"), path.Join(dataDir, "server/cred"), path.Dir(config.main)}
	etcd.JoinsAt = config.value("server")
	etcd.Managed = slices.ContainsFunc(config.files, func(f conf.File) bool { return path.Base(f.Path) == "50-rancher.yaml" })
	if pod, err := l.manifest(path.Join(dataDir, "agent/pod-manifests/etcd.yaml")); err == nil {
		etcd.Owner = l.podEtcd(pod).Owner // RKE2's CIS profile gives it a user
	}
	etcd.SnapshotDir = cmp.Or(config.value("etcd-snapshot-dir"), path.Join(dataDir, "server/db/snapshots"))
	etcd.MayBeNew = config.value("server") != "" || !l.Host.Exists(etcd.CertDir)
	etcd.Problem = cmp.Or(config.problem, etcd.Problem)
	if config.isSet("cluster-reset") {
		etcd.ResetSetting = "cluster-reset"
	}
	return etcd
}

func supervisedEtcdFlags(n *facts.Node, config *supervisorConfig, dataDir string) []string {
	tls := path.Join(dataDir, "server/tls/etcd")
	address, _, _ := strings.Cut(cmp.Or(config.list("node-ip")...), ",")
	if address == "" && len(n.Addresses) > 0 {
		address = n.Addresses[0].IP
	}
	return []string{
		"--listen-metrics-urls=http://127.0.0.1:2381", "--initial-advertise-peer-urls=https://" + net.JoinHostPort(address, "2380"),
		"--trusted-ca-file=" + tls + "/server-ca.crt", "--cert-file=" + tls + "/client.crt", "--key-file=" + tls + "/client.key",
		"--peer-trusted-ca-file=" + tls + "/peer-ca.crt", "--peer-cert-file=" + tls + "/peer-server-client.crt", "--peer-key-file=" + tls + "/peer-server-client.key",
	}
}

// generatedEtcdFlags takes only addresses from the file that each start writes: it may hold the last reset's switch.
func (l *Look) generatedEtcdFlags(dir string) (flags []string) {
	generated := etcdOptions{file: conf.File{Path: path.Join(dir, "config")}}
	generated.file.Content, _ = l.Host.ReadFile(generated.file.Path) // there is none before the first start
	for _, option := range []string{"name", "listen-client-urls", "listen-metrics-urls", "listen-peer-urls", "initial-advertise-peer-urls"} {
		if value := generated.value(option); value != "" {
			flags = append(flags, "--"+option+"="+value)
		}
	}
	return flags
}

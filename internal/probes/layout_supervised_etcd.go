package probes

import (
	"cmp"
	"net"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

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

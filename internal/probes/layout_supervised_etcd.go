package probes

import (
	"cmp"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func (run *Run) supervisedEtcd(n *facts.Node, s supervisor, config *supervisorConfig, dataDir string) *facts.Etcd {
	dir, tls := path.Join(dataDir, "server/db/etcd"), path.Join(dataDir, "server/tls")
	snapshots := cmp.Or(config.value("etcd-snapshot-dir"), path.Join(dataDir, "server/db/snapshots"))
	if config.isSet("disable-etcd") || config.value("datastore-endpoint") != "" {
		return nil
	}
	// An operator may bring the CA along long before the installation, but not this key, which is
	// made once and never renewed.
	installed := slices.MaxFunc([]time.Time{
		run.writtenAt(tls + "/server-ca.crt"), run.writtenAt(path.Join(dataDir, "server/cred/ipsec.psk")),
	}, time.Time.Compare)
	// A k3s server that neither founds nor joins a cluster keeps its data in SQLite.
	// One that has taken etcd snapshots has fallen back on it.
	founds := s.distribution == facts.RKE2 || config.isSet("cluster-init")
	embedded := founds || run.hasEtcdData(dir)
	lost := !embedded && run.hasSnapshotSince(snapshots, installed)
	if !embedded && !lost && config.value("server") == "" {
		return nil
	}
	flags := slices.Concat(supervisedEtcdFlags(n, config, dataDir),
		run.generatedEtcdFlags(dir), config.flagsFor(etcdName))
	etcd := run.etcdLayout(etcdOptions{flags: words(flags)})
	etcd.Service, etcd.DataDir, etcd.CertDir = facts.Service{Unit: s.unit}, dir, tls
	etcd.SnapshotDir, etcd.Installed = snapshots, installed
	etcd.Keep = []string{path.Join(dataDir, "server/token"), path.Join(dataDir, "server/cred"), path.Dir(config.main)}
	for _, name := range []string{"state.db", "state.db-wal", "state.db-shm"} {
		if file := path.Join(dataDir, "server/db", name); lost && run.Host.Exists(file) {
			etcd.Fallback = append(etcd.Fallback, file)
		}
	}
	etcd.JoinsAt = config.value("server")
	// With a server and neither a token nor cluster-init, k3s chooses SQLite.
	etcd.Joins = etcd.JoinsAt != "" && (founds || config.value("token") != "" || config.value("token-file") != "")
	etcd.Managed = slices.ContainsFunc(config.files, func(f conf.File) bool {
		return path.Base(f.Path) == "50-rancher.yaml"
	})
	if pod, err := run.manifest(path.Join(dataDir, "agent/pod-manifests/etcd.yaml")); err == nil {
		etcd.Owner = run.podEtcd(pod).Owner // RKE2's CIS profile gives it a user
	}
	// k3s starts etcd seconds after it has made its certificates.
	// RKE2's is a pod, which needs images and a kubelet first.
	etcd.FirstStart = (s.distribution == facts.RKE2 || !run.Host.Exists(tls)) && run.podHasNeverRun(n, etcd)
	etcd.MayBeNew = etcd.Fallback == nil && (etcd.JoinsAt != "" || !run.Host.Exists(tls))
	etcd.Problem = cmp.Or(config.problem, etcd.Problem)
	if config.isSet("cluster-reset") {
		etcd.ResetSetting = "cluster-reset"
	}
	return etcd
}

// hasSnapshotSince leaves out those of an earlier installation, and of a server that has long lived on SQLite.
func (run *Run) hasSnapshotSince(dir string, installed time.Time) bool {
	const month = 30 * 24 * time.Hour
	files := run.describeSnapshots(run.search(path.Join(dir, "*")))
	return slices.ContainsFunc(files, func(s facts.Snapshot) bool {
		return !s.Modified.Before(installed) && s.Age < month && run.looksLikeSnapshot(s.Path)
	})
}

func supervisedEtcdFlags(n *facts.Node, config *supervisorConfig, dataDir string) []string {
	tls := path.Join(dataDir, "server/tls/etcd")
	return []string{
		"--data-dir=" + path.Join(dataDir, "server/db/etcd"), "--listen-metrics-urls=http://127.0.0.1:2381",
		"--initial-advertise-peer-urls=https://" + net.JoinHostPort(supervisedAddress(n, config), "2380"),
		"--trusted-ca-file=" + tls + "/server-ca.crt",
		"--cert-file=" + tls + "/client.crt", "--key-file=" + tls + "/client.key",
		"--peer-trusted-ca-file=" + tls + "/peer-ca.crt", "--peer-cert-file=" + tls + "/peer-server-client.crt",
		"--peer-key-file=" + tls + "/peer-server-client.key",
	}
}

// supervisedAddress is the one that the next start gives etcd: node-ip, or flannel-iface's, or the default route's.
func supervisedAddress(n *facts.Node, config *supervisorConfig) string {
	address, _, _ := strings.Cut(cmp.Or(config.list("node-ip")...), ",")
	if address != "" || len(n.Addresses) == 0 {
		return address
	}
	onInterface := slices.IndexFunc(n.Addresses, func(a facts.Address) bool {
		return a.Interface == config.value("flannel-iface")
	})
	return n.Addresses[max(onInterface, 0)].IP
}

// generatedEtcdFlags takes only addresses from the file that each start writes: it may hold the last reset's switch.
func (run *Run) generatedEtcdFlags(dir string) (flags []string) {
	generated := etcdOptions{file: conf.File{Path: path.Join(dir, "config")}}
	generated.file.Content, _ = run.Host.ReadFile(generated.file.Path) // there is none before the first start
	for _, option := range []string{"name", "listen-client-urls", "listen-metrics-urls", "listen-peer-urls"} {
		if value := generated.value(option); value != "" {
			flags = append(flags, "--"+option+"="+value)
		}
	}
	// RKE2 keeps the founding address in initial-advertise-peer-urls for good. The present one is where it listens.
	present := outwardURL(generated.value("listen-peer-urls"))
	if present != "" && !isLoopbackURL(present) &&
		!strings.Contains(present, "//0.0.0.0:") && !strings.Contains(present, "//[::]:") {
		flags = append(flags, "--initial-advertise-peer-urls="+present)
	}
	return flags
}

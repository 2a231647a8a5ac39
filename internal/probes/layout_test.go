package probes_test

import (
	"strings"
	"testing"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

func TestEtcdIsFoundWhereItsConfigurationPutsIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		build           builder
		data, snapshots string
	}{
		"RKE1, through its mount": {nodetest.RKE1AllRoles, "/var/lib/etcd", nodetest.RKESnapshots},
		"RKE1 under a prefix": {with(nodetest.RKE1AllRoles, func(n *nodetest.Node) {
			n.Docker.Change("etcd", func(c *nodetest.Container) {
				c.Mounts["/var/lib/rancher"], c.Mounts["/var/lib/rancher/etcd/"] = "/elsewhere", "/opt/rke/var/lib/etcd"
			})
		}), "/opt/rke/var/lib/etcd", nodetest.RKESnapshots},
		"kubeadm's hostPath": {with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Replace(nodetest.EtcdManifest, "{path: /var/lib/etcd}", "{path: /srv/restored}")
		}), "/srv/restored", ""},
		"a subPath of it": {with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Replace(nodetest.EtcdManifest, "mountPath: /var/lib/etcd}", "mountPath: /var/lib/etcd, subPath: main}")
		}), "/var/lib/etcd/main", ""},
		"RKE2's data-dir": {func(t testing.TB) *nodetest.Node { return nodetest.RKE2ServerIn(t, "/srv/rke2") }, "/srv/rke2/server/db/etcd", "/srv/rke2/server/db/snapshots"},
		"the last drop-in wins": {with(nodetest.K3sEtcdServer, func(n *nodetest.Node) {
			n.Write("/etc/rancher/k3s/config.yaml.d/10-a.yml", "etcd-snapshot-dir: /first\ndata-dir: /srv/k3s\n")
			n.Write("/etc/rancher/k3s/config.yaml.d/20-b.yaml", "etcd-snapshot-dir: /second\n")
			n.Write("/etc/rancher/k3s/config.yaml.d/30-c.yaml.bak", "etcd-snapshot-dir: /ignored\n")
		}), "/srv/k3s/server/db/etcd", "/second"},
		"a flag outranks the file": {with(configured(nodetest.K3sEtcdServer, "k3s/config.yaml", "cluster-init: true\ndata-dir: /from-file"), func(n *nodetest.Node) {
			n.DropIn("k3s.service", "dir.conf", "ExecStart=\nExecStart=/usr/local/bin/k3s server '--data-dir' '/from-flag'")
			n.Boot("k3s.service")
		}), "/from-flag/server/db/etcd", "/from-flag/server/db/snapshots"},
		"the short flag": {with(nodetest.K3sEtcdServer, func(n *nodetest.Node) {
			n.DropIn("k3s.service", "dir.conf", "ExecStart=\nExecStart=/usr/local/bin/k3s server -d /short")
			n.Boot("k3s.service")
		}), "/short/server/db/etcd", "/short/server/db/snapshots"},
		"k3s hides its arguments": {with(nodetest.K3sEtcdServer, func(n *nodetest.Node) {
			n.DropIn("k3s.service", "dir.conf", "ExecStart=\nExecStart=/usr/local/bin/k3s server --data-dir /hidden")
			pid := n.Spawn(1, 0, "/usr/local/bin/k3s server")
			n.SetUnit("k3s.service", func(u *nodetest.Unit) { u.PID = pid })
		}), "/hidden/server/db/etcd", "/hidden/server/db/snapshots"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			etcd := c.build(t).Env().Node.Layout.Etcd
			if etcd == nil || etcd.DataDir != c.data || etcd.SnapshotDir != c.snapshots {
				t.Errorf("got %+v, want %s and %s", etcd, c.data, c.snapshots)
			}
		})
	}
}

func TestAMovedDataDirMovesTheKubeletsFiles(t *testing.T) {
	t.Parallel()
	layout := nodetest.RKE2ServerIn(t, "/srv/rke2").Env().Node.Layout
	for _, path := range []string{layout.Kubeconfig, layout.KubeletLog.Path, layout.Runtime.Config} {
		if !strings.HasPrefix(path, "/srv/rke2/agent/") {
			t.Errorf("%s did not move", path)
		}
	}
	if layout.Admin.Kubeconfig != "/etc/rancher/rke2/rke2.yaml" || layout.Runtime.Socket != "/run/k3s/containerd/containerd.sock" {
		t.Errorf("these must stay: %s, %s", layout.Admin.Kubeconfig, layout.Runtime.Socket)
	}
}

func TestEtcdsHealthFollowsItsMetricsURL(t *testing.T) {
	t.Parallel()
	n := configured(nodetest.RKE2Server, "rke2/config.yaml", "etcd-arg:\n- listen-metrics-urls=http://0.0.0.0:12381")(t)
	if got := n.Env().Node.Layout.Etcd.Health.URL; got != "http://127.0.0.1:12381" {
		t.Errorf("got %s", got)
	}
}

func TestTheKubeletsDriverIsTracedToItsSource(t *testing.T) {
	t.Parallel()
	withConfigDir := with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
		n.Write("/etc/kubelet.d/10-a.conf", "cgroupDriver: systemd\n")
		n.Write("/etc/kubelet.d/20-b.conf", "kind: KubeletConfiguration\ncgroupDriver: cgroupfs\n")
		n.Write("/etc/kubelet.d/30-c.conf.old", "cgroupDriver: systemd\n")
		n.SetKubelet("v1.30.2", "--config-dir=/etc/kubelet.d")
	})
	for name, c := range map[string]struct {
		build                 builder
		value, place, written string
	}{
		"its file":              {nodetest.KubeadmWorker, "systemd", nodetest.KubeletConfig + ":3", ""},
		"a unit's drop-in":      {nodetest.CgroupMismatch, "cgroupfs", nodetest.DriverDropIn + ":2", ""},
		"while it is stopped":   {with(nodetest.CgroupMismatch, func(n *nodetest.Node) { n.Stop(nodetest.KubeletUnit) }), "cgroupfs", nodetest.DriverDropIn + ":2", ""},
		"its config-dir":        {withConfigDir, "cgroupfs", "/etc/kubelet.d/20-b.conf:2", ""},
		"changed since a start": {with(nodetest.CgroupMismatch, func(n *nodetest.Node) { n.Replace(nodetest.DriverDropIn, "cgroupfs", "systemd") }), "cgroupfs", nodetest.DriverDropIn + ":2", "systemd"},
		"RKE1's entrypoint":     {nodetest.RKE1Worker, "cgroupfs", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := c.build(t).Env().Node.Kubelet.CgroupDriver
			if got.Value != c.value || got.Place() != c.place || got.Written != c.written {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestContainerdsDriverHasNoPlaceWhereAnImportMayOverrideIt(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	driver := func() facts.Setting { return ask(t, n, facts.RuntimeState, n.Env().Node.Layout.Runtime).CgroupDriver }
	n.Replace(nodetest.ContainerdConfig, "version = 2\n", `imports = ["/etc/containerd/conf.d/*.toml"]`+"\nversion = 2")
	if got := driver(); got.Value != "systemd" || got.Place() != nodetest.ContainerdConfig+":7" {
		t.Errorf("with nothing to import: %+v", got)
	}
	n.Write("/etc/containerd/conf.d/gpu.toml", "version = 2\n")
	if got := driver(); got.Value != "systemd" || got.Path != "" {
		t.Errorf("with an import: %+v", got)
	}
}

func TestTheNodesName(t *testing.T) {
	t.Parallel()
	for want, build := range map[string]builder{
		"ash.lan": with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Host.Hostname = "Ash.LAN"
			n.Write(nodetest.KubeletConf, n.API.Kubeconfig("system:node:ash.lan"))
		}),
		"overridden": with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.SetKubelet("v1.27.4", "--hostname-override=Overridden")
			n.Write(nodetest.KubeletConf, n.API.Kubeconfig("system:node:overridden"))
		}),
		"ash-5f3c9a1b": with(configured(nodetest.K3sAgent, "k3s/config.yaml", "with-node-id: true"), func(n *nodetest.Node) {
			n.Write("/var/lib/rancher/k3s/agent/kubelet.kubeconfig", n.API.Kubeconfig("system:node:ash-5f3c9a1b"))
		}),
	} {
		if got := build(t).Env().Node.Kubelet.NodeName; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// etcdUnit is a host that has only etcd, with that [Service] section.
func etcdUnit(t testing.TB, service string) *nodetest.Node {
	n := nodetest.New(t)
	n.Install("etcd.service", service)
	n.SetUnit("etcd.service", func(u *nodetest.Unit) { u.Enabled = true })
	return n
}

func TestEtcdsFlagsCountWithOneDashToo(t *testing.T) {
	t.Parallel()
	etcd := etcdUnit(t, "ExecStart=/usr/bin/etcd --data-dir=/first -data-dir /last -force-new-cluster").Env().Node.Layout.Etcd
	if etcd.DataDir != "/last" || etcd.ResetSetting == "" {
		t.Errorf("in a unit: data in %s, reset setting %q", etcd.DataDir, etcd.ResetSetting)
	}
	etcd = configured(nodetest.K3sEtcdServer, "k3s/config.yaml", "etcd-arg: [-force-new-cluster=true]")(t).Env().Node.Layout.Etcd
	if etcd.ResetSetting == "" {
		t.Error("k3s's etcd-arg was not seen")
	}
}

func TestASettingHasTheFormatOfTheFileThatHoldsIt(t *testing.T) {
	t.Parallel()
	const variables = "/etc/systemd/system/etcd.service.env"
	n := etcdUnit(t, "Environment=ETCD_INITIAL_CLUSTER=a=http://a:2380\nEnvironmentFile="+variables+"\nExecStart=/usr/bin/etcd")
	n.Write(variables, "ETCD_INITIAL_CLUSTER_STATE=new\n")
	etcd := n.Env().Node.Layout.Etcd
	if etcd.InitialCluster.Format != conf.UnitEnv || etcd.InitialState.Format != conf.Env || etcd.InitialState.Path != variables {
		t.Errorf("got %+v and %+v", etcd.InitialCluster, etcd.InitialState)
	}

	n = configured(nodetest.K3sAgent, "k3s/config.yaml", `{server: "https://birch:6443"}`)(t)
	if got := ask(t, n, facts.Enrolment, facts.None{}).Server; got.Value != "https://birch:6443" || got.Format != conf.YAML {
		t.Errorf("YAML in braces: %+v", got)
	}
}

func TestAVariableIsNotTracedToAFileThatTheUnitHasDropped(t *testing.T) {
	t.Parallel()
	n := nodetest.K3sAgent(t)
	n.Write("/etc/old.env", "K3S_URL=https://old:6443\n")
	n.DropIn("k3s-agent.service", "1.conf", "EnvironmentFile=/etc/old.env")
	dropIn := n.DropIn("k3s-agent.service", "2.conf", "EnvironmentFile=\nEnvironment=K3S_URL=https://new:6443")
	if got := ask(t, n, facts.Enrolment, facts.None{}).Server; got.Value != "https://new:6443" || got.Place() != dropIn+":3" {
		t.Errorf("got %+v", got)
	}
}

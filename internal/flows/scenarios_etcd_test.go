package flows_test

import (
	"path"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

// youngMember was founded just now, under a CA of yesterday, and has those keys.
func youngMember(keys ...string) builder {
	return with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
		n.SecureStaticEtcd(24 * time.Hour)
		n.Etcd.Serve(keys...)
	})
}

// The ages of a cluster.
const justFounded, installed time.Duration = 0, 30 * day

// lostCluster is a snapshot of the cluster that was installed a month ago.
func lostCluster() string {
	return nodetest.Sealed(nodetest.DatabaseOf(nodetest.SystemNamespace("installed", 30*day), "/registry/a", "/registry/b", "/registry/c"))
}

func installedAMonthAgo(n *nodetest.Node, server string) {
	n.Write(server+"/tls/server-ca.crt", n.Read(n.WriteKeyPair("/issued").CAFile))
	n.Age(server+"/tls/server-ca.crt", 30*day)
}

// restartedServer is an RKE2 or k3s server, installed a month ago, whose member has just been founded and serves a cluster of that age.
func restartedServer(base builder, age time.Duration, withSnapshot bool) builder {
	return with(base, func(n *nodetest.Node) {
		server := path.Join(n.Etcd.DataDir, "../..")
		installedAMonthAgo(n, server)
		uid := "refounded"
		if age == installed {
			uid = "installed"
		}
		if n.Etcd.Serve(nodetest.SystemNamespace(uid, age), "/registry/a", "/registry/b"); withSnapshot {
			n.Write(server+"/db/snapshots/etcd-snapshot-ash", lostCluster())
		}
	})
}

// restartedRKE1 is the same for RKE1, whose member has those keys.
func restartedRKE1(keys ...string) builder {
	return with(nodetest.RKE1AllRoles, func(n *nodetest.Node) {
		n.Age("/etc/kubernetes/ssl/kube-ca.pem", 30*day)
		n.Etcd.Serve(keys...)
	})
}

// k3sOnSQLiteAgain has lost etcd's directory, and had no cluster-init.
func k3sOnSQLiteAgain(snapshotAge time.Duration) builder {
	return with(nodetest.K3sServer, func(n *nodetest.Node) {
		installedAMonthAgo(n, k3sServer)
		n.Write(k3sServer+"/token", "original\n")
		n.Write(k3sServer+"/db/snapshots/nightly", nodetest.Sealed(nodetest.DatabaseOf(nodetest.BootstrapKey("original"))))
		n.Age(k3sServer+"/db/snapshots/nightly", snapshotAge)
		gone := "http://" + n.Loopback + ":2381"
		n.Write("/etc/rancher/k3s/config.yaml", "etcd-arg: [listen-metrics-urls="+gone+", listen-client-urls="+gone+"]\n")
	})
}

// firstStart is a server that has made its certificates, and whose etcd pod has never run.
func firstStart(n *nodetest.Node) {
	n.Etcd.Wipe()
	n.Etcd.Stop()
	n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = nil })
}

func etcdScenarios(all map[flows.CauseID]coverage) {
	const lostRoot = "docker-data-root-changed; confirmed server-unreachable from docker-data-root-changed"
	all[flows.DockerDataRootChanged] = coverage{fires: []scenario{
		{"data-root moved", nodetest.MovedDataRoot, "", "fault; confirmed " + lostRoot},
		{"its disk is not mounted", with(nodetest.MovedDataRoot, func(n *nodetest.Node) { n.DeclareDisk("/data", false) }), "", "fault; likely " + lostRoot},
		{"storage driver changed", with(nodetest.MovedDataRoot, func(n *nodetest.Node) { n.Docker.Reconfigure(`{"storage-driver": "btrfs"}`) }), "",
			"fault; confirmed " + lostRoot},
	}, nearMisses: []scenario{
		{"an old root beside a rebuilt node", with(nodetest.RKE1Worker, func(n *nodetest.Node) {
			n.Docker.Reconfigure(`{"data-root": "/srv/docker"}`)
			for _, name := range []string{"kubelet", "etcd", "kube-apiserver"} {
				n.Docker.AddRKE(nodetest.Container{Name: name, Image: "rancher/hyperkube:v1.20.4-rancher1"})
			}
			n.Docker.Reconfigure("{}")
		}), "", "healthy"},
		{"an old root has the one container that was lost", with(nodetest.RKE1Worker, func(n *nodetest.Node) {
			n.Docker.Reconfigure(`{"data-root": "/srv/docker"}`)
			n.Docker.AddRKE(nodetest.Container{Name: "nginx-proxy", Image: "rancher/rke-tools:v0.1.50"})
			n.Docker.Reconfigure("{}")
			n.Docker.Remove("nginx-proxy")
		}), "", "unexplained"},
		{"etcd went on writing long after that root was left", with(nodetest.MovedDataRoot, func(n *nodetest.Node) {
			for _, file := range n.Host.Glob(nodetest.DockerRoot + "/containers/*/*") {
				n.Age(file, 90*24*time.Hour)
			}
		}), "", "fault; confirmed etcd-container-missing; confirmed server-unreachable from etcd-container-missing"},
	}}
	all[flows.EtcdContainerMissing] = coverage{fires: []scenario{
		{"removed", nodetest.LostEtcdContainer, "", "fault; confirmed etcd-container-missing; confirmed server-unreachable from etcd-container-missing"},
	}, nearMisses: []scenario{
		{"a worker with an old etcd certificate", with(nodetest.RKE1Worker, func(n *nodetest.Node) { n.Write("/etc/kubernetes/ssl/kube-etcd-192-0-2-10.pem", "") }), "", "healthy"},
		{"a worker with old etcd data", with(nodetest.RKE1Worker, func(n *nodetest.Node) { n.Write("/var/lib/etcd/member/wal/0-0.wal", "log") }), "", "healthy"},
		{"a helper container is missing", nodetest.RKE1AllRoles, "Error: No such container: etcd-rolling-snapshots", "incomplete"},
	}}
	all[flows.EtcdStopped] = coverage{fires: []scenario{
		{"exited", with(with(nodetest.RKE1AllRoles, etcdStopped), apiDown), "", "fault; confirmed etcd-stopped; confirmed server-unreachable from etcd-stopped"},
	}, nearMisses: []scenario{
		{"crashing", with(with(nodetest.RKE1AllRoles, etcdStopped), func(n *nodetest.Node) {
			n.Docker.Change("etcd", func(c *nodetest.Container) { c.Status = "restarting" })
		}), "", "unexplained"},
		{"running without quorum", with(nodetest.RKE1AllRoles, func(n *nodetest.Node) { n.Etcd.LoseQuorum() }), "", "unexplained"},
	}}
	const emptied = "fault; likely etcd-data-missing"
	all[flows.EtcdDataMissing] = coverage{fires: []scenario{
		{"emptied", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) { n.Etcd.Wipe(); n.Etcd.Stop(); n.API.Stop() }), "",
			"fault; likely etcd-data-missing; confirmed server-unreachable from etcd-data-missing"},
		{"started again on nothing", youngMember(), "", "fault; likely etcd-data-missing"},
		{"and written to by an API server that ran on", youngMember("/registry/masterleases/"+nodetest.Address, "compact_rev_key"), "", "fault; likely etcd-data-missing"},
		{"emptied on RKE2", with(nodetest.RKE2Server, func(n *nodetest.Node) { n.Etcd.Wipe(); n.Etcd.LoseQuorum() }), "", "fault; likely etcd-data-missing"},
		{"RKE2 has restarted on nothing", restartedServer(nodetest.RKE2Server, justFounded, true), "", emptied},
		{"and its snapshots went with the directory", with(restartedServer(nodetest.RKE2Server, justFounded, false), func(n *nodetest.Node) {
			n.Edit(n.Etcd.DataDir+"/name", nodetest.Hostname)
		}), "", emptied},
		{"k3s has restarted on nothing", restartedServer(nodetest.K3sEtcdServer, justFounded, true), "", emptied},
		{"the same, with no snapshot", restartedServer(nodetest.K3sEtcdServer, justFounded, false), "", emptied},
		{"k3s has fallen back on SQLite", k3sOnSQLiteAgain(day), "", "fault; confirmed etcd-data-missing"},
		{"RKE1's container has restarted on nothing", restartedRKE1("/registry/masterleases/" + nodetest.Address), "", emptied},
		{"disk not mounted", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) { n.DeclareDisk("/var/lib/etcd", false); n.Etcd.Stop() }), "",
			"fault; confirmed etcd-data-missing"},
	}, nearMisses: []scenario{
		{"restored, or joined, lately", youngMember("/registry/configmaps/kube-system/kubeadm-config"), "", "healthy"},
		{"RKE2 was restored lately", restartedServer(nodetest.RKE2Server, installed, true), "", "healthy"},
		{"k3s has rejoined lately", restartedServer(nodetest.K3sEtcdServer, installed, false), "", "healthy"},
		{"RKE1 was restored lately", restartedRKE1("/registry/secrets/kube-system/full-cluster-state"), "", "healthy"},
		{"RKE2's first start waited for an image", with(restartedServer(nodetest.RKE2Server, justFounded, false), func(n *nodetest.Node) {
			n.Write(n.Etcd.DataDir+"/name", nodetest.Hostname)
			n.Age(n.Etcd.DataDir+"/name", 30*day)
		}), "", "healthy"},
		{"k3s was installed with an old CA", with(restartedServer(nodetest.K3sEtcdServer, justFounded, false), func(n *nodetest.Node) {
			n.Edit(k3sServer+"/cred/ipsec.psk", "")
		}), "", "healthy"},
		{"k3s on SQLite, with an earlier installation's snapshot", k3sOnSQLiteAgain(90 * day), "", "healthy"},
		{"it was begun afresh weeks ago", with(restartedServer(nodetest.K3sEtcdServer, 20*day, true), func(n *nodetest.Node) {
			n.Age(k3sServer+"/db/snapshots/etcd-snapshot-ash", 21*day)
			n.Age(n.Etcd.DataDir+"/member", 20*day)
		}), "", "healthy; warning etcd-data-missing"},
		{"RKE2 has never started", with(nodetest.RKE2Server, firstStart), "", "unexplained"},
		{"its disk is only mounted by hand", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Append("/etc/fstab", "/dev/vdb1 /var/lib/etcd xfs noauto 0 2")
		}), "", "healthy"},
		{"its keys have another prefix", youngMember("/registry-eu/namespaces/kube-system"), "", "healthy"},
		{"disk mounted", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) { n.DeclareDisk("/var/lib/etcd", true) }), "", "healthy"},
		{"a disk of a similar name is not", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) { n.DeclareDisk("/var/lib/etc", false) }), "", "healthy"},
		{"mounted through a symlink", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.DeclareDisk("/srv", false)
			n.Append("/proc/self/mounts", "/dev/vdb1 /var/lib xfs rw 0 0")
			n.Link("/srv", "var/lib")
			n.Replace(nodetest.EtcdManifest, "{path: /var/lib/etcd}", "{path: /srv/etcd}")
		}), "", "healthy"},
		{"it serves all the same", with(nodetest.KubeadmControlPlane, etcdWiped), "", "healthy; warning etcd-data-missing"},
		{"a server that has yet to join", with(nodetest.RKE2Server, func(n *nodetest.Node) {
			n.Write("/etc/rancher/rke2/config.yaml", "server: https://first.test:9345\n")
			n.Etcd.Wipe()
			n.Etcd.LoseQuorum()
		}), "", "unexplained; possible etcd-data-missing"},
		{"never started", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Etcd.Wipe()
			n.Etcd.Stop()
			n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = nil })
		}), "", "unexplained; possible etcd-data-missing"},
	}}

	asked, sound := restoreFailure(snapshotName), nodetest.Snapshot()
	all[flows.EtcdSnapshotMissing] = coverage{fires: []scenario{
		{"only another is here", withSnapshot("older.zip", nodetest.Zip("/backup/older", sound)), asked, "fault; confirmed etcd-snapshot-missing"},
	}, nearMisses: []scenario{
		{"placed since", withSnapshot(snapshotName+".zip", zipped(sound)), asked, "healthy; resolved etcd-snapshot-missing"},
	}}
	const misnamed = "fault; confirmed etcd-snapshot-misnamed; resolved etcd-snapshot-missing"
	all[flows.EtcdSnapshotMisnamed] = coverage{fires: []scenario{
		{"zip renamed", withSnapshot("copy.zip", zipped(sound)), asked, misnamed},
		{"zip repacked", withSnapshot(snapshotName+".zip", nodetest.Zip(snapshotName, sound)), asked, misnamed},
		{"not a zip at all", withSnapshot(snapshotName+".zip", sound), asked, misnamed},
		{"asked for with its extension", withSnapshot(snapshotName+".zip", zipped(sound)), restoreFailure(snapshotName + ".zip"), misnamed},
	}, nearMisses: []scenario{
		{"a bare file of that name", withSnapshot(snapshotName, sound), asked, "healthy; resolved etcd-snapshot-missing"},
	}}
	const corrupt = "fault; confirmed etcd-snapshot-corrupt; resolved etcd-snapshot-missing"
	all[flows.EtcdSnapshotCorrupt] = coverage{fires: []scenario{
		{"one byte changed", withSnapshot(snapshotName+".zip", zipped("X"+sound[1:])), asked, corrupt},
		{"zip cut short", withSnapshot(snapshotName+".zip", zipped(sound)[:60]), asked, corrupt},
		{"no checksum", withSnapshot(snapshotName, nodetest.Database()), asked, corrupt},
	}, nearMisses: []scenario{
		{"damaged, and not asked for", with(withSnapshot("older", "X"+sound[1:]), func(n *nodetest.Node) {
			n.AddSnapshot(snapshotName, sound)
			n.Etcd.LoseQuorum()
		}), "", "unexplained; warning etcd-snapshot-corrupt"},
	}}
}

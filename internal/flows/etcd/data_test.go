package etcd_test

import (
	"path"
	"time"

	"k8s-wizard/internal/flows/etcd"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
)

func withSnapshot(file, content string) flowtest.Builder {
	return flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) {
		n.Write(nodetest.RKESnapshots+"/"+file, content)
	})
}

func zipped(content string) string { return nodetest.Zip("/backup/"+flowtest.SnapshotName, content) }

// youngMember was created just now, under a CA of yesterday, and has those keys.
func youngMember(keys ...string) flowtest.Builder {
	return flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
		n.SecureStaticEtcd(24 * time.Hour)
		n.Etcd.Serve(keys...)
	})
}

// The ages of a cluster.
const justFounded, installed time.Duration = 0, 30 * flowtest.Day

// lostCluster is a snapshot of the cluster that was installed a month ago.
func lostCluster() string {
	return nodetest.Sealed(nodetest.DatabaseOf(nodetest.SystemNamespace("installed", 30*flowtest.Day),
		"/registry/a", "/registry/b", "/registry/c"))
}

func installedAMonthAgo(n *nodetest.Node, server string) {
	n.Write(server+"/tls/server-ca.crt", n.Read(n.WriteKeyPair("/issued").CAFile))
	n.Age(server+"/tls/server-ca.crt", 30*flowtest.Day)
}

// restartedServer is an RKE2 or k3s server, installed a month ago, whose member has just been created and
// serves a cluster of that age.
func restartedServer(base flowtest.Builder, age time.Duration, withSnapshot bool) flowtest.Builder {
	return flowtest.With(base, func(n *nodetest.Node) {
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
func restartedRKE1(keys ...string) flowtest.Builder {
	return flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) {
		n.Age("/etc/kubernetes/ssl/kube-ca.pem", 30*flowtest.Day)
		n.Etcd.Serve(keys...)
	})
}

// k3sOnSQLiteAgain has lost etcd's directory, and had no cluster-init.
func k3sOnSQLiteAgain(snapshotAge time.Duration) flowtest.Builder {
	return flowtest.With(nodetest.K3sServer, func(n *nodetest.Node) {
		installedAMonthAgo(n, k3sServer)
		n.Write(k3sServer+"/token", "original\n")
		n.Write(k3sServer+"/db/snapshots/nightly",
			nodetest.Sealed(nodetest.DatabaseOf(nodetest.BootstrapKey("original"))))
		n.Age(k3sServer+"/db/snapshots/nightly", snapshotAge)
		gone := "http://" + n.Loopback + ":2381"
		n.Write("/etc/rancher/k3s/config.yaml",
			"etcd-arg: [listen-metrics-urls="+gone+", listen-client-urls="+gone+"]\n")
	})
}

var _ = suite.Add(func(all flowtest.Scenarios) {
	const lostRoot = "docker-data-root-changed; confirmed server-unreachable from docker-data-root-changed"
	all[ids.DockerDataRootChanged] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"data-root moved", nodetest.MovedDataRoot, "", "fault; confirmed " + lostRoot},
		{
			"its disk is not mounted",
			flowtest.With(nodetest.MovedDataRoot, func(n *nodetest.Node) { n.DeclareDisk("/data", false) }),
			"", "fault; likely " + lostRoot,
		},
		{"storage driver changed", flowtest.With(nodetest.MovedDataRoot, func(n *nodetest.Node) {
			n.Docker.Reconfigure(`{"storage-driver": "btrfs"}`)
		}), "",
			"fault; confirmed " + lostRoot},
	}, NearMisses: []flowtest.Scenario{
		{"an old root beside a rebuilt node", flowtest.With(nodetest.RKE1Worker, func(n *nodetest.Node) {
			n.Docker.Reconfigure(`{"data-root": "/srv/docker"}`)
			for _, name := range []string{"kubelet", "etcd", "kube-apiserver"} {
				n.Docker.AddRKE(nodetest.Container{Name: name, Image: "rancher/hyperkube:v1.20.4-rancher1"})
			}
			n.Docker.Reconfigure("{}")
		}), "", "healthy"},
		{"an old root has the one container that was lost", flowtest.With(nodetest.RKE1Worker, func(n *nodetest.Node) {
			n.Docker.Reconfigure(`{"data-root": "/srv/docker"}`)
			n.Docker.AddRKE(nodetest.Container{Name: "nginx-proxy", Image: "rancher/rke-tools:v0.1.50"})
			n.Docker.Reconfigure("{}")
			n.Docker.Remove("nginx-proxy")
		}), "", "unexplained"},
		{"etcd went on writing long after that root was left", flowtest.With(nodetest.MovedDataRoot,
			func(n *nodetest.Node) {
				for _, file := range n.Host.Glob(nodetest.DockerRoot + "/containers/*/*") {
					n.Age(file, 90*24*time.Hour)
				}
			}), "", "fault; confirmed etcd-container-missing; confirmed server-unreachable from etcd-container-missing"},
	}}
	all[ids.EtcdContainerMissing] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"removed", nodetest.LostEtcdContainer,
			"", "fault; confirmed etcd-container-missing; confirmed server-unreachable from etcd-container-missing",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"a worker with an old etcd certificate",
			flowtest.With(nodetest.RKE1Worker, func(n *nodetest.Node) {
				n.Write("/etc/kubernetes/ssl/kube-etcd-192-0-2-10.pem", "")
			}), "", "healthy",
		},
		{
			"a worker with old etcd data",
			flowtest.With(nodetest.RKE1Worker, func(n *nodetest.Node) {
				n.Write("/var/lib/etcd/member/wal/0-0.wal", "log")
			}), "", "healthy",
		},
		{
			"a helper container is missing", nodetest.RKE1AllRoles,
			"Error: No such container: etcd-rolling-snapshots", "incomplete",
		},
	}}
	all[ids.EtcdStopped] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"exited", flowtest.With(flowtest.With(nodetest.RKE1AllRoles, flowtest.EtcdStopped), flowtest.APIDown),
			"", "fault; confirmed etcd-stopped; confirmed server-unreachable from etcd-stopped",
		},
	}, NearMisses: []flowtest.Scenario{
		{"crashing", flowtest.With(flowtest.With(nodetest.RKE1AllRoles, flowtest.EtcdStopped), func(n *nodetest.Node) {
			n.Docker.Change("etcd", func(c *nodetest.Container) { c.Status = "restarting" })
		}), "", "unexplained"},
		{
			"running without quorum",
			flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) { n.Etcd.LoseQuorum() }), "", "unexplained",
		},
	}}
	const emptied = "fault; likely etcd-data-missing"
	all[etcd.EtcdDataMissing] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"emptied", flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Etcd.Wipe()
			n.Etcd.Stop()
			n.API.Stop()
		}), "",
			"fault; likely etcd-data-missing; confirmed server-unreachable from etcd-data-missing"},
		{"started again on nothing", youngMember(), "", "fault; likely etcd-data-missing"},
		{
			"and written to by an API server that ran on",
			youngMember("/registry/masterleases/"+nodetest.Address, "compact_rev_key"),
			"", "fault; likely etcd-data-missing",
		},
		{
			"emptied on RKE2", flowtest.With(nodetest.RKE2Server,
				func(n *nodetest.Node) { n.Etcd.Wipe(); n.Etcd.LoseQuorum() }), "", "fault; likely etcd-data-missing",
		},
		{"RKE2 has restarted on nothing", restartedServer(nodetest.RKE2Server, justFounded, true), "", emptied},
		{"and its snapshots went with the directory", flowtest.With(restartedServer(nodetest.RKE2Server,
			justFounded, false), func(n *nodetest.Node) {
			n.Edit(n.Etcd.DataDir+"/name", nodetest.Hostname)
		}), "", emptied},
		{"k3s has restarted on nothing", restartedServer(nodetest.K3sEtcdServer, justFounded, true), "", emptied},
		{"the same, with no snapshot", restartedServer(nodetest.K3sEtcdServer, justFounded, false), "", emptied},
		{"k3s has fallen back on SQLite", k3sOnSQLiteAgain(flowtest.Day), "", "fault; confirmed etcd-data-missing"},
		{
			"RKE1's container has restarted on nothing",
			restartedRKE1("/registry/masterleases/" + nodetest.Address), "", emptied,
		},
		{"disk not mounted", flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.DeclareDisk("/var/lib/etcd", false)
			n.Etcd.Stop()
		}), "",
			"fault; confirmed etcd-data-missing"},
	}, NearMisses: []flowtest.Scenario{
		{"restored, or joined, lately", youngMember("/registry/configmaps/kube-system/kubeadm-config"), "", "healthy"},
		{"RKE2 was restored lately", restartedServer(nodetest.RKE2Server, installed, true), "", "healthy"},
		{"k3s has rejoined lately", restartedServer(nodetest.K3sEtcdServer, installed, false), "", "healthy"},
		{"RKE1 was restored lately", restartedRKE1("/registry/secrets/kube-system/full-cluster-state"), "", "healthy"},
		{"RKE2's first start waited for an image", flowtest.With(restartedServer(nodetest.RKE2Server,
			justFounded, false), func(n *nodetest.Node) {
			n.Write(n.Etcd.DataDir+"/name", nodetest.Hostname)
			n.Age(n.Etcd.DataDir+"/name", 30*flowtest.Day)
		}), "", "healthy"},
		{"k3s was installed with an old CA", flowtest.With(restartedServer(nodetest.K3sEtcdServer, justFounded, false),
			func(n *nodetest.Node) {
				n.Edit(k3sServer+"/cred/ipsec.psk", "")
			}), "", "healthy"},
		{"k3s on SQLite, with an earlier installation's snapshot", k3sOnSQLiteAgain(90 * flowtest.Day), "", "healthy"},
		{"it was begun afresh weeks ago", flowtest.With(restartedServer(nodetest.K3sEtcdServer, 20*flowtest.Day, true),
			func(n *nodetest.Node) {
				n.Age(k3sServer+"/db/snapshots/etcd-snapshot-ash", 21*flowtest.Day)
				n.Age(n.Etcd.DataDir+"/member", 20*flowtest.Day)
			}), "", "healthy; warning etcd-data-missing"},
		{"RKE2 has never started", flowtest.With(nodetest.RKE2Server, flowtest.FirstStart), "", "unexplained"},
		{"its disk is only mounted by hand", flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Append("/etc/fstab", "/dev/vdb1 /var/lib/etcd xfs noauto 0 2")
		}), "", "healthy"},
		{"its keys have another prefix", youngMember("/registry-eu/namespaces/kube-system"), "", "healthy"},
		{
			"disk mounted", flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
				n.DeclareDisk("/var/lib/etcd", true)
			}), "", "healthy",
		},
		{
			"a disk of a similar name is not",
			flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
				n.DeclareDisk("/var/lib/etc", false)
			}), "", "healthy",
		},
		{"mounted through a symlink", flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.DeclareDisk("/srv", false)
			n.Append("/proc/self/mounts", "/dev/vdb1 /var/lib xfs rw 0 0")
			n.Link("/srv", "var/lib")
			n.Replace(nodetest.EtcdManifest, "{path: /var/lib/etcd}", "{path: /srv/etcd}")
		}), "", "healthy"},
		{
			"it serves all the same", flowtest.With(nodetest.KubeadmControlPlane, flowtest.EtcdWiped),
			"", "healthy; warning etcd-data-missing",
		},
		{"a server that has yet to join", flowtest.With(nodetest.RKE2Server, func(n *nodetest.Node) {
			n.Write("/etc/rancher/rke2/config.yaml", "server: https://first.test:9345\n")
			n.Etcd.Wipe()
			n.Etcd.LoseQuorum()
		}), "", "unexplained; possible etcd-data-missing"},
		{"never started", flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Etcd.Wipe()
			n.Etcd.Stop()
			n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = nil })
		}), "", "unexplained; possible etcd-data-missing"},
	}}

	asked, sound := flowtest.RestoreFailure(flowtest.SnapshotName), nodetest.Snapshot()
	all[etcd.EtcdSnapshotMissing] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"only another is here", withSnapshot("older.zip", nodetest.Zip("/backup/older", sound)),
			asked, "fault; confirmed etcd-snapshot-missing",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"placed since", withSnapshot(flowtest.SnapshotName+".zip", zipped(sound)),
			asked, "healthy; resolved etcd-snapshot-missing",
		},
	}}
	const misnamed = "fault; confirmed etcd-snapshot-misnamed; resolved etcd-snapshot-missing"
	all[etcd.EtcdSnapshotMisnamed] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"zip renamed", withSnapshot("copy.zip", zipped(sound)), asked, misnamed},
		{
			"zip repacked", withSnapshot(flowtest.SnapshotName+".zip", nodetest.Zip(flowtest.SnapshotName, sound)),
			asked, misnamed,
		},
		{"not a zip at all", withSnapshot(flowtest.SnapshotName+".zip", sound), asked, misnamed},
		{
			"asked for with its extension", withSnapshot(flowtest.SnapshotName+".zip", zipped(sound)),
			flowtest.RestoreFailure(flowtest.SnapshotName + ".zip"), misnamed,
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"a bare file of that name", withSnapshot(flowtest.SnapshotName, sound),
			asked, "healthy; resolved etcd-snapshot-missing",
		},
	}}
	const corrupt = "fault; confirmed etcd-snapshot-corrupt; resolved etcd-snapshot-missing"
	all[etcd.EtcdSnapshotCorrupt] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"one byte changed", withSnapshot(flowtest.SnapshotName+".zip", zipped("X"+sound[1:])), asked, corrupt},
		{"zip cut short", withSnapshot(flowtest.SnapshotName+".zip", zipped(sound)[:60]), asked, corrupt},
		{"no checksum", withSnapshot(flowtest.SnapshotName, nodetest.Database()), asked, corrupt},
	}, NearMisses: []flowtest.Scenario{
		{"damaged, and not asked for", flowtest.With(withSnapshot("older", "X"+sound[1:]), func(n *nodetest.Node) {
			n.AddSnapshot(flowtest.SnapshotName, sound)
			n.Etcd.LoseQuorum()
		}), "", "unexplained; warning etcd-snapshot-corrupt"},
	}}
})

package guard_test

import (
	"cmp"
	"fmt"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/etcdtest"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

func TestGuardProtectsEtcd(t *testing.T) {
	t.Parallel()
	onUnit := func(verb plan.Verb, unit string) plan.Plan {
		return plan.Plan{Risk: plan.Safe, Steps: []plan.Step{plan.Do(verb, facts.Service{Unit: unit})}}
	}
	restartContainer := func(name string) plan.Plan {
		return plan.Plan{Risk: plan.Safe, Steps: []plan.Step{plan.Do(plan.Restart, facts.Service{Container: name})}}
	}
	etcdFlag := func(flag string) flowtest.Builder {
		return flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) {
			n.Docker.Change("etcd", func(c *nodetest.Container) { c.Args = append(c.Args, flag) })
		})
	}
	k3sOption := func(line string) flowtest.Builder {
		return flowtest.With(nodetest.K3sEtcdServer, func(n *nodetest.Node) {
			n.Write("/etc/rancher/k3s/config.yaml.d/90-local.yaml", line+"\n")
		})
	}
	startDocker := onUnit(plan.Start, node.DockerUnit)
	restartDocker := onUnit(plan.Restart, node.DockerUnit)
	startK3s := onUnit(plan.Start, "k3s.service")
	restartKubelet := onUnit(plan.Restart, nodetest.KubeletUnit)
	recreatePods := restartKubelet
	recreatePods.RestartsPods = true
	only := func(step plan.Step) plan.Plan { return plan.Plan{Risk: plan.Safe, Steps: []plan.Step{step}} }
	moving := func(path string) plan.Plan { return only(plan.Step{Action: &plan.MoveAside{Path: path}}) }
	importImage := only(plan.Step{Action: &plan.Run{Args: []string{"ctr", "images", "import", "pause.tar"}}})
	scaleUp := only(plan.Step{Action: &plan.Scale{To: 1}})
	editAPIServer := only(plan.Step{
		Action: &plan.Edit{File: facts.Location{Path: "/etc/kubernetes/manifests/kube-apiserver.yaml"}},
	})
	startContainerd := onUnit(plan.Start, nodetest.ContainerdUnit)
	restartRKE2 := onUnit(plan.Restart, "rke2-server.service")
	waitsWithoutDisk := flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
		n.Etcd.Stop()
		n.DeclareDisk("/var/lib/etcd", false)
	})
	joining := func(base flowtest.Builder, config string) flowtest.Builder {
		return flowtest.With(base, func(n *nodetest.Node) {
			n.Write(fmt.Sprintf("/etc/rancher/%s/config.yaml", n.Env().Node.Distribution), config)
			n.Etcd.Wipe()
			n.Etcd.Stop()
		})
	}
	downWithout := func(unit, point string) flowtest.Builder {
		return flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Stop(unit)
			n.DeclareDisk(point, false)
		})
	}
	viaCommand := only(plan.Step{
		Action: &plan.Run{Args: []string{"renew"}, Restarts: facts.Service{Unit: "k3s.service"}},
	})

	for name, c := range map[string]struct {
		build flowtest.Builder
		plan  plan.Plan
		// want is the refusal, or else the risk.
		want string
	}{
		"no member":     {nodetest.RKE1Worker, restartDocker, "safe"},
		"k3s on SQLite": {nodetest.K3sServer, onUnit(plan.Restart, "k3s.service"), "destructive"},
		"the same, its API already down": {
			flowtest.With(nodetest.K3sServer, flowtest.APIDown), onUnit(plan.Restart, "k3s.service"), "disruptive",
		},
		"a k3s agent":               {nodetest.K3sAgent, onUnit(plan.Restart, "k3s-agent.service"), "safe"},
		"a start may wake a member": {nodetest.RKE1AllRoles, startDocker, "disruptive"},
		"another container": {
			flowtest.With(nodetest.RKE1AllRoles, flowtest.EtcdWiped), restartContainer("kubelet"), "safe",
		},
		"a static pod outlives the kubelet": {nodetest.KubeadmControlPlane, restartKubelet, "safe"},
		"a stopped member": {
			flowtest.With(nodetest.RKE1AllRoles, flowtest.EtcdStopped), restartDocker, "safe",
		},

		"Docker under a serving member": {nodetest.RKE1AllRoles, restartDocker, "destructive"},
		"stopping Docker":               {nodetest.RKE1AllRoles, onUnit(plan.Stop, node.DockerUnit), "destructive"},
		"a member without a leader": {
			flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) { n.Etcd.LoseQuorum() }),
			restartContainer("etcd"), "destructive",
		},
		"a member that cannot be asked": {
			flowtest.With(nodetest.RKE1AllRoles,
				func(n *nodetest.Node) { n.Remove("/etc/kubernetes/ssl/kube-ca.pem") }), restartDocker, "destructive",
		},
		"recreating etcd's pod": {nodetest.KubeadmControlPlane, recreatePods, "destructive"},
		"restarting k3s":        {nodetest.K3sEtcdServer, onUnit(plan.Restart, "k3s.service"), "destructive"},

		"moving another manifest": {
			nodetest.KubeadmControlPlane, moving("/etc/kubernetes/manifests/proxy.yaml"), "safe",
		},
		"moving etcd's manifest": {nodetest.KubeadmControlPlane, moving(nodetest.EtcdManifest), "destructive"},
		"moving all manifests":   {nodetest.KubeadmControlPlane, moving("/etc/kubernetes"), "destructive"},
		"moving the data":        {nodetest.KubeadmControlPlane, moving("/var/lib"), "refuse.etcd-data"},
		"emptying a log": {
			nodetest.RKE1Worker, only(plan.Step{Action: &plan.Truncate{Path: "/var/log/messages"}}), "destructive",
		},
		"a command that restarts it": {nodetest.K3sEtcdServer, viaCommand, "destructive"},
		"the same, without data": {
			flowtest.With(nodetest.K3sEtcdServer, flowtest.EtcdWiped), viaCommand, "refuse.etcd-empty",
		},
		"its manifest back, without data": {
			flowtest.With(nodetest.KubeadmControlPlane, flowtest.EtcdWiped),
			only(plan.Step{Action: &plan.PutBack{Path: nodetest.EtcdManifest}}), "refuse.etcd-empty",
		},

		"an image for a pod that waits without its disk": {waitsWithoutDisk, importImage, "refuse.unmounted"},
		"the same, with its data": {
			flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) { n.Etcd.Stop() }), importImage, "safe",
		},
		"a change that only the cluster sees": {waitsWithoutDisk, scaleUp, "safe"},
		"a copy of the manifest beside it": {flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Write("/etc/kubernetes/manifests/api.bak", n.Read("/etc/kubernetes/manifests/kube-apiserver.yaml"))
		}), editAPIServer, "refuse.second-manifest"},
		"RKE2's first start": {flowtest.With(nodetest.RKE2Server, flowtest.FirstStart), restartRKE2, "safe"},
		"the same, but etcd has logged": {flowtest.With(flowtest.With(nodetest.RKE2Server, flowtest.FirstStart),
			func(n *nodetest.Node) {
				n.PodLog("kube-system/etcd-"+nodetest.Hostname, "etcd", flowtest.Day, "ready to serve client requests")
			}), restartRKE2, "refuse.etcd-empty"},
		"an RKE2 server that joins": {
			joining(nodetest.RKE2Server, "server: https://first.test:9345\n"), restartRKE2, "safe",
		},
		"a k3s server that joins": {
			joining(nodetest.K3sEtcdServer, "server: https://first.test:6443\ntoken: t\n"),
			onUnit(plan.Restart, "k3s.service"), "safe",
		},
		"without a token it picks SQLite": {
			joining(nodetest.K3sEtcdServer, "server: https://first.test:6443\n"), startK3s, "refuse.etcd-empty",
		},
		"a data directory by etcd's choice": {flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.Replace(nodetest.EtcdManifest, "--data-dir=/var/lib/etcd", "--name=ash")
		}), restartKubelet, "refuse.etcd-unknown"},
		"a relative data directory": {etcdFlag("--data-dir=data"), startDocker, "refuse.etcd-unknown"},

		"containerd without its disk": {
			downWithout(nodetest.ContainerdUnit, "/var/lib/containerd"), startContainerd, "refuse.pods-unmounted",
		},
		"the kubelet without its disk": {
			downWithout(nodetest.KubeletUnit, "/var/lib/kubelet"), restartKubelet, "refuse.pods-unmounted",
		},
		"Longhorn without its disk": {
			downWithout(nodetest.KubeletUnit, "/var/lib/longhorn"), restartKubelet, "refuse.pods-unmounted",
		},
		"a disk that only pods would know": {
			downWithout(nodetest.KubeletUnit, "/data"), restartKubelet, "asks unused-mounts",
		},
		"the boot partition": {downWithout(nodetest.KubeletUnit, "/boot/efi"), restartKubelet, "safe"},
		"pods that run without it already": {
			flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) { n.DeclareDisk("/var/lib/longhorn", false) }),
			restartKubelet, "safe",
		},

		"empty data": {
			flowtest.With(nodetest.RKE1AllRoles, flowtest.EtcdWiped), startDocker, "refuse.etcd-empty",
		},
		"empty data, static pod": {
			flowtest.With(nodetest.KubeadmControlPlane, flowtest.EtcdWiped), restartKubelet, "refuse.etcd-empty",
		},
		"empty data, k3s": {
			flowtest.With(nodetest.K3sEtcdServer, flowtest.EtcdWiped), startK3s, "refuse.etcd-empty",
		},
		"a database without a log": {
			flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) { n.Remove("/var/lib/etcd/member/wal") }),
			startDocker, "refuse.etcd-empty",
		},
		"disk not mounted": {
			flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) { n.DeclareDisk("/var/lib", false) }),
			startDocker, "refuse.unmounted",
		},
		"force-new-cluster":        {etcdFlag("--force-new-cluster"), startDocker, "refuse.etcd-reset-setting"},
		"force-new-cluster is off": {etcdFlag("--force-new-cluster=false"), startDocker, "disruptive"},
		"a WAL kept elsewhere":     {etcdFlag("--wal-dir=/wal"), startDocker, "refuse.etcd-unknown"},
		"the same, Docker down": {
			flowtest.With(etcdFlag("--force-new-cluster"), flowtest.Stopped(node.DockerUnit)),
			startDocker, "refuse.etcd-reset-setting",
		},
		"cluster-reset": {k3sOption("cluster-reset: true"), startK3s, "refuse.etcd-reset-setting"},
		"force-new-cluster, on k3s": {
			k3sOption("etcd-arg+: [force-new-cluster=true]"), startK3s, "refuse.etcd-reset-setting",
		},
		"settings unreadable": {k3sOption("cluster-reset: ["), startK3s, "refuse.etcd-unknown"},
		"force-new-cluster in the environment": {flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) {
			n.Docker.Change("etcd", func(c *nodetest.Container) { c.Env = []string{"ETCD_FORCE_NEW_CLUSTER=true"} })
		}), startDocker, "refuse.etcd-reset-setting"},
		"cluster-reset in a stopped unit's environment file": {flowtest.With(nodetest.K3sEtcdServer,
			func(n *nodetest.Node) {
				n.Write("/etc/systemd/system/k3s.service.env", "K3S_CLUSTER_RESET='true'\n")
				n.DropIn("k3s.service", "env.conf", "EnvironmentFile=-/etc/systemd/system/k3s.service.env")
				n.Stop("k3s.service")
			}), startK3s, "refuse.etcd-reset-setting"},
		"cluster-reset added to a running unit": {flowtest.With(nodetest.K3sEtcdServer, func(n *nodetest.Node) {
			n.DropIn("k3s.service", "reset.conf", "ExecStart=\nExecStart=/usr/local/bin/k3s server --cluster-reset")
		}), onUnit(plan.Restart, "k3s.service"), "refuse.etcd-reset-setting"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			guarded, err := diagnosis.Guard(c.build(t).Env(), c.plan)
			if got := cmp.Or(flowtest.Refusal(err), string(guarded.Risk)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if guarded.Node != nodetest.Hostname {
				t.Errorf("the plan would be confirmed by typing %q", guarded.Node)
			}
		})
	}
}

func TestAnInterruptionIsRatedByTheOthersQuorum(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3)
	want := func(risk plan.Risk, effect string) {
		t.Helper()
		p, err := diagnosis.Guard(c.Node.Env(), plan.Plan{
			Risk: plan.Safe, Steps: []plan.Step{plan.Do(plan.Restart, facts.Service{Unit: etcdtest.Unit})},
		})
		if err != nil || p.Risk != risk || len(p.Effects) != 1 || p.Effects[0].ID != effect {
			t.Errorf("%v: %s, with %v", err, p.Risk, p.Effects)
		}
	}
	want(plan.Disruptive, "effect.others-keep-quorum")
	c.Peers[0].Stop()
	c.Own.Put("second")
	want(plan.Destructive, "effect.others-lose-quorum")
}

func TestMain(m *testing.M) {
	etcdtest.BeProgram()
	m.Run()
}

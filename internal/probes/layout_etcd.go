package probes

import (
	"cmp"
	"path"
	"slices"
	"time"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

const (
	etcdName = "etcd"
	etcdUnit = "etcd.service"
)

// staticEtcd finds kubeadm's member by its manifest, even one that has been moved away.
func (run *Run) staticEtcd(n *facts.Node, manifests string) *facts.Etcd {
	manifest, at := path.Join(manifests, "etcd.yaml"), ""
	absent := !run.Host.Exists(manifest)
	if absent {
		var member bool
		if at, member = run.movedEtcdManifest(n, manifest); !member {
			return nil
		}
	}
	pod, err := run.manifest(cmp.Or(at, manifest))
	etcd := run.podEtcd(pod)
	etcd.Service, etcd.StaticPod, etcd.CertDir = facts.Service{Unit: kubeletUnit}, true, "/etc/kubernetes"
	etcd.Manifest, etcd.ManifestAt, etcd.Absent = manifest, at, absent
	etcd.FirstStart = !etcd.Installed.IsZero() && run.podHasNeverRun(n, etcd)
	if err != nil && (!absent || at != "") {
		etcd.Problem = facts.ProblemOf(manifest, err)
	}
	return etcd
}

// podHasNeverRun looks for what an etcd pod leaves behind. Only a recent installation can still be at its first start.
func (run *Run) podHasNeverRun(n *facts.Node, etcd *facts.Etcd) bool {
	const recent = 7 * 24 * time.Hour
	if !etcd.Installed.IsZero() && time.Since(etcd.Installed) > recent {
		return false
	}
	traces := []string{path.Join(etcd.DataDir, "member"), path.Join(podLogsDir(*n), "kube-system_etcd-*/etcd/*")}
	if etcd.SnapshotDir != "" {
		traces = append(traces, path.Join(etcd.SnapshotDir, "*"))
	}
	return !slices.ContainsFunc(traces, func(pattern string) bool { return len(run.search(pattern)) > 0 })
}

// movedEtcdManifest takes the node for a member only if the wizard parked the manifest, or if
// it has etcd's certificate and data and no API server here that uses another host's etcd.
func (run *Run) movedEtcdManifest(n *facts.Node, manifest string) (at string, member bool) {
	if run.Host.Exists(facts.Parked(manifest)) {
		return facts.Parked(manifest), true
	}
	if !run.Host.Exists("/etc/kubernetes/pki/etcd/server.crt") {
		return "", false
	}
	dir := path.Dir(manifest)
	api, err := run.manifest(path.Join(dir, apiServerName+".yaml"))
	if err == nil && !namesThisHost(n, flagValue(podArgs(api), "--etcd-servers")) ||
		err != nil && !run.Host.Exists(kubeadmAdmin) {
		return "", false
	}
	// Among copies that differ, only the operator can choose.
	copies := slices.CompactFunc(run.manifestCopies(dir, etcdName), func(a, b facts.ManifestCopy) bool {
		first, _ := run.Host.ReadFile(a.Path)
		second, _ := run.Host.ReadFile(b.Path)
		return slices.Equal(first, second)
	})
	if len(copies) != 1 {
		return "", run.hasEtcdData(defaultEtcdDir)
	}
	pod, _ := run.manifest(copies[0].Path) // it has been read
	return copies[0].Path, run.hasEtcdData(run.podEtcd(pod).DataDir)
}

func (run *Run) podEtcd(pod kube.Pod) *facts.Etcd {
	if len(pod.Spec.Containers) == 0 {
		return run.etcdLayout(etcdOptions{})
	}
	container := pod.Spec.Containers[0]
	options := etcdOptions{flags: words(podArgs(pod)), variables: make(variables), mounts: podMounts(pod)}
	for _, variable := range container.Env {
		options.variables[variable.Name] = facts.Setting{Value: variable.Value}
	}
	etcd := run.etcdLayout(options)
	etcd.Image = container.Image
	_, _, inCommand := conf.Flag(container.Command, "--initial-cluster")
	if inCommand && etcd.InitialCluster.Format == conf.Flags {
		// The path is the manifest's, wherever that lies when it is edited.
		command := []string{"spec", "containers", "0", "command"}
		etcd.InitialCluster = facts.Setting{Format: conf.YAML, Key: command, Item: "--initial-cluster"}
		etcd.InitialState = facts.Setting{
			Value: etcd.InitialState.Value, Format: conf.YAML, Key: command, Item: "--initial-cluster-state",
		}
	}
	if security := pod.Spec.SecurityContext; security != nil {
		etcd.Owner = withIDs(etcd.Owner, security.RunAsUser, security.RunAsGroup)
	}
	if security := container.SecurityContext; security != nil {
		etcd.Owner = withIDs(etcd.Owner, security.RunAsUser, security.RunAsGroup)
	}
	return etcd
}

func withIDs(owner facts.Owner, uid, gid *int64) facts.Owner {
	if uid != nil {
		owner.UID = int(*uid)
	}
	if gid != nil {
		owner.GID = int(*gid)
	}
	return owner
}

// unitEtcd is a member with a unit of its own, as kubeasz, KubeKey and Kubespray install it.
// One that is neither enabled nor running has been retired.
func (run *Run) unitEtcd(unit node.Unit) *facts.Etcd {
	if unitSighting(unit) < enabled {
		return nil
	}
	c := run.unitCommand(unit)
	files, _ := run.Host.UnitFiles(unit) // c.problem tells of a failure
	etcd := run.etcdLayout(etcdOptions{flags: c.configured, variables: c.environment})
	etcd.Service, etcd.Binary, etcd.Keep = facts.Service{Unit: etcdUnit}, etcdName, []string{"/etc/kubernetes"}
	etcd.Owner = run.ownerNamed(conf.ServiceUser(files))
	etcd.Problem = cmp.Or(c.problem, etcd.Problem)
	if etcd.Client.CertFile != "" {
		etcd.CertDir = path.Dir(etcd.Client.CertFile)
	}
	if len(c.configured) > 0 {
		// Under a shell, its arguments are a guess.
		if etcd.Binary = c.configured[0].Text; path.Base(etcd.Binary) != etcdName {
			etcd.Problem = &facts.Problem{Reason: facts.Unsupported, Subject: etcdUnit + " ExecStart=" + etcd.Binary}
		}
	}
	return etcd
}

// addUnitEtcd gives a node whose distribution brings no etcd the one that runs beside it, or alone.
func (run *Run) addUnitEtcd(n *facts.Node, unit node.Unit) {
	beside := n.Distribution == facts.Kubeadm || n.Distribution == facts.OtherKubelet
	if n.Layout.Etcd != nil && !n.Layout.Etcd.Absent ||
		!beside && (n.Distribution != facts.NoKubernetes || len(n.Gaps) > 0) {
		return
	}
	etcd := run.unitEtcd(unit)
	if etcd == nil {
		return
	}
	if !beside {
		n.Distribution = facts.EtcdAlone
	}
	n.Layout.Etcd, n.Roles = etcd, roles(true, n.Has(facts.ControlPlaneRole), n.Has(facts.WorkerRole))
}

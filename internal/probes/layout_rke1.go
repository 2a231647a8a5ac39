package probes

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
)

// RKE1 names its other containers as the static pods are named.
const (
	rkeKubelet   = "kubelet"
	rkeProxy     = "nginx-proxy"
	rkeScheduler = "kube-scheduler"
	rkeKubeProxy = "kube-proxy"
)

// rancherNodeAgent is the log of the pod that Rancher runs on each node of a cluster that it provisioned.
const rancherNodeAgent = "/var/log/pods/cattle-system_cattle-node-agent-*"

const rkeKubeconfig = "/etc/kubernetes/ssl/kubecfg-kube-node.yaml"

// rke1Prefix finds the prefix_path under which RKE put its certificates.
func (run *Run) rke1Prefix() (string, bool) {
	for _, prefix := range []string{"/", "/opt/rke", "/mnt/sda1/rke"} {
		if run.Host.Exists(path.Join(prefix, rkeKubeconfig)) {
			return prefix, true
		}
	}
	return "/", false
}

func isRancherAgent(c facts.Container) bool { return facts.ImageIs(c.Image, "rancher/rancher-agent") }

func (run *Run) rke1Sighting(docker facts.DockerInfo) sighting {
	kubelet, _ := docker.Containers.Named(rkeKubelet)
	etcd, _ := docker.Containers.Named(etcdName)
	switch {
	case kubelet.Process.Running || kubelet.Process.State == "restarting" || etcd.Process.Running:
		return running
	case kubelet.Process.Exists || etcd.Process.Exists:
		return enabled
	}
	if _, found := run.rke1Prefix(); found {
		return configured
	}
	if slices.ContainsFunc(docker.Containers, isRancherAgent) {
		return installed
	}
	return unseen
}

// rke1Containers is what Docker shows, completed from its directories when it
// is down or has lost sight of the node's containers.
// The error says why the directories could not be read.
func (run *Run) rke1Containers(docker facts.DockerInfo) (facts.Containers, error) {
	known := slices.Clone(docker.Containers)
	disk, err := facts.DockerOnDisk.Ask(run, facts.None{})
	for _, root := range disk.Roots {
		for _, c := range root.Containers {
			// Beside a live kubelet, an old root may hold roles the node has since given up.
			retired := docker.Containers.Has(rkeKubelet) &&
				(c.Name != etcdName || !run.hasEtcdData(run.containerEtcd(c).DataDir))
			if !known.Has(c.Name) && !retired {
				known = append(known, c)
			}
		}
	}
	return known, err
}

// rke1Settings are the node's containers for a probe that reads their arguments, which Docker also keeps on disk.
func (run *Run) rke1Settings() (facts.Containers, error) {
	docker, err := facts.DockerState.Ask(run, facts.None{})
	if err == nil {
		return docker.Containers, nil
	}
	if stored, diskErr := run.rke1Containers(docker); diskErr == nil && len(stored) > 0 {
		return stored, nil
	}
	return nil, err
}

func (run *Run) hasEtcdData(dir string) bool { return run.Host.Exists(path.Join(dir, "member")) }

func (run *Run) layOutRKE1(n *facts.Node, docker facts.DockerInfo) {
	n.Distribution = facts.RKE1
	containers, err := run.rke1Containers(docker)
	if err != nil && !containers.Has(rkeKubelet) && len(n.Gaps) == 0 { // then nothing shows the node's roles
		n.Gaps = append(n.Gaps, *facts.ProblemOf("Docker", err))
	}
	prefix, _ := run.rke1Prefix()
	kubelet, hasKubelet := containers.Named(rkeKubelet)
	configDir := cmp.Or(kubelet.Mounts["/etc/kubernetes"], path.Join(prefix, "/etc/kubernetes"))

	c := command{configured: words(kubelet.Args)}
	if process, alive := run.kubeletUnder(kubelet.PID); alive {
		c = run.processCommand(process)
	}
	n.Version = facts.ImageTag(kubelet.Image)
	n.Kubelet, run.launch = run.kubelet(c), run.commandLaunch(c)
	n.Kubelet.HostsFile = cmp.Or(kubelet.HostsFile, hostsFile)
	if c.running == nil {
		// The entrypoint appends Docker's driver at each start, so only a process shows it.
		n.Kubelet.CgroupDriver = facts.Setting{}
	}

	service := facts.Service{Container: rkeKubelet}
	n.Layout = facts.Layout{
		Kubelet:    service,
		KubeletLog: facts.LogSource{Service: service, Component: "kubelet"},
		Kubeconfig: path.Join(configDir, "ssl", path.Base(rkeKubeconfig)),
		Runtime:    dockerRuntime(),
		Components: []string{rkeKubelet},
		Etcd:       run.rke1Etcd(n, containers, prefix, configDir),
	}
	n.Layout.Runtime.Dockershim = c.flag("--container-runtime") != "remote" &&
		c.flag("--container-runtime-endpoint") == ""
	if n.Layout.Etcd != nil {
		n.Layout.Components = append(n.Layout.Components, etcdName)
	}
	controlPlane := containers.Has(apiServerName) || containers.Has(controllerName) || containers.Has(rkeScheduler) ||
		!hasKubelet && run.Host.Exists(path.Join(configDir, "ssl/kube-apiserver-key.pem"))
	if controlPlane {
		n.Layout.Components = append(n.Layout.Components, apiServerName, controllerName, rkeScheduler)
		n.Layout.Admin = facts.Credentials{Kubeconfig: n.Layout.Kubeconfig, ViaClusterState: true}
	} else {
		n.Layout.Components = append(n.Layout.Components, rkeProxy)
		n.Layout.APIProxy = rkeProxy
	}
	if containers.Has(rkeKubeProxy) || run.lostKubeProxy(n) {
		n.Layout.Components = append(n.Layout.Components, rkeKubeProxy)
	}
	// With its containers gone, so are the signs of Rancher.
	n.Layout.WithoutRancher = hasKubelet && !run.rancherManages(containers, configDir)
	n.Roles = roles(n.Layout.Etcd != nil, controlPlane, isRKE1Worker(containers, c, n.Layout.Etcd != nil, controlPlane))
}

// lostKubeProxy goes by the link to its log, which RKE makes and nothing removes.
// People remove it on purpose for Cilium.
func (run *Run) lostKubeProxy(n *facts.Node) bool {
	links, _ := run.Host.ReadDir("/var/lib/rancher/rke/log")
	return !n.HasCilium() && slices.ContainsFunc(links, func(link fs.DirEntry) bool {
		return strings.HasPrefix(link.Name(), rkeKubeProxy+"_")
	})
}

func (run *Run) rancherManages(containers facts.Containers, configDir string) bool {
	return slices.ContainsFunc(containers, isRancherAgent) ||
		run.Host.Exists(path.Join(configDir, "ssl/certs/serverca")) || len(run.Host.Glob(rancherNodeAgent)) > 0
}

// isRKE1Worker has little to go by: every role runs a kubelet.
func isRKE1Worker(containers facts.Containers, kubelet command, etcd, controlPlane bool) bool {
	for _, c := range containers {
		if isRancherAgent(c) && slices.Contains(c.Args, "--server") {
			return slices.Contains(c.Args, "--worker") || slices.Contains(c.Args, "--all-roles")
		}
	}
	if controlPlane {
		return containers.Has(rkeKubelet) && !strings.Contains(kubelet.flag("--register-with-taints"), "controlplane")
	}
	return !etcd
}

func (run *Run) containerEtcd(c facts.Container) *facts.Etcd {
	etcd := run.etcdLayout(etcdOptions{flags: words(c.Args), mounts: c.Mounts})
	user, group, _ := strings.Cut(c.User, ":")
	etcd.Image, etcd.Owner = c.Image, run.ownerNamed(user, group)
	return etcd
}

// rke1Etcd recognises an etcd host by its container or, when that is gone, by what it left.
func (run *Run) rke1Etcd(n *facts.Node, containers facts.Containers, prefix, configDir string) *facts.Etcd {
	container, found := containers.Named(etcdName)
	etcd := run.containerEtcd(container)
	if !found {
		etcd.DataDir = path.Join(prefix, defaultEtcdDir)
		hasOwnCertificate := slices.ContainsFunc(n.Addresses, func(a facts.Address) bool {
			return run.Host.Exists(path.Join(configDir, "ssl", "kube-etcd-"+strings.ReplaceAll(a.IP, ".", "-")+".pem"))
		})
		member := hasOwnCertificate || run.hasEtcdData(etcd.DataDir)
		if containers.Has(rkeKubelet) {
			// On a node that works, both may be left from a role or a cluster long gone.
			const leftoverAfter = 7 * 24 * time.Hour
			data, err := facts.EtcdData.Ask(run, etcd.DataDir)
			// such data may be in use, so etcd's guards must apply
			unread := err != nil && !facts.Is(err, facts.Missing)
			member = hasOwnCertificate && (unread || time.Since(data.LastWrite) < leftoverAfter)
		}
		if !member {
			return nil
		}
	}
	etcd.Service = facts.Service{Container: etcdName}
	etcd.CertDir = configDir
	etcd.Managed = run.rancherManages(containers, configDir)
	etcd.SnapshotDir = "/opt/rke/etcd-snapshots" // prefix_path does not move it
	return etcd
}

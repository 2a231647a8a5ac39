package probes

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"

	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.ClusterTraces, (*Run).clusterTraces)
	register(facts.PodProcesses, (*Run).podProcesses)
}

var (
	// Podman's and CRI-O's packages put files beside these, which no cluster left.
	podNetworkFile = regexp.MustCompile(`calico|canal|flannel|cilium|weave|kube-ovn|kuberouter|antrea|multus`)
	podInterface   = regexp.MustCompile(
		`^(?:cni0|flannel[.-].*|vxlan\.calico|cali[0-9a-f]{11}|cilium_.*|weave|kube-bridge|ovn0|antrea-gw0)$`)
	// No CA or signing key can be made again, and RKE's state file holds them all.
	signingKey = regexp.MustCompile(`(?:^|-)ca[.-]key(?:\.pem)?$|^sa\.(?:key|pub)$|service-account-token|\.rkestate$`)
	// inTreePlugins are those whose volumes CSI migration took over.
	inTreePlugins = []string{
		"aws-ebs", "azure-disk", "azure-file", "cinder", "gce-pd", "portworx-volume", "rbd", "vsphere-volume",
	}
)

func (run *Run) clusterTraces(ctx context.Context, _ facts.None) (facts.Traces, error) {
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return facts.Traces{}, err
	}
	if !run.Host.Privileged { // closed directories would look empty
		return facts.Traces{}, &facts.Problem{Reason: facts.Denied, Subject: "/etc/kubernetes"}
	}
	mounts, err := run.mounts()
	if err != nil {
		return facts.Traces{}, err
	}
	var traces facts.Traces
	for _, found := range []facts.Installation{
		run.kubeadmTraces(), run.rke1Traces(ctx),
		run.supervisedTraces(n, facts.RKE2), run.supervisedTraces(n, facts.K3s),
	} {
		if len(found.Files)+len(found.Precious)+len(found.Containers) > 0 {
			traces.Installations = append(traces.Installations, found)
		}
	}
	traces.Network = slices.DeleteFunc(run.Host.Glob("/etc/cni/net.d/[^.]*"), func(file string) bool {
		return !podNetworkFile.MatchString(path.Base(file))
	})
	traces.Network = append(traces.Network, run.globAll("/var/lib/cni/networks/cbr0",
		"/var/lib/cni/networks/k8s-pod-network", "/var/lib/calico/nodename")...)
	interfaces, _ := run.Host.Interfaces()
	for name := range interfaces {
		if podInterface.MatchString(name) {
			traces.Interfaces = append(traces.Interfaces, name)
		}
	}
	slices.Sort(traces.Interfaces)
	pods := path.Join(n.Kubelet.Storage.Root(), "pods")
	for _, m := range mounts {
		if isUnder(m.Point, pods) {
			traces.Mounts++
		}
	}
	for _, plugin := range run.Host.Glob(pods + "/*/volumes/kubernetes.io~*") {
		if slices.Contains(inTreePlugins, strings.TrimPrefix(path.Base(plugin), "kubernetes.io~")) {
			volumes, _ := run.Host.ReadDir(plugin) // only their names: one may be a dead mount
			for _, volume := range volumes {
				traces.InTreeVolumes = append(traces.InTreeVolumes, path.Join(plugin, volume.Name()))
			}
		}
	}
	if run.hasEtcdData(defaultEtcdDir) {
		traces.EtcdData = defaultEtcdDir
	}
	return traces, nil
}

// installation tells the keys that must stay from the files that may go.
func (run *Run) installation(distribution facts.Distribution, patterns ...string) facts.Installation {
	found := facts.Installation{Distribution: distribution}
	for _, file := range run.globAll(patterns...) {
		if signingKey.MatchString(path.Base(file)) {
			found.Precious = append(found.Precious, file)
		} else {
			found.Files = append(found.Files, file)
		}
	}
	return found
}

func (run *Run) kubeadmTraces() facts.Installation {
	patterns := []string{kubeadmKubeconfig, "/etc/kubernetes/bootstrap-kubelet.conf", "/etc/kubernetes/pki/ca.crt"}
	if len(run.globAll(patterns...)) == 0 {
		return run.installation(facts.Kubeadm, "/etc/kubernetes/pki/ca.key") // the rest alone may be anyone's
	}
	found := run.installation(facts.Kubeadm, patterns[0], patterns[1],
		"/etc/kubernetes/*admin.conf", "/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf",
		"/etc/kubernetes/pki/*.crt", "/etc/kubernetes/pki/*.key", "/etc/kubernetes/pki/sa.pub",
		"/etc/kubernetes/pki/etcd/*.crt", "/etc/kubernetes/pki/etcd/*.key",
		kubeadmManifests+"/etcd.yaml", kubeadmManifests+"/kube-apiserver.yaml",
		kubeadmManifests+"/kube-controller-manager.yaml", kubeadmManifests+"/kube-scheduler.yaml",
		"/var/lib/kubelet/pki/kubelet-client-*.pem")
	content, _ := run.Host.ReadFile(patterns[2])
	authorities, _ := cert.ParseCertsPEM(content) // without them, nothing is concluded from a pin
	for _, ca := range authorities {
		found.Pins = append(found.Pins, kubeadmPin(ca))
	}
	return found
}

func (run *Run) rke1Traces(ctx context.Context) facts.Installation {
	prefix, _ := run.rke1Prefix()
	ssl := path.Join(prefix, path.Dir(rkeKubeconfig))
	var found facts.Installation
	if run.Host.Exists(path.Join(ssl, "kube-ca.pem")) || run.Host.Exists(path.Join(prefix, rkeKubeconfig)) {
		// other installers use that directory too
		found = run.installation(facts.RKE1, ssl+"/kube-*.pem", ssl+"/kubecfg-*.yaml")
	}
	found.Distribution = facts.RKE1
	if snapshots := run.Host.Glob("/opt/rke/etcd-snapshots/*"); len(snapshots) > 0 {
		found.Precious = append(found.Precious, path.Dir(snapshots[0]))
	}
	docker, _ := run.dockerIfRancherUsesIt(ctx) // there may be no Docker
	for _, name := range []string{
		rkeKubelet, "kube-proxy", rkeProxy, etcdName, apiServerName, "kube-controller-manager", "kube-scheduler",
	} {
		if docker.Containers.Has(name) {
			found.Containers = append(found.Containers, name)
		}
	}
	return found
}

func (run *Run) supervisedTraces(n facts.Node, distribution facts.Distribution) facts.Installation {
	agent := path.Join("/var/lib/rancher", string(distribution), "agent")
	if n.Distribution == distribution {
		agent = path.Dir(n.Layout.Kubeconfig)
	} else if distribution == facts.K3s && n.RancherServer != nil {
		return facts.Installation{} // a Rancher container keeps its own k3s there
	}
	found := run.installation(distribution, agent+"/*.crt", agent+"/*.key",
		agent+"/*.kubeconfig", agent+"/etc/*-load-balancer.json")
	found.Precious = append(found.Precious, run.globAll(path.Join(agent, "../server/db"),
		path.Join(agent, "../server/tls"), path.Join(agent, "../server/token"))...)
	return found
}

// podProcesses leaves out the pause processes: a sandbox alone does no work.
func (run *Run) podProcesses(context.Context, facts.None) (int, error) {
	count := 0
	for _, file := range run.Host.Glob("/proc/[0-9]*/cgroup") {
		if cgroups, _ := run.Host.ReadFile(file); strings.Contains(string(cgroups), "kubepods") {
			name, _ := run.Host.ReadFile(path.Join(path.Dir(file), "comm"))
			if !slices.Contains([]string{"pause", "pod", "conmon"}, strings.TrimSpace(string(name))) {
				count++
			}
		}
	}
	return count, nil
}

package probes

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

const (
	kubeadmKubeconfig = "/etc/kubernetes/kubelet.conf"
	kubeadmAdmin      = "/etc/kubernetes/admin.conf"
	kubeadmFlags      = "/var/lib/kubelet/kubeadm-flags.env"
	kubeadmManifests  = "/etc/kubernetes/manifests"
)

// kubeletUnitSighting discounts a unit without credentials: a kubelet package left
// on another distribution's node is enabled, and restarts for ever.
func (run *Run) kubeletUnitSighting(unit node.Unit) sighting {
	switch _, err := run.Host.Stat(run.kubeletKubeconfig(run.unitCommand(unit))); {
	case errors.Is(err, fs.ErrNotExist):
		return min(unitSighting(unit), installed)
	case run.Host.Exists(kubeadmFlags):
		return max(unitSighting(unit), configured)
	}
	return unitSighting(unit)
}

// kubeletKubeconfig falls back on the bootstrap one, which is all that a node has until it has joined.
func (run *Run) kubeletKubeconfig(c command) string {
	own, bootstrap := cmp.Or(c.flag("--kubeconfig"), kubeadmKubeconfig), c.flag("--bootstrap-kubeconfig")
	if !run.Host.Exists(own) && bootstrap != "" && run.Host.Exists(bootstrap) {
		return bootstrap
	}
	return own
}

// layOutKubeletUnit covers kubeadm, and any installer that gives the kubelet a unit of its own.
func (run *Run) layOutKubeletUnit(ctx context.Context, n *facts.Node, unit node.Unit) {
	n.Distribution = facts.OtherKubelet
	isKubeadmDropIn := func(file string) bool { return strings.Contains(path.Base(file), "kubeadm") }
	if run.Host.Exists(kubeadmFlags) || slices.ContainsFunc(unit.Files, isKubeadmDropIn) {
		n.Distribution = facts.Kubeadm
	}
	c := run.unitCommand(unit)
	n.Kubelet, run.launch = run.kubelet(c), run.commandLaunch(c)
	run.launch.turnsSwapOff = slices.ContainsFunc(unit.Files, run.runsSwapoff)
	if arguments := c.effective(); len(arguments) > 0 && path.Base(arguments[0].Text) == "kubelet" {
		n.Kubelet.Binary = arguments[0].Text
	}
	kubeconfig := run.kubeletKubeconfig(c)
	if n.Version = run.reportedVersion(ctx, unit, n.Kubelet.Binary, kubeconfig); n.Version == "" {
		n.Version = run.version(ctx, cmp.Or(n.Kubelet.Binary, "kubelet"))
	}

	service := facts.Service{Unit: kubeletUnit}
	n.Layout = facts.Layout{
		Kubelet:    service,
		KubeletLog: run.logOf(kubeletUnit, unit),
		Kubeconfig: kubeconfig,
		Runtime:    run.kubeletRuntime(c, n.Version),
	}
	if run.Host.Exists(kubeadmAdmin) {
		n.Layout.Admin = facts.Credentials{Kubeconfig: kubeadmAdmin}
	}
	manifests := cmp.Or(n.Kubelet.StaticPodDir, kubeadmManifests)
	n.Layout.Etcd = run.staticEtcd(n, manifests)
	api := path.Join(manifests, apiServerName+".yaml")
	controlPlane := run.Host.Exists(api) || run.Host.Exists(facts.Parked(api))
	n.Roles = roles(n.Layout.Etcd != nil, controlPlane, !controlPlane && n.Layout.Etcd == nil)
}

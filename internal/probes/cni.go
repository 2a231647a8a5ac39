package probes

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.CNIFiles, (*Run).cniFiles)
	register(facts.NetworkPods, (*Run).networkPods)
}

var networkAddOn = regexp.MustCompile(`^(?:rke2-)?(?:calico-node|canal|(?:kube-)?flannel|` +
	`cilium|weave-net|kube-router|antrea-agent|kube-ovn-cni|aws-node|terway)-`)

type cniPlugin struct {
	Type string
	IPAM struct{ Type string }
}

func (run *Run) cniFiles(ctx context.Context, runtime facts.Runtime) (facts.CNI, error) {
	cni := run.cniDirs(ctx, runtime)
	entries, err := run.listOptional(cni.ConfDir)
	if err != nil {
		return cni, err
	}
	first := slices.IndexFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.IsDir() && slices.Contains([]string{".conf", ".conflist", ".json"}, path.Ext(entry.Name()))
	})
	if first < 0 {
		return cni, nil
	}
	cni.Config = path.Join(cni.ConfDir, entries[first].Name())
	content, err := run.Host.ReadFile(cni.Config)
	if err != nil {
		return cni, facts.ProblemOf(cni.Config, err)
	}
	var network struct {
		cniPlugin
		Plugins []cniPlugin
	}
	if err := json.Unmarshal(content, &network); err != nil {
		cni.Error = err.Error()
	}
	for _, plugin := range append(network.Plugins, network.cniPlugin) {
		cni.Plugins = append(cni.Plugins, plugin.Type, plugin.IPAM.Type)
	}
	cni.Plugins = slices.DeleteFunc(cni.Plugins, func(name string) bool { return name == "" })
	for _, name := range cni.Plugins {
		if !slices.ContainsFunc(cni.BinDirs, func(dir string) bool { return !run.isAbsent(path.Join(dir, name)) }) {
			cni.Absent = append(cni.Absent, name)
		}
	}
	return cni, nil
}

// cniDirs asks containerd, which k3s points elsewhere. Dockershim takes them from the kubelet's flags.
func (run *Run) cniDirs(ctx context.Context, runtime facts.Runtime) facts.CNI {
	var config containerdSettings
	if runtime.Name == facts.Containerd {
		config, _ = run.runningContainerd(ctx, runtime) // then the defaults stand
	}
	k, _ := run.nextLaunch()
	fallback := "/opt/cni/bin"
	if runtime.Name == facts.CRIO {
		fallback += ",/usr/libexec/cni"
	}
	return facts.CNI{
		ConfDir: cmp.Or(config.CNI.ConfDir, k.value("--cni-conf-dir"), "/etc/cni/net.d"),
		BinDirs: strings.Split(cmp.Or(strings.Join(config.CNI.BinDirs, ","),
			config.CNI.BinDir, k.value("--cni-bin-dir"), fallback), ","),
	}
}

// networkPods needs no more than a kubelet's credentials, which may list its own node's pods.
func (run *Run) networkPods(ctx context.Context, query facts.NodeQuery) ([]facts.AddOn, error) {
	api, err := run.api(ctx, query.Credentials)
	if err != nil {
		return nil, err
	}
	pods, err := node.Fetch[kube.PodList](ctx, api, "/api/v1/pods",
		url.Values{"fieldSelector": {"spec.nodeName=" + query.Name}})
	var addOns []facts.AddOn
	for _, pod := range pods.Items {
		if !networkAddOn.MatchString(pod.Name) || !pod.Spec.HostNetwork {
			continue
		}
		// Most add-ons install their plugin from an init container, so one that fails comes first.
		at := slices.IndexFunc(pod.Status.InitContainerStatuses, func(s kube.ContainerStatus) bool { return !s.Ready })
		if at >= 0 {
			pod.Status.ContainerStatuses = pod.Status.InitContainerStatuses[at : at+1]
		}
		addOns = append(addOns, facts.AddOn{Namespace: pod.Namespace, Pod: describePod(pod)})
	}
	return addOns, err
}

package probes

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.Balancers, (*Run).balancers)
	register(facts.ClusterRanges, (*Run).clusterRanges)
}

// balancers reads the state files in an agent's directory.
func (run *Run) balancers(_ context.Context, agentDir string) ([]facts.Balancer, error) {
	var all []facts.Balancer
	for _, file := range run.Host.Glob(path.Join(agentDir, "etc/*-agent-load-balancer.json")) {
		content, err := run.Host.ReadFile(file)
		if err != nil {
			return nil, facts.ProblemOf(file, err)
		}
		var state struct {
			ServerURL       string
			ServerAddresses []string
		}
		if err := json.Unmarshal(content, &state); err != nil {
			return nil, facts.Because(facts.Malformed, file, err)
		}
		if server, err := url.Parse(state.ServerURL); err == nil && server.Hostname() != "" {
			all = append(all, facts.Balancer{
				Path: file, Configured: httpsAddress(server), Remembered: state.ServerAddresses,
			})
		}
	}
	return all, nil
}

func (run *Run) clusterRanges(context.Context, facts.None) (facts.Ranges, error) {
	var ranges facts.Ranges
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return ranges, err
	}
	fromFlags := func(args []string, source string) {
		ranges.Pods = withRanges(ranges.Pods, facts.Setting{Value: flagValue(args, "--cluster-cidr"), Path: source})
		ranges.Services = withRanges(ranges.Services,
			facts.Setting{Value: flagValue(args, "--service-cluster-ip-range"), Path: source})
	}
	switch {
	case n.Distribution == facts.RKE1:
		containers, err := run.rke1Settings()
		if err != nil {
			return ranges, err
		}
		for _, c := range containers {
			fromFlags(c.Args, "docker inspect "+c.Name)
		}
	case n.Distribution == facts.K3s && n.Has(facts.ControlPlaneRole):
		// k3s has no manifests. An option that cannot be read is not guessed.
		option := func(key, fallback string) []facts.Setting {
			setting, err := facts.SupervisorKey.Ask(run, key)
			if err != nil {
				return nil
			}
			setting.Value = cmp.Or(setting.Value, fallback)
			return withRanges(nil, setting)
		}
		ranges.Pods, ranges.Services = option("cluster-cidr", "10.42.0.0/16"), option("service-cidr", "10.43.0.0/16")
	case n.Kubelet.StaticPodDir != "":
		for _, name := range []string{apiServerName, controllerName, "kube-proxy"} {
			file := path.Join(n.Kubelet.StaticPodDir, name+".yaml")
			if pod, err := run.manifest(file); err == nil {
				fromFlags(podArgs(pod), file)
			}
		}
	}
	const flannel = "/run/flannel/subnet.env"
	content, _ := run.Host.ReadFile(flannel) // only flannel writes it
	network, _, _ := conf.Lookup(conf.Env, content, "FLANNEL_NETWORK")
	ranges.Pods = withRanges(ranges.Pods, facts.Setting{Value: network.Text, Path: flannel, Line: network.Line})
	return ranges, nil
}

// withRanges adds each range of a comma-separated setting that is not yet known.
func withRanges(known []facts.Setting, setting facts.Setting) []facts.Setting {
	for text := range strings.SplitSeq(setting.Value, ",") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		value := prefix.Masked().String()
		if err == nil && !slices.ContainsFunc(known, func(s facts.Setting) bool { return s.Value == value }) {
			known = append(known, facts.Setting{Value: value, Path: setting.Path, Line: setting.Line})
		}
	}
	return known
}

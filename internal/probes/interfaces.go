package probes

import (
	"context"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.Routes, (*Look).routes)
	register(facts.Forwarding, (*Look).podRouting)
	register(facts.ChecksumOffload, (*Look).checksumOffload)
}

func (l *Look) routes(context.Context, facts.None) (facts.Routing, error) {
	routes, err := l.Host.Routes()
	routing := facts.Routing{Routes: routes, DefaultIPv6: l.Host.HasDefaultIPv6Route()}
	devices, _ := l.Host.ReadDir("/sys/class/net") // without them, no overlay's port is asked for
	for _, device := range devices {
		if !slices.ContainsFunc([]string{"veth", "cali", "lxc"}, func(prefix string) bool { return strings.HasPrefix(device.Name(), prefix) }) {
			routing.Interfaces = append(routing.Interfaces, device.Name())
		}
	}
	return routing, err
}

func (l *Look) podRouting(context.Context, facts.None) (facts.PodRouting, error) {
	const interfaces = "/sys/class/net/"
	routing := facts.PodRouting{Attached: len(l.Host.Glob(interfaces+"cali???????????")) + len(l.Host.Glob(interfaces+"lxc????????????"))}
	for _, bridge := range []string{"cni0", "cbr0", "kube-bridge"} {
		if ports := len(l.Host.Glob(interfaces + bridge + "/brif/*")); ports > 0 {
			routing.Bridge, routing.Attached = bridge, routing.Attached+ports
		}
	}
	_, routing.HasIptables = l.Host.FindCommand("iptables")
	return routing, nil
}

func (l *Look) checksumOffload(ctx context.Context, device string) (offload facts.Offload, err error) {
	properties, _ := l.Host.ReadFile(path.Join("/sys/class/net", device, "uevent")) // a device that is gone is no VXLAN
	if kind, _, _ := conf.Lookup(conf.Env, properties, "DEVTYPE"); kind.Text != "vxlan" {
		return offload, nil
	}
	offload.VXLAN = true
	offload.Tool, _ = l.Host.FindCommand("ethtool")
	features, err := l.Host.Run(ctx, "ethtool", "-k", device)
	offload.On = strings.Contains(string(features), "tx-checksum-ip-generic: on")
	return offload, err
}

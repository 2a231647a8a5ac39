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
	register(facts.Routes, (*Run).routes)
	register(facts.Forwarding, (*Run).podRouting)
	register(facts.ChecksumOffload, (*Run).checksumOffload)
}

func (run *Run) routes(context.Context, facts.None) (facts.Routing, error) {
	routes, err := run.Host.Routes()
	routing := facts.Routing{Routes: routes, DefaultIPv6: run.Host.HasDefaultIPv6Route()}
	devices, _ := run.Host.ReadDir("/sys/class/net") // without them, no overlay's port is asked for
	for _, device := range devices {
		if !slices.ContainsFunc([]string{"veth", "cali", "lxc"},
			func(prefix string) bool { return strings.HasPrefix(device.Name(), prefix) }) {
			routing.Interfaces = append(routing.Interfaces, device.Name())
		}
	}
	return routing, err
}

func (run *Run) podRouting(context.Context, facts.None) (facts.PodRouting, error) {
	const interfaces = "/sys/class/net/"
	routing := facts.PodRouting{
		Attached: len(run.Host.Glob(interfaces+"cali???????????")) + len(run.Host.Glob(interfaces+"lxc????????????")),
	}
	for _, bridge := range []string{"cni0", "cbr0", "kube-bridge"} {
		if ports := len(run.Host.Glob(interfaces + bridge + "/brif/*")); ports > 0 {
			routing.Bridge, routing.Attached = bridge, routing.Attached+ports
		}
	}
	_, routing.HasIptables = run.Host.FindCommand("iptables")
	return routing, nil
}

func (run *Run) checksumOffload(ctx context.Context, device string) (offload facts.Offload, err error) {
	// a device that is gone is no VXLAN
	properties, _ := run.Host.ReadFile(path.Join("/sys/class/net", device, "uevent"))
	if kind, _, _ := conf.Lookup(conf.Env, properties, "DEVTYPE"); kind.Text != "vxlan" {
		return offload, nil
	}
	offload.VXLAN = true
	offload.Tool, _ = run.Host.FindCommand("ethtool")
	features, err := run.Host.Run(ctx, "ethtool", "-k", device)
	offload.On = strings.Contains(string(features), "tx-checksum-ip-generic: on")
	return offload, err
}

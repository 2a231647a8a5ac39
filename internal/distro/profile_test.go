package distro_test

import (
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
)

func nodeOf(distribution facts.Distribution, kubelet facts.Service) facts.Node {
	return facts.Node{Distribution: distribution, Layout: facts.Layout{Kubelet: kubelet}}
}

func TestEachDistributionRestartsItsKubeletInItsOwnWay(t *testing.T) {
	for want, node := range map[string]facts.Node{
		"docker restart kubelet": nodeOf(facts.RKE1, facts.Service{Container: "kubelet"}),
		"systemctl restart --no-block rke2-agent.service": nodeOf(facts.RKE2,
			facts.Service{Unit: "rke2-agent.service"}),
		"systemctl restart --no-block k3s-edge.service": nodeOf(facts.K3s, facts.Service{Unit: "k3s-edge.service"}),
		"systemctl restart kubelet":                     nodeOf("of a newer release's bundle", facts.Service{}),
	} {
		if got := strings.Join(distro.Of(node).RestartKubeletCommand(), " "); got != want {
			t.Errorf("%s: got %s", node.Distribution, got)
		}
	}
}

func TestAJoinCommandInstallsOnlyItsOwnDistributions(t *testing.T) {
	all := []facts.Distribution{facts.Kubeadm, facts.RKE1, facts.RKE2, facts.K3s, facts.OtherKubelet, facts.EtcdAlone}
	for installer, want := range map[facts.Installer][]facts.Distribution{
		facts.KubeadmJoin:  {facts.Kubeadm},
		facts.RancherAgent: {facts.RKE1},
		facts.SystemAgent:  {facts.RKE2, facts.K3s},
		facts.RKE2Join:     {facts.RKE2},
		facts.K3sJoin:      {facts.K3s},
	} {
		got := slices.DeleteFunc(slices.Clone(all), func(d facts.Distribution) bool {
			return !distro.Of(facts.Node{Distribution: d}).InstalledBy(installer)
		})
		if !slices.Equal(got, want) {
			t.Errorf("%s installs %v", installer, got)
		}
	}
}

func TestServersJoinOnTheSupervisorsPort(t *testing.T) {
	for want, node := range map[string]facts.Node{
		"https://[2001:db8::1]:9345": {Distribution: facts.RKE2},
		"https://[2001:db8::1]:6443": {Distribution: facts.K3s},
		"https://[2001:db8::1]:7444": {Distribution: facts.K3s, Layout: facts.Layout{ServerPorts: []int{7443, 7444}}},
	} {
		if got := distro.Of(node).Supervisor().URL("2001:db8::1"); got != want {
			t.Errorf("%s: got %s, want %s", node.Distribution, got, want)
		}
	}
}

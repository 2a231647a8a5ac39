package probes_test

import (
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
)

func TestRKE1sSettingsAreReadWhileDockerIsDown(t *testing.T) {
	t.Parallel()
	n := nodetest.RKE1AllRoles(t)
	n.Docker.Change("kube-proxy", func(c *nodetest.Container) { c.Args = []string{"kube-proxy", "--cluster-cidr=10.77.0.0/16"} })
	n.Stop(node.DockerUnit)
	if pods := ask(t, n, facts.ClusterRanges, facts.None{}).Pods; len(pods) != 1 || pods[0].Value != "10.77.0.0/16" {
		t.Errorf("the pod ranges are %+v", pods)
	}
	list := ask(t, n, facts.Certificates, facts.None{})
	if !slices.ContainsFunc(list.Files, func(f facts.CertificateFile) bool { return f.Owner == "etcd" }) {
		t.Errorf("etcd's certificates are not among %+v", list.Files)
	}
}

func TestRKE1sSettingsAreUnknownWithoutDockerAndItsDirectory(t *testing.T) {
	t.Parallel()
	n := nodetest.RKE1AllRoles(t)
	n.Stop(node.DockerUnit)
	n.Remove("/var/lib/docker")
	if ranges, err := facts.ClusterRanges.Ask(n.NewRun(t.Context()), facts.None{}); !facts.Is(err, facts.Down) {
		t.Errorf("got %+v, %v", ranges, err)
	}
	if list := ask(t, n, facts.Certificates, facts.None{}); list.Unread == nil {
		t.Errorf("%d certificates pass for all", len(list.Files))
	}
}

func TestAnRKE1NodeWhoseEtcdDataCannotBeReadStaysAMember(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		damage func(*nodetest.Node)
		member bool
	}{
		"no data": {func(*nodetest.Node) {}, false},
		"unreadable data": {func(n *nodetest.Node) {
			n.Mkdir("/var/lib/etcd/member")
			n.Link("/var/lib/etcd/member/wal", "wal")
		}, true},
	} {
		n := nodetest.RKE1Worker(t)
		n.Write("/etc/kubernetes/ssl/kube-etcd-"+strings.ReplaceAll(nodetest.Address, ".", "-")+".pem", "")
		tc.damage(n)
		if got := ask(t, n, facts.ThisNode, facts.None{}).Layout.Etcd != nil; got != tc.member {
			t.Errorf("with %s, member is %t", name, got)
		}
	}
}

func TestADockerThatAnswersNothingStillUsesItsRoot(t *testing.T) {
	t.Parallel()
	n := nodetest.RKE1Worker(t)
	n.Docker.SpeakOnly("9.99")
	if docker, err := facts.DockerState.Ask(n.NewRun(t.Context()), facts.None{}); err == nil {
		t.Fatalf("Docker answers %+v", docker)
	}
	if roots := ask(t, n, facts.DockerOnDisk, facts.None{}).Roots; len(roots) != 1 || !roots[0].InUse {
		t.Errorf("the roots are %+v", roots)
	}
}
